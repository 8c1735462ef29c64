"""`Frame.with_visibility`: the manual's ray caster produces the ids, in the rasteriser's place."""

import re

import numpy as np
import pytest

import gpuexp as gx
from tests.support import ROOT, share_differing
from tests.techniques.visibility.rig import SHOW_MOTION, Edit, drawn, share_apart, zoo

pytestmark = pytest.mark.filterwarnings("ignore:.*scene.notes")

PAGE = (ROOT / "docs/guides/primitives.md").read_text(encoding="utf-8")
RAYS = re.search(r'RAYS = """(.*?)"""', PAGE, re.S)[1]
STRIPED = """fn material(in: Fragment) -> Surface {
    var surface = standard_material(in);
    surface.albedo *= 0.6 + 0.4 * sin(in.position.x * 3.0);
    return surface;
}"""


def casting(step):
    """Rays find one mesh in `step`, and the hardware draws the rest."""

    def apply(frame):
        draws = frame.draws("gbuffer").sort_values("mesh")
        is_cast = np.arange(len(draws)) % step == 0

        def produce(frame, tables):
            own = tables.meshes[tables.meshes["mesh"].isin(draws["mesh"][is_cast])].itertuples()
            work = [(x.first_object + n, x.triangles) for x in own for n in range(x.objects)]
            bind = {"work": np.uint32(work), "ids": tables.visibility}
            bind["nearest"] = gx.Texture("gbuffer/depth")
            rays = gx.Compute("gbuffer/rays", RAYS, tables=tables, bind=bind)
            return frame.add(rays, after="gbuffer")

        return frame.with_draws("gbuffer", draws[~is_cast]).with_visibility(produce)

    return Edit(apply)


@pytest.mark.parametrize(
    ("step", "before", "after"),
    [(1, [], []), (2, [gx.VisibilityBuffer()], [gx.Batching()]), (2, [], [gx.VisibilityBuffer()])],
    ids=["all", "half, batched", "half"],
)
def test_rays_give_the_rasterised_g_buffer(step, before, after):
    near = {"normal": 0.03, "albedo": 0.03, "roughness": 0.03, "emissive": 0.03, "motion": 0.02}
    near["depth"] = 1e-5
    others = [Edit(lambda frame: frame.with_material(STRIPED, materials="ground")), SHOW_MOTION]
    plain = drawn(zoo(), others, near)
    cast = drawn(zoo(), [*before, casting(step), *after, *others], near)
    assert not cast["frame"].notes
    assert cast["frame"].producers("visibility") == ("gbuffer",)
    assert (
        len(cast["frame"].draws("gbuffer")) <= len(plain["frame"].draws("gbuffer")) * (step - 1) / 2
    )
    cast["motion"] = cast["motion"][..., :2]
    for name, tolerance in near.items():
        assert share_apart(plain[name], cast[name], tolerance) <= 0.005, name
    assert share_differing(plain["image"], cast["image"], 8) <= 0.005


def test_an_id_does_not_depend_on_batching():
    wgsl = """@group(0) @binding(0) var seen: texture_storage_2d<rgba32uint, write>;
    @compute @workgroup_size(8, 8) fn main(@builtin(global_invocation_id) thread: vec3u) {
        let id = visible_triangle(thread.xy);
        textureStore(seen, thread.xy, vec4u(id.object, id.triangle, u32(id.front), 0u));
    }"""

    def produce(frame, tables):
        kernel = gx.Compute("gbuffer/seen", wgsl, tables=tables, bind={"seen": gx.Texture("seen")})
        return frame.add(kernel, after="gbuffer")

    reading = Edit(lambda frame: frame.with_visibility(produce))
    plain, batched = (drawn(zoo(), [reading, *x], ["seen"]) for x in ([], [gx.Batching()]))
    assert np.array_equal(plain["seen"], batched["seen"])
    meshes = plain["frame"].scene_tables().meshes.sort_values("first_object")
    objects, triangles, fronts = plain["seen"][plain["seen"][..., 0] < 2**32 - 1].T[:3]
    assert len(set(objects)) > 8 and set(fronts) == {0, 1}
    assert (triangles < meshes["triangles"].repeat(meshes["objects"]).to_numpy()[objects]).all()


@pytest.mark.parametrize(
    ("produce", "message"),
    [(3, "must be a function of a frame"), (lambda frame, tables: None, "must return a Frame")],
)
def test_mistakes(produce, message):
    with pytest.raises(gx.Error, match=message):
        drawn(zoo(), [Edit(lambda frame: frame.with_visibility(produce))])
