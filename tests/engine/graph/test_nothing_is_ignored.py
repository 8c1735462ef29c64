"""What a technique asks for happens, or is refused or noted."""

import numpy as np
import pygfx as gfx
import pytest
from pygfx.renderers.wgpu.shaders.meshshader import MeshPhongShader

import gpuexp as gx
from tests import stage
from tests.engine.graph.kit import SIZE, Edit, after, kernel, two_boxes
from tests.support import model


def shading(expression, name="mine", **options):
    return gx.Pass(
        name, f"fn shade(p: Pixel) -> vec4f {{ return vec4f({expression}); }}", **options
    )


def three_casters():
    """The G-buffer draws them by material, and the shadow pass in the order of the scene."""
    kinds = gfx.MeshPhongMaterial, gfx.MeshStandardMaterial, gfx.MeshPhongMaterial
    boxes = [stage.box(kind(), (2 * n - 2, 0, 0), name="abc"[n]) for n, kind in enumerate(kinds)]
    return stage.staged(*boxes, lights=[stage.sun(shadow=True)])


def test_rows_of_another_pass_draw_their_own_meshes():
    chosen = Edit(lambda f: f.with_draws("shadows", f.draws("gbuffer").query("path == 'b'")))
    scene = three_casters()
    kept = after(scene, [chosen], "shadow_maps")
    for box in scene.root.children[:3:2]:
        box.cast_shadow = False
    scene.update()
    assert kept.any() and np.array_equal(kept, after(scene, [], "shadow_maps"))
    with pytest.raises(gx.Error, match=r"'shadows' does not draw mesh \d, 'a'"):
        gx.render(scene, [Edit(lambda f: f.with_draws("shadows", f.draws("gbuffer")))], size=SIZE)


@pytest.mark.parametrize("column", ["material", "instances"])
def test_an_edited_column_is_refused(column):
    edited = Edit(lambda f: f.with_draws("gbuffer", f.draws("gbuffer").assign(**{column: 0})))
    with pytest.raises(gx.Error, match=f"'{column}' column was edited"):
        gx.render(two_boxes(), [edited], size=SIZE)


def test_batches_follow_the_draws():
    one = Edit(lambda f: f.with_draws("gbuffer", f.draws("gbuffer")[:1]))
    arms = {"all": [gx.Batching()], "one": [gx.Batching(), one]}
    batches = gx.compare(two_boxes(), arms, size=SIZE, trials=1).batches
    assert batches.groupby("arm")["meshes"].sum().to_dict() == {"all": 2, "one": 1}


def test_a_pass_cannot_go_before_what_it_reads():
    early = shading("read_depth(p.uv)", reads=["depth"], writes="far")
    late = shading("read_far(p.uv)", "show", reads=["far"])
    arm = [Edit(lambda f: f.add(early, before="gbuffer")), late]
    with pytest.raises(gx.Error, match=r"'mine' cannot go before 'gbuffer'.*previous\('depth'\)"):
        gx.render(two_boxes(), arm, size=SIZE)


@pytest.mark.parametrize(
    ("passes", "name"),
    [
        ([shading("read_image(p.uv)", reads=["image"])], "image"),
        (
            [
                shading("read_hist(p.uv)", reads=["hist"], writes="hist"),
                shading("read_hist(p.uv)", "show", reads=["hist"]),
            ],
            "hist",
        ),
    ],
)
def test_a_read_from_the_future_names_previous(passes, name):
    with pytest.raises(gx.Error, match=rf"gx.previous\('{name}'\)"):
        gx.render(two_boxes(), passes, size=SIZE)


@pytest.mark.parametrize("name", ["roughness", "view", "lights", "tag"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_pass_can_still_write_a_name_that_the_frame_now_offers(name, order):
    passes = [
        shading("1.0", "write", reads=[], writes=name),
        shading(f"read_{name}(p.uv).rgba", "show", reads=[name]),
    ]
    assert (gx.render(two_boxes(), passes[::order], size=SIZE) == 255).all()


@pytest.mark.parametrize(
    "swap", [lambda f, new: f.replace("a", new), lambda f, new: f.remove("a").add(new)]
)
def test_a_replacement_can_give_a_resource_another_size(swap):
    def filling(count):
        wgsl = kernel("<storage, read_write> o: array<u32>", "o[id.x] = 1u;")
        return gx.Compute("a", wgsl, bind={"o": gx.Buffer("o", count=count)}, threads=count)

    arm = [Edit(lambda frame: swap(frame.add(filling(1)), filling(2)))]
    assert after(two_boxes(), arm, "o").tolist() == [1, 1]


def test_a_rate_for_a_render_pass_is_refused_for_that_reason():
    arm = [gx.Raster("r", meshes="gbuffer", depth=gx.Texture("d")), gx.ShadingRate(passes="r")]
    with pytest.raises(gx.Error, match="'r' is not a pixel pass"):
        gx.render(two_boxes(), arm, size=SIZE)


def test_lighting_can_be_scaled_under_blended_meshes():
    scene, size = gx.load(model("FlightHelmet")), (128, 128)
    half, draws, _ = stage.drawn(scene, [Edit(lambda f: f.scaled("lighting", 0.5))], size)
    assert draws["forward"] and "lighting/resample" in draws
    assert 0 < np.abs(half.astype(int) - gx.render(scene, size=size)).mean() < 4


def test_a_material_with_a_shader_of_its_own_is_noted():
    class Stripes(gfx.MeshPhongMaterial):
        pass

    class Plain(gfx.MeshPhongMaterial):
        pass

    gfx.renderers.wgpu.register_wgpu_render_function(gfx.Mesh, Stripes)(
        type("StripesShader", (MeshPhongShader,), {"__module__": __name__})
    )
    with pytest.warns(UserWarning, match="Stripes has a pygfx shader of its own"):
        assert len(stage.staged(stage.box(Stripes()), stage.box(Plain())).notes) == 1


@pytest.mark.parametrize(("name", "value"), [("camera", None), ("camera", 5), ("animate", 5)])
def test_a_bad_edit_of_the_scene_is_an_error(name, value):
    with gx.Renderer(scene := two_boxes(), size=SIZE) as renderer:
        setattr(scene, name, value)
        with pytest.raises(gx.Error, match=name):
            renderer.draw()


@pytest.mark.parametrize(
    "make", [lambda: shading("params.a", params={"a": 10**400}), lambda: shading("1.0 /*\ud800*/")]
)
def test_odd_values_are_errors(make):
    with pytest.raises(gx.Error):
        gx.render(two_boxes(), [make()], size=SIZE)
