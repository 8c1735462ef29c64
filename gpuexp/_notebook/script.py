"""The Python that reproduces what a viewport shows."""

from collections.abc import Sequence

from .._engine.graph.frame import Technique
from .._engine.runtime.likeness import changed_fields
from .._report.code.expressions import Names, Writer, quoted
from .conditions import Conditions
from .fields import title_of
from .kept import Keeper, scene_at
from .textures import Reading

_UNNAMED = "# Not named in the notebook, and so lost if the kernel restarts:"


def arms_of(techniques: Sequence[Technique]) -> dict[str, list[Technique]]:
    name = " + ".join(map(title_of, techniques))
    name += " (on)" * (name == "baseline")
    return {"baseline": []} | ({name: list(techniques)} if techniques else {})


def script(conditions: Conditions, names: Names, keeper: Keeper) -> str:
    """`names` is the notebook's namespace, where what has no literal can be found by name."""
    request, shown = conditions.request, scene_at(conditions.scene_key)
    fields = [value for each in request.techniques for value in changed_fields(each).values()]
    writer = Writer(names, keeper, [getattr(shown, "animate", None), *request.techniques, *fields])
    scene = (writer.name_of(shown) if shown else None) or writer.bind(conditions.scene_key, "scene")
    listed = [writer.expression(each, "technique") for each in request.techniques]

    lines = [f"# with {slider}" for slider in conditions.sliders]
    if camera := conditions.eye:
        copy, gfx = writer.module("copy", "copy"), writer.module("pygfx", "gfx")
        eye, seen = writer.variable("eye"), writer.variable("seen")
        lines += [
            f"{eye} = {gfx}.PerspectiveCamera({camera.lens})",
            f"{eye}.local.position = {camera.position}",
            f"{eye}.local.rotation = {camera.rotation}",
            f"{scene}.camera.add({eye})  # it moves with the scene's own camera",
            f"{seen} = {copy}.copy({scene})",
            f"{seen}.camera = {eye}",
            "",
        ]
        scene = seen
    if conditions.mouse:
        copy, seen = writer.module("copy", "copy"), writer.variable("seen")
        lines += [f"{seen} = {copy}.copy({scene})", f"{seen}.mouse = {conditions.mouse}", ""]
        scene = seen
    techniques, arms, screen, image, results = map(
        writer.variable, ("techniques", "arms", "screen", "image", "results")
    )
    spread = "".join(f"\n    {each}," for each in listed) + "\n"
    pairs = (
        f"{quoted(name)}: {techniques if on else '[]'}"
        for name, on in arms_of(request.techniques).items()
    )
    gx, time = writer.gx, float(request.time)
    lines += [
        f"{techniques} = [{spread if len(listed) > 1 else ''.join(listed)}]",
        f"{arms} = {{{', '.join(pairs)}}}",
        f'{screen} = {{"size": {request.size}, "pixel_ratio": {request.pixel_ratio}}}',
        f"{image} = {gx}.render({scene}, {techniques}, time={time}, **{screen})",
        *_read(conditions.reading, writer, f"{scene}, {techniques}, **{screen}", time),
        f"{results} = {gx}.compare({scene}, {arms}, times=[{time}], **{screen})",
    ]
    imports = sorted(writer.imports, key=lambda line: (line.startswith("from"), line))
    bindings = [_UNNAMED, *writer.bindings, ""] if writer.bindings else []
    return "\n".join([*imports, "", *bindings, *lines]) + "\n"


def _read(reading: Reading | None, writer: Writer, arguments: str, time: float) -> list[str]:
    if not reading:
        return []
    renderer, texels = writer.variable("renderer"), writer.variable("texels")
    remark = "  # the first frame: each further draw moves on what is kept" * reading.has_memory
    mip = f", mip={reading.mip}" * bool(reading.mip)
    layer = f"[{reading.layer}]" * (reading.layer is not None)
    return [
        f"with {writer.gx}.Renderer({arguments}) as {renderer}:",
        f"    {renderer}.draw({time}){remark}",
        f"    {texels} = {renderer}.read({quoted(reading.name)}{mip}){layer}",
    ]
