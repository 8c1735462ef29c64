"""Every shader variant builds, and is chosen for the case that it is named for."""

import itertools

import pytest

from gpuexp._engine.gpu.pipelines import Formats, compute_pipeline, render_pipeline
from gpuexp._engine.ir.raster_state import Blend, Depth, RasterState
from gpuexp._engine.ir.resources import Format
from gpuexp._engine.pipeline.variants import Variant, mesh_variant
from gpuexp._engine.shaderlib.program import Program
from gpuexp._engine.shaderlib.variant import Access, Deform, Family, MeshPass
from gpuexp._engine.shaders.compose import compose
from tests.engine.gpu.variants import VARIANTS, program_of

TARGETS = {
    MeshPass.GBUFFER: (Format.RGBA32U, Format.RGBA16F, Format.RG16F),
    MeshPass.LAYERS: (Format.RGBA32U,),
    MeshPass.DEPTH: (),
    MeshPass.CUTOUT: (),
    MeshPass.IDS: (Format.R32U,),
    MeshPass.CUTOUT_IDS: (Format.RG32U,),
}


@pytest.mark.parametrize("variant", VARIANTS, ids=lambda each: each.name)
def test_its_pipeline_builds(variant):
    program = program_of(variant)
    if "@compute" in compose(program).code:
        built = compute_pipeline(program)
        assert not variant.layouts
    else:
        stage = variant.mesh and variant.mesh.stage
        formats = Formats(TARGETS.get(stage, (Format.RGBA16F,)), Format.DEPTH)
        built = render_pipeline(RasterState(program, depth=Depth.TEST_AND_WRITE), formats)
    assert any(group.variables for group in built.groups)


def test_every_mesh_variant_is_chosen_for_its_own_case():
    chosen = set()
    for stage, family, deform, access in itertools.product(MeshPass, Family, Deform, Access):
        chosen.add(variant := mesh_variant(stage, family, deform, access))
        assert (variant.mesh.stage, variant.mesh.deform) == (stage, deform)
        assert variant.mesh.family in (family, None) and variant.mesh.access in (access, None)
    assert chosen == {variant for variant in Variant if variant.mesh}


def test_pipelines_are_cached_by_their_whole_state():
    def built(blend=Blend.OVER, depth=Depth.TEST, format=Format.RGBA16F):
        state = RasterState(Program(Variant.FLAT_STATIC), blend, depth)
        return render_pipeline(state, Formats((format,), Format.DEPTH))

    assert built() is built()
    assert (
        len({built(), built(Blend.ADD), built(depth=Depth.IGNORE), built(format=Format.RGBA8)}) == 4
    )
