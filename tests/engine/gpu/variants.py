"""A program for each built-in variant, with all of its options on."""

from gpuexp._engine.cards.tasks import CardVariant
from gpuexp._engine.pipeline.variants import Variant
from gpuexp._engine.shaderlib.layouts import MapKind
from gpuexp._engine.shaderlib.maps import mask_of
from gpuexp._engine.shaderlib.program import Program
from gpuexp._engine.shaderlib.variant import Access, MeshPass, PassVariant
from gpuexp._engine.shaders.compose import Snippet

VARIANTS = [*Variant, *PassVariant, *CardVariant]
USERS_CODE = "fn shade(pixel: Pixel) -> vec4f { return vec4f(1.0); }"
ENTRY_POINT = (
    "@fragment fn fragment_main(in: VertexOutput) -> @location(0) vec4f { return in.color; }"
)


def program_of(variant):
    program = Program(variant)
    if variant is PassVariant.CUSTOM:
        program = Program(
            variant, snippets=(Snippet("test", (("test", USERS_CODE),), exports=("shade",)),)
        )
    elif variant.mesh and variant.mesh.stage is MeshPass.CUSTOM:
        program = Program(variant, snippets=(Snippet("test", (), ENTRY_POINT),))
    if variant.mesh and variant.mesh.stage is MeshPass.LAYERS:
        program = program.with_constants(PHYSICAL=True, LAYERS=True)
    if variant.mesh and variant.mesh.access:
        program = program.with_constants(MAPS=mask_of(MapKind), CUTOUT=True)
        if variant.mesh.access is Access.SLOTS:
            program = program.with_constants(SLOTS=2)
    return program
