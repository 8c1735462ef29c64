"""Spares a process's first frame a second or more of parsing C.

wgpu-py names each struct by a string. For every string that is new to it, cffi parses all of the
header's type names again, and a frame needs dozens.
"""

from functools import cache
from typing import Any

from wgpu.backends.wgpu_native._ffi import ffi

_NUMBERS = "char", "uint8_t", "uint32_t"


@cache
def parse_c_types_at_once() -> None:
    """They go to cffi as the parameters of one function, and `ffi.new` then finds them by name."""
    names = [*ffi.list_types()[0], *_NUMBERS]
    pointers = (f"{name} *, {name} (*)[]" for name in names)
    parsed = ffi.typeof(f"void (*)({', '.join(pointers)})").args
    known: dict[str, Any] = {}
    for name, pointer, to_array in zip(names, parsed[::2], parsed[1::2], strict=True):
        known |= {f"{name} *": pointer, f"{name}[]": to_array.item, f"{name} []": to_array.item}
    new = ffi.new

    def new_of_known_type(declaration: Any, init: Any = None) -> Any:
        return new(known.get(declaration, declaration), init)

    ffi.new = new_of_known_type
