"""A cheaper material, as a low quality setting has: the colour maps alone, and no highlights.

A material function says what a surface is, and a light function how it is lit.
"""

from dataclasses import dataclass

import gpuexp as gx

COLOR_MAPS_ONLY = """
fn material(in: Fragment) -> Surface {
    var surface = unmapped_material(in);
    surface.albedo = material_color(in).rgb;
    surface.emissive = standard_material(in).emissive;  // The compiler drops its other maps.
    return surface;
}"""

LAMBERT = """
fn light(surface: Surface, position: vec3f) -> vec3f {
    if surface.model == MODEL_UNLIT {
        return surface.emissive;
    }
    var arriving = surroundings.ambient * surface.occlusion;
    for (var index = 0u; index < light_count(); index++) {
        let ray = incident(lights[index], position);
        let facing = dot(surface.normal, ray.direction);
        if facing > 0.0 {
            arriving += ray.color * facing * light_shadow(lights[index], surface, position);
        }
    }
    return surface.emissive + surface.albedo / 3.14159265 * arriving;
}"""


@dataclass(frozen=True)
class CheapMaterial:
    """`materials` are names, or the numbers in `frame.draws`; by default, it changes them all."""

    detail_maps: bool = False
    highlights: bool = False
    materials: tuple[str | int, ...] | None = None

    def apply(self, frame):
        if not self.detail_maps:
            frame = frame.with_material(COLOR_MAPS_ONLY, materials=self.materials)
        if not self.highlights:
            frame = frame.with_light(LAMBERT, materials=self.materials)
        return frame


if __name__ == "__main__":
    size = (320, 180) if gx.adapter_info().software else (1920, 1080)
    arms = {
        "baseline": [gx.Batching()],
        "color maps only": [gx.Batching(), CheapMaterial(highlights=True)],
        "and no highlights": [gx.Batching(), CheapMaterial()],
    }
    print(gx.compare(gx.scenes.city(400, 16), arms, size=size))
