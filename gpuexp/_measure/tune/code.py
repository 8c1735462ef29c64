"""The winner as Python to paste."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..._data.labels import describe
from ..._report.code.expressions import Names, Writer, is_name
from ..arm import Arm

_SHORT = 400


class _NamelessError(Exception):
    """A value has neither a literal nor a name."""


class _NoKeeper:
    """Pasted code outlives this process, so it cannot fetch an object from it."""

    def key(self, value: object) -> str:
        raise _NamelessError

    @property
    def fetch(self) -> Callable[[str], object]:
        raise _NamelessError


def code_for(make: Callable[..., Any], values: Mapping[str, Any], names: Names) -> str:
    """What `make` made, if that is short; or a call of it; or, failing both, the values."""
    forms = [_as_call] if isinstance(make, type) else [_as_made, _as_call]
    written = [code for form in forms if (code := _written(form, make, values, names))]
    if written:
        return next((code for code in written if len(code) <= _SHORT), min(written, key=len))
    described = {name: _literal(value) for name, value in values.items()}
    return f"values = {described!r}  # for the function that gx.tune was given\n"


def code_for_list(techniques: Sequence[object], names: Names) -> str:
    """Return a line that makes this list, or "" if one of its techniques cannot be written."""
    return _written(_as_made, lambda: list(techniques), {}, names)


def _written(form: Callable[..., str], make: Any, values: Mapping[str, Any], names: Names) -> str:
    writer = Writer(names, _NoKeeper(), [make])
    try:
        made = make(**values)
        expression = form(writer, make, values, made)
    except Exception:  # Also from `make`, which may have run only on workers.
        return ""
    variable = writer.variable("arm" if isinstance(made, Arm) else "techniques")
    line = f"{variable} = {f'[{expression}]' if hasattr(made, 'apply') else expression}"
    imports = [each for each in writer.imports if each.split()[-1] in line]
    return "\n".join([*imports, *[""] * bool(imports), line]) + "\n"


def _as_call(writer: Writer, make: Any, values: Mapping[str, Any], made: object) -> str:
    written = {name: writer.expression(value, name) for name, value in values.items()}
    arguments = [
        f"{name}={text}" if is_name(name) else f"**{{{name!r}: {text}}}"
        for name, text in written.items()
    ]
    return f"{writer.callable(make)}({', '.join(arguments)})"


def _as_made(writer: Writer, make: Any, values: Mapping[str, Any], made: object) -> str:
    return writer.expression(made, "technique")


def _literal(value: object) -> object:
    return tuple(map(_literal, value)) if isinstance(value, tuple) else describe(value)
