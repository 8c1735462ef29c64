"""Finds the resource that a name, a `Buffer`, a `Texture` or `previous` of one stands for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from ..._errors import ArgumentError, Error
from ..ir.draws import Binding
from ..ir.formats import Format
from ..ir.names import check_resource_name, listed
from ..ir.resources import CLEARED, Read, Resource, Target, Write
from ..ir.schedule import FINAL
from ..ir.tasks import Task, color_target
from ..shaders.memory_layout import Layout
from .buffer import Buffer
from .frame_data import AnyFrame, FrameData, resources_at
from .library import DECODED, decoded_target, decoding_task
from .parameters import Parameter
from .texture import Texture, TextureView


@dataclass(frozen=True)
class Previous:
    resource: str | Buffer | Texture | TextureView

    def __repr__(self) -> str:
        return f"gx.previous({self.resource!r})"


def previous(name: str | Buffer | Texture | TextureView) -> Previous:
    """Refer to a resource as the last frame left it, in `bind` or in the `reads` of a `Pass`.

    In a renderer's first frame, and in the first at a new size, it holds its data or zeros, and
    `frame.has_previous` is 0 in WGSL.

    Args:
        name: A resource that some pass writes, or its name.

    Example:
        wgsl = '''fn shade(pixel: Pixel) -> vec4f {
            return mix(read_color(pixel.uv), read_previous_color(pixel.uv), 0.8);
        }'''
        trails = gx.Pass("trails", wgsl, reads=["color", gx.previous("color")])
    """
    if isinstance(name, Previous):
        raise ArgumentError("previous() reaches back one frame; copy it to reach back further")
    if not isinstance(name, Buffer | Texture | TextureView):
        check_resource_name("the name given to previous()", name)
    return Previous(name)


Bindable = str | Buffer | Texture | TextureView | Previous


@dataclass(frozen=True)
class Found:
    """`resource` is None for the previous state of one that no pass writes yet."""

    name: str
    resource: Resource | None
    mip: int | None = None
    layer: int | None = None
    previous: bool = False
    is_declared: bool = False  # by a user, so that it has contents before any pass writes it
    replaces: bool = False  # the frame's own of that name, which has another size or format
    fixed: Binding | None = None  # for one that no pass writes

    def read(self) -> Binding:
        declared = self.resource if self.is_declared else None
        read = Read(self.name, self.layer or 0, self.mip, previous=self.previous, declared=declared)
        if isinstance(self.fixed, Read):
            return replace(read, optional=self.fixed.optional)
        return self.fixed or read

    def write(self, *, fresh: bool = False, loads: bool = False) -> Write:
        assert self.resource
        return Write(self.resource, self.layer or 0, self.mip or 0, fresh or self.replaces, loads)


def bindable_resources(frame: FrameData) -> dict[str, Resource]:
    """Find all that can be bound by name, each as the last pass leaves it."""
    library, written = frame.library, resources_at(frame, len(frame.tasks))
    found = {name: each.resource for name, each in library.inputs.items()}
    for name in filter(library.can_decode, DECODED):
        found[name] = decoded_target(name, name, frame.size, exact=False)
    found |= {k: each for k, each in written.items() if k.isidentifier() or k in frame.declared}
    if FINAL in found and frame._draws_to_final:
        found["color"] = replace(found[FINAL], name="color")
    return found


class Lookup:
    """Collects what one new pass adds to a frame, beside itself."""

    def __init__(self, frame: FrameData, index: int, pass_name: str) -> None:
        self.frame, self._pass_name = frame, pass_name
        self.resources = resources_at(frame, index)
        self.declared = dict(frame.declared)
        self.draw_lists = frame.draw_lists
        self.redefinable: set[str] = set()  # only a pass that is being replaced uses these
        self.decoders: dict[str, Task] = {}
        self.code = list(frame.code)

    def added_to(self, frame: AnyFrame, parameters: Mapping[str, Parameter]) -> AnyFrame:
        """Give a frame what has been collected, and the new pass's parameters."""
        joined = {**frame.parameters, **parameters}
        frame = replace(frame, code=tuple(self.code))
        return replace(frame, declared=self.declared, parameters=joined, draw_lists=self.draw_lists)

    def actual(self, name: str) -> str:
        return FINAL if name == "color" and self.frame._draws_to_final else name

    def find(
        self,
        value: Bindable,
        fail: Callable[[str], Error] = ArgumentError,
        *,
        written: bool = False,
        layout: Layout | None = None,
        format: str | None = None,
    ) -> Found:
        """`layout` and `format` are what the shader declares, for a resource that does not say."""
        if isinstance(value, Previous):
            if written:
                raise fail(f"{value!r} can be read, but not written")
            if isinstance(value.resource, str) and not self._knows(value.resource):
                return Found(value.resource, None, previous=True)
            found = self.find(value.resource, fail, layout=layout, format=format)
            if found.fixed and not isinstance(found.fixed, Read):
                raise fail(f"no pass writes {found.name!r}; copy it to a gx.Buffer to remember it")
            return replace(found, previous=True)
        if isinstance(value, TextureView):
            found = self.find(value.texture, fail, written=written, format=format)
            return replace(found, mip=value.mip, layer=value.layer)
        name = value if isinstance(value, str) else value.name
        if (old := self.declared.get(name)) and old.is_untyped:
            self._settle_type(old, value, layout, format)
        if isinstance(value, str):
            found = self._named(value, fail, written)
        elif isinstance(value, Buffer) and value._binding:
            found = Found(name, value._resource(layout), fixed=value._binding)
        else:
            found = self._given(value, fail, written, layout, format)
        if written and (found.fixed or found.name in self.decoders):
            raise fail(f"{found.name.rpartition('/')[2]!r} can be read, but not written")
        return found

    def _settle_type(
        self, old: Resource, value: object, layout: Layout | None, format: str | None
    ) -> None:
        """Give one of the `Arrays` that has no format or dtype that of its first binding."""
        given: Buffer | Texture
        if isinstance(old, Target):
            stated = value.format if isinstance(value, Texture) else None
            given = replace(Texture._describing(old), format=stated)
        else:
            dtype = value.dtype if isinstance(value, Buffer) else None
            given = replace(Buffer._describing(old), dtype=dtype)
        self.declared[old.name] = self.resources[old.name] = self._typed(given, layout, format)

    def _typed(
        self, given: Buffer | Texture, layout: Layout | None, format: str | None
    ) -> Resource:
        if isinstance(given, Texture):
            return given._resource(self.frame.size, format or Format.RGBA16F.value)
        if (buffer := given._resource(layout)).is_untyped:
            raise ArgumentError(f"the buffer {given.name!r} needs a dtype")
        return buffer

    def _knows(self, name: str) -> bool:
        library = self.frame.library
        return self.actual(name) in self.resources.keys() | library.inputs or library.can_decode(
            name
        )

    def _named(self, name: str, fail: Callable[[str], Error], written: bool) -> Found:
        frame, name = self.frame, self.actual(name)
        if name in self.declared:
            return Found(name, self.declared[name], is_declared=True)
        if resource := self.resources.get(name):
            if written and name == "color":  # A scaled one is enlarged before it is drawn onto.
                resource = color_target(name, frame.size)
            return Found(name, replace(resource, start=CLEARED))
        if name in frame.library.inputs:
            offered = frame.library.inputs[name]
            return Found(name, offered.resource, fixed=offered.binding)
        if frame.library.can_decode(name):
            target = decoded_target(name, f"{self._pass_name}/{name}", frame.size, exact=False)
            self.decoders[target.name] = decoding_task(frame.library, name, target)
            return Found(target.name, target)
        names = [*self.declared, *sorted(bindable_resources(frame))]
        raise fail(
            f"there is no resource {name!r}; bind a gx.Buffer, a gx.Texture or one of: "
            + listed(names)
        )

    def _given(
        self,
        given: Buffer | Texture,
        fail: Callable[[str], Error],
        written: bool,
        layout: Layout | None,
        format: str | None,
    ) -> Found:
        name, library = self.actual(given.name), self.frame.library
        if name in self.redefinable:
            self.redefinable.remove(name)
            del self.declared[name], self.resources[name]
        old = self.declared.get(name) or self.resources.get(name)
        if old and isinstance(old, Target) != isinstance(given, Texture):
            raise fail(f"{name!r} is the name of a {_kind(old)} already; choose another")
        if isinstance(given, Texture):
            format = old.format.value if isinstance(old, Target) else format
            new = replace(self._typed(given, layout, format), name=name)
        elif given.dtype is None and old and given.count == _length(old):
            new = old
        else:
            new = self._typed(given, layout, format)
        is_blank = not (new.start.data or new.start.keep)
        if not old:
            if is_blank and not written and new == self._offered(name):
                return self._named(name, fail, written)
            if name == "motion" and name in library.inputs:
                raise fail("'motion' is the frame's own; choose another name")
            self.declared[name] = old = new
        if name in self.declared:
            if (new, new.start.data, new.start.keep) != (old, old.start.data, old.start.keep):
                raise fail(
                    f"there are two different resources named {name!r}: {_described(old)}, and "
                    f"{_described(new)}; bind the name alone, or choose another"
                )
            return Found(name, new, is_declared=True)
        if (not is_blank and new.start != old.start) or (new != old and not written):
            raise fail(f"{name!r} is the frame's own, {_described(old)}; choose another name")
        return Found(name, new, replaces=new != old)

    def _offered(self, name: str) -> Resource | None:
        library = self.frame.library
        if name in DECODED and library.can_decode(name):
            return decoded_target(name, name, self.frame.size, exact=False)
        return library.inputs[name].resource if name in library.inputs else None

    def is_unfilterable(self, resource: Resource | None) -> bool:
        if not isinstance(resource, Target):
            return False
        is_wide = resource.format.value.endswith("32float")
        can_filter = "float32-filterable" in self.frame.limits.features
        return resource.format.has_depth or (is_wide and not can_filter)


def _length(resource: Resource) -> int:
    return 0 if isinstance(resource, Target) else resource.shape[0]


def _kind(resource: Resource) -> str:
    return "texture" if isinstance(resource, Target) else "buffer"


def _described(resource: Resource) -> str:
    if isinstance(resource, Target):
        shape = "x".join(map(str, resource.extent()[: 2 + (resource.layers > 1)]))
        text = f"{shape} of {resource.format.value}" + f" in {resource.mips} mips" * (
            resource.mips > 1
        )
        text += f" with {resource.samples} samples" * (resource.samples > 1)
    else:
        text = f"{'x'.join(map(str, resource.shape))} of {resource.dtype}"
    return text + " with its data" * bool(resource.start.data) + ", kept" * resource.start.keep
