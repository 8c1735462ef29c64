"""A program for each built-in variant, with all of its options on."""

from gpuexp._engine.shaders.layouts import MapKind
from gpuexp._engine.shaders.maps import mask_of
from gpuexp._engine.shaders.program import Program, Snippet
from gpuexp._engine.shaders.variant import Access, MeshPass, Variant

USERS_CODE = "fn shade(pixel: Pixel) -> vec4f { return vec4f(1.0); }"
ENTRY_POINT = (
    "@fragment fn fragment_main(in: VertexOutput) -> @location(0) vec4f { return in.color; }"
)


def program_of(variant):
    program = Program(variant)
    if variant is Variant.CUSTOM:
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
