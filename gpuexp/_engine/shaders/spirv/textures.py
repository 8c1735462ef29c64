"""The WGSL of SPIR-V's image types and image instructions."""

from collections.abc import Callable
from dataclasses import dataclass

from .memory import Resource
from .module import Instruction, Type, Unsupported
from .values import Value, components, constructed

FORMAT = "format_of_{}"  # stands in for a storage texture's, until it is bound
BUFFER_DIMENSION = 5
_DIMENSIONS = {0: "2d", 1: "2d", 2: "3d", 3: "cube", 4: "2d"}  # a 1D texture is one row
_AXES = {0: 1, 1: 2, 2: 3, 3: 3, 4: 2}
# The image operands, by their bits: each one's name, and how many ids it takes.
_OPERANDS = ("bias", 1), ("level", 1), ("gradients", 2), ("offset", 1), ("offset", 1)
_MORE_OPERANDS = ("offsets", 1), ("sample", 1), ("min_level", 1)
_FORMATS = {
    **{1: "rgba32float", 2: "rgba16float", 3: "r32float", 4: "rgba8unorm", 5: "rgba8snorm"},
    **{6: "rg32float", 7: "rg16float", 8: "rg11b10ufloat", 9: "r16float", 11: "rgb10a2unorm"},
    **{13: "rg8unorm", 15: "r8unorm", 21: "rgba32sint", 24: "r32sint", 25: "rg32sint"},
    **{30: "rgba32uint", 31: "rgba16uint", 32: "rgba8uint", 33: "r32uint", 35: "rg32uint"},
    **{36: "rg16uint", 38: "r16uint", 39: "r8uint"},
}


@dataclass(frozen=True)
class Handle:
    """A texture, a sampler, or both; or a pointer to that."""

    image: Resource | None = None
    sampler: Resource | None = None


def is_storage(image: Type) -> bool:
    return image.kind == "image" and image.operands[4] == 2


def default_format(resource: Resource) -> str:
    """Return the format that a storage texture declares, or else one that loses nothing."""
    type = resource.type
    channels = ("r", "rg", "rgba", "rgba")[resource.channels - 1]
    exact = f"{channels}32{ {'f': 'float', 'u': 'uint', 'i': 'sint'}[type.scalar.kind] }"
    return _FORMATS.get(type.operands[5], exact)


def declaration(resource: Resource) -> str:
    if resource.space == "sampler":
        return f"var {resource.symbol}: sampler{'_comparison' * resource.is_compared};"
    dimension, _, is_array, is_multisampled = resource.type.operands[:4]
    if dimension not in _DIMENSIONS:
        raise Unsupported("a subpass input")
    shape = "multisampled_" * is_multisampled + _DIMENSIONS[dimension] + "_array" * is_array
    if is_storage(resource.type):
        used = ["read"] * resource.is_read + ["write"] * resource.is_written
        access = "_".join(used) or "read"
        type = f"texture_storage_{shape}<{FORMAT.format(resource.symbol)}, {access}>"
    elif resource.is_compared:
        type = f"texture_depth_{shape}"
    else:
        type = f"texture_{shape}<{resource.type.scalar.kind}32>"
    return f"var {resource.symbol}: {type};"


