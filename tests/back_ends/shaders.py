"""Every shader that gpuexp composes. Frames are taken as far as their plans, with no GPU."""

import itertools
from dataclasses import replace
from functools import cache

import numpy as np
import pygfx as gfx

import gpuexp as gx
from examples import reductions
from examples.cheap_material import CheapMaterial
from gpuexp._engine.drivers import selftest
from gpuexp._engine.gpu import device, eviction
from gpuexp._engine.graph.frame_data import ConflictError
from gpuexp._engine.graph.library import DECODED, decoded_target, decoding_task
from gpuexp._engine.ir.limits import Limits
from gpuexp._engine.ir.tasks import programs_of
from gpuexp._engine.pipeline.variants import Variant
from gpuexp._engine.runtime.backend import Request, build
from gpuexp._engine.shaders.compose import compose
from gpuexp._errors import LimitError
from gpuexp._measure import output_check
from gpuexp._measure.image_error import meter
from tests import stage
from tests.back_ends import arms
from tests.engine.gpu.variants import VARIANTS, program_of
from tests.engine.graph.kit import Edit
from tests.engine.graph.test_draw_lists import by_kernel
from tests.engine.graph.test_roles import SQUARE
from tests.engine.pipeline.materials.kit import crowded
from tests.engine.pipeline.points_lines.kit import all_kinds, on_black, points
from tests.support import ROOT
from tests.techniques.visibility.test_own_producer import casting

# Techniques choose their shaders by these.
LEAST, MOST = Limits(), Limits(software=True, features=frozenset(device._WANTED[""]))
ROOMY = replace(MOST, storage_buffers=32)  # `ComputeRaster` stands aside with less.


@cache
def composed():
    """Each distinct shader, with what it was first made for."""
    return _distinct(_programs())


def roomy_shaders():
    """WGSL by name, of those that only a device with more than the default limits gets."""
    known = {shader.code for _, shader in composed()}
    found = enumerate(_distinct(_programs_in(_roomy_cases())))
    return {f"{number}: {name}": x.code for number, (name, x) in found if x.code not in known}


def _distinct(programs):
    found = {}
    for name, program in programs:
        shader = compose(program)
        found.setdefault(shader.code, (name, shader))
    return list(found.values())


def all_shaders():
    """WGSL by name, with that of the kernels that measure."""
    found = {shader.code: name for name, shader in composed()}
    for path in sorted((ROOT / "gpuexp/_engine/gpu").glob("*.wgsl")):
        found[path.read_text("utf-8")] = path.name
    found |= {eviction._WGSL: "eviction", output_check._WGSL: "copy", device.PROBE_WGSL: "probe"}
    return {f"{number}: {name}": code for number, (code, name) in enumerate(found.items())}


def _programs():
    yield from ((each.name, program_of(each)) for each in VARIANTS)
    for each in (Variant.GBUFFER_PBR_SKINNED_ARRAYS, Variant.DEPTH_STATIC):  # of very many objects
        yield f"{each.name}, split", program_of(each).with_constants(SPLIT_POSE=True)
    yield from _image_error_programs()
    yield from _programs_in(_cases())


def _programs_in(cases):
    for scene, techniques, limits, *size in cases:
        structure, dynamic_buffers = scene._read(0.0, *size or [arms.SIZE], 1, motion=False)
        try:
            built = build(
                Request(structure, 0, {}, tuple(techniques), limits).with_dynamic_buffers(
                    dynamic_buffers
                )
            )
        except ConflictError:  # Some pairs cannot be on together.
            assert len(techniques) == 2
            continue
        except LimitError:  # WebGPU promises four samples, and no other count.
            assert techniques in ([gx.Msaa(2)], [gx.Msaa(8)])
            continue
        tasks = [each.step.task for span in built.plan.spans for each in span.tasks]
        for value in filter(built.frame.library.can_decode, DECODED):  # for `Renderer.read`
            target = decoded_target(value, f"read {value}", arms.SIZE, exact=True)
            tasks.append(decoding_task(built.frame.library, value, target))
        for task in tasks:
            name = f"{task.name!r} of {scene.name} with {techniques}"
            yield from ((name, program) for program in programs_of(task))


def _image_error_programs():
    gauge = meter.Meter(arms.SIZE)
    flip, crop = gauge._flip_kernels(over_white=True), meter._crop_kernels((0, 0, 1, 1))
    for each in (gauge._resample, gauge._difference, gauge._histogram, gauge._flicker, flip, crop):
        for span in each.executor._plan.spans:
            yield f"{span.name!r} of the picture check", span.tasks[0].step.task.program


def _cases():
    scene, built_in = arms.everything(probe=(0, 2, 0)), arms.built_in()
    others = [*arms.examples(), *arms.debug_views(), *arms.listed(), selftest._BusyPass()]
    for each in [*built_in, *others]:
        yield from ((scene, [technique], LEAST) for technique in (each, *arms.variations(each)))
    yield arms.everything(**arms.OUTDOORS | {"tone_mapping": "neutral"}), [], LEAST
    physical = crowded(probe=(0, 2, 0), **arms.OUTDOORS)
    for each in (
        [gx.Batching("slots"), gx.ShadingRate("2x2", passes=["lighting"])],
        [gx.Batching(), gx.VisibilityBuffer(), gx.ClusteredLights(), gx.TemporalAA()],
        [CheapMaterial()],
        [gx.Batching("slots"), gx.Msaa(), gx.ClusteredLights()],
    ):
        yield physical, each, LEAST
    for each in ([], [gx.TemporalAA(), gx.Batching(), gx.Culling()]):
        yield all_kinds(), each, LEAST
    for each in (SQUARE, casting(2), Edit(by_kernel)):  # Users' own producers and draw lists.
        yield scene, [each], LEAST
    # So large that its lists of tiles do not fit.
    yield (
        scene,
        [gx.VisibilityBuffer()],
        replace(LEAST, storage_binding_bytes=1 << 18),
        (2048, 2048),
    )
    yield from ((scene, [each], MOST) for each in built_in)
    yield from ((scene, [each, gx.Batching("slots")], LEAST) for each in arms.examples())
    yield from ((scene, list(pair), LEAST) for pair in itertools.combinations(built_in, 2))
    rivals = gx.Supersample, gx.Forward, gx.Msaa
    together = [each for each in built_in if not isinstance(each, rivals)]
    yield arms.everything(probe=(0, 2, 0), **arms.OUTDOORS), together, LEAST
    yield from ((getattr(gx.scenes, name)(8), [], LEAST) for name in gx.scenes.__all__)
    yield from ((reductions.numbers(64), each, LEAST) for each in reductions.ARMS.values())


def _roomy_cases():
    scene, compute = arms.everything(), gx.ComputeRaster()
    yield scene, [compute, gx.Culling(), gx.Lod()], replace(ROOMY, software=False), (2048, 1024)
    yield from ((scene, [gx.ComputeRaster(debug=each)], ROOMY) for each in ("clusters", "sizes"))
    tinted = gfx.MeshBasicMaterial(opacity=0.5, alpha_mode="blend")
    yield stage.staged(stage.floor(), stage.sheet(tinted)), [compute], ROOMY
    dots = points(np.eye(3), gfx.PointsMaterial(alpha_mode="solid"))
    yield from ((on_black(dots), [compute, *more], ROOMY) for more in ([], [gx.TemporalAA()]))