class ImageInstruction:
    """One use of a texture. Without `has_derivatives`, an implicit level is the first."""

    def __init__(
        self,
        each: Instruction,
        handle: Handle,
        value_of: Callable[[int], Value],
        has_derivatives: bool,
    ) -> None:
        assert handle.image
        self._op, self._result, self._has_derivatives = each.op, each.type, has_derivatives
        self._image, self._sampler = handle.image, handle.sampler
        self._dimension, _, self._is_array, self._is_multisampled = self._image.type.operands[:4]
        self._axes = _AXES.get(self._dimension, 2)
        has_third = any(word in each.op for word in ("Dref", "Gather", "Write"))
        count = len(each.args) if "Query" in each.op else 2 + has_third
        self._fixed = [value_of(id) for id in each.args[1:count]]
        self._given: dict[str, list[Value]] = {}
        mask, *rest = each.args[count:] or (0,)
        for bit, (name, ids) in enumerate((*_OPERANDS, *_MORE_OPERANDS)):
            if mask >> bit & 1:
                self._given[name], rest = [value_of(id) for id in rest[:ids]], rest[ids:]
        if "offsets" in self._given:
            raise Unsupported("a gather with four offsets")

    def text(self) -> str:
        """Write an expression, or a statement for a store."""
        if "Query" in self._op:
            return constructed(self._result, self._query())
        if self._op in ("ImageFetch", "ImageRead", "ImageWrite"):
            return self._texel_access()
        return self._sample()

    def _query(self) -> list[str]:
        name, kind = self._image.symbol, self._result.scalar.wgsl
        if self._op in ("ImageQueryLevels", "ImageQuerySamples"):
            return [f"textureNum{self._op.removeprefix('ImageQuery')}({name})"]
        if self._op == "ImageQueryLod":
            raise Unsupported("a query of the level of detail")
        size = f"textureDimensions({', '.join([name, *(x.text for x in self._fixed)])})"
        sides = [f"{size}[{axis}]" for axis in range(self._result.count - self._is_array)]
        return [f"{kind}({x})" for x in sides + [f"textureNumLayers({name})"] * self._is_array]

    def _vector(self, value: Value, kind: str, filler: str = "0") -> str:
        parts = [f"{kind}({each.text})" for each in components(value)[: self._axes]]
        parts += [filler] * (self._axes == 1)
        return f"vec{len(parts)}<{kind}>({', '.join(parts)})"

    def _texel_access(self) -> str:
        image, place = self._image, self._fixed[0]
        texel = self._vector(place, "i32")
        if "offset" in self._given:
            texel += f" + {self._vector(self._given['offset'][0], 'i32')}"
        arguments = [image.symbol, texel]
        if self._is_array:
            arguments.append(components(place)[self._axes].text)
        if self._op == "ImageWrite":
            image.is_written, kind = True, f"{image.type.scalar.kind}32"
            channels = [f"{kind}({each.text})" for each in components(self._fixed[1])]
            value = ", ".join((*channels, "0", "0", "0")[:4])
            return f"textureStore({', '.join(arguments)}, vec4<{kind}>({value}));"
        image.is_read = True
        if not is_storage(image.type):
            level = self._given.get("sample") or self._given.get("level")
            arguments.append(level[0].text if level else "0")
        return self._as_result(f"textureLoad({', '.join(arguments)})")

    def _as_result(self, text: str) -> str:
        result = self._result
        if self._image.is_compared and "Gather" not in self._op:
            text = f"vec4f({text}, 0.0, 0.0, 1.0)"
        return f"{result.wgsl}({text}.{'xyzw'[: result.count]})"

    def _sample(self) -> str:
        op, image, given, place = self._op, self._image, self._given, self._fixed[0]
        assert self._sampler
        coordinates, parts = self._vector(place, "f32", "0.5"), components(place)
        divisor = f" / f32({parts[self._axes].text})" if "Proj" in op else ""
        coordinates, last = coordinates + divisor, list[str]()
        for offset in given.get("offset", ()):
            numbers = _listed(offset.constant)
            if numbers and all(-8 <= each <= 7 for each in numbers):
                last = [f"vec{max(self._axes, 2)}i{(*numbers, 0)[: max(self._axes, 2)]}"]
            else:  # WGSL's offsets are small constants.
                size = f"vec{max(self._axes, 2)}f(textureDimensions({image.symbol}))"
                coordinates += f" + {self._vector(offset, 'f32')} / {size}"
        arguments = [image.symbol, self._sampler.symbol, coordinates]
        if self._is_array:
            arguments.append(f"i32(round({parts[self._axes].text}))")
        is_implicit = "Implicit" in op and self._has_derivatives
        image.has_implicit_level |= "Implicit" in op
        if "Dref" in op:
            image.is_compared = self._sampler.is_compared = True
            function = "GatherCompare" if "Gather" in op else "SampleCompare"
            function += "Level" * ("Gather" not in op and not is_implicit)
            arguments.append(f"f32({self._fixed[1].text}){divisor}")
            return f"{self._result.wgsl}(texture{function}({', '.join(arguments + last)}))"
        if "Gather" in op:
            function = "Gather"
            arguments = [str(self._fixed[1].constant)] * (not image.is_compared) + arguments
        elif "gradients" in given:
            function = "SampleGrad"
            arguments += [self._vector(each, "f32") for each in given["gradients"]]
        elif is_implicit:
            function = "SampleBias" if "bias" in given else "Sample"
            arguments += [f"f32({each.text})" for each in given.get("bias", ())]
        else:
            function, level = "SampleLevel", given["level"][0].text if "level" in given else "0"
            arguments.append(f"{'i32' if image.is_compared else 'f32'}({level})")
        return self._as_result(f"texture{function}({', '.join(arguments + last)})")


def _listed(constant: object) -> list[int]:
    return (
        constant if isinstance(constant, list) else [constant] if isinstance(constant, int) else []
    )
