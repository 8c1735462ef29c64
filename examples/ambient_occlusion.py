"""Screen-space occlusion at half resolution, which dims ambient light and leaves direct light.

Two `Pass`es estimate and blur it. A light function enlarges it, inside the lighting pass.
"""

from dataclasses import dataclass, field

import gpuexp as gx

ESTIMATE = """
// The centre of the G-buffer's texel, where its depth is exact.
fn centered(uv: vec2f) -> vec2f {
    return (floor(uv * view.size) + 0.5) / view.size;
}

fn shade(pixel: Pixel) -> vec4f {
    let uv = centered(pixel.uv);
    if stored_depth(uv) == 0.0 {
        return vec4f(1.0, 0.0, 0.0, 0.0);
    }
    let position = read_position(uv);
    let normal = read_normal(uv);
    let axis = select(vec3f(1.0, 0.0, 0.0), vec3f(0.0, 1.0, 0.0), abs(normal.x) > 0.7);
    let tangent = normalize(cross(normal, axis));
    let basis = mat3x3f(tangent, cross(normal, tangent), normal);

    // Each pixel of a 4x4 tile takes its own run of one even sequence, and the blur joins them.
    let first = f32(pixel.xy.x % 4u + pixel.xy.y % 4u * 4u) * params.samples;
    var blocked = 0.0;
    for (var index = first; index < first + params.samples; index += 1.0) {
        let random = fract(0.5 + index * vec3f(0.8191725, 0.6710436, 0.5497005));
        let across = sqrt(random.x) * vec2f(cos(6.2831853 * random.y), sin(6.2831853 * random.y));
        let direction = basis * vec3f(across, sqrt(1.0 - random.x));  // weighted by the cosine
        let probe = position + direction * random.z * params.radius;
        let at = uv_of(view.clip_from_world * vec4f(probe, 1.0));
        let seen = read_position(centered(at));
        let behind = dot(seen - probe, toward_eye(probe));
        let is_raised = dot(seen - position, normal) > 0.03 * params.radius;
        let is_in_view = all(at == saturate(at));
        blocked += f32(is_in_view && is_raised && behind > 0.0 && behind < 2.0 * params.radius);
    }
    return vec4f(1.0 - blocked / params.samples, read_depth(uv), 0.0, 0.0);
}"""

# A box of texels, less those of other surfaces. Red is the share of light, and green the depth.
GATHER = """
fn gather(uv: vec2f, size: vec2f, width: i32) -> vec2f {
    let depth = read_depth(uv);
    let corner = floor(uv * size - 0.5 * f32(width) + 0.51) + 0.5;
    var total = vec2f();
    for (var tap = 0; tap < width * width; tap++) {
        let texel = read_ao((corner + vec2f(vec2i(tap % width, tap / width))) / size);
        let gap = abs(texel.g - depth) / depth;
        total += vec2f(texel.r, 1.0) / (0.0004 + gap * gap);
    }
    return vec2f(total.x / total.y, depth);
}"""

BLUR = "fn shade(pixel: Pixel) -> vec4f { return gather(pixel.uv, pixel.size, 4).rgrg; }"

LIGHT = """
struct Options { size: vec2f, power: f32 }
@group(0) @binding(0) var<uniform> options: Options;

fn light(surface: Surface, position: vec3f) -> vec3f {
    let uv = uv_of(view.clip_from_world * vec4f(position, 1.0));
    var occluded = surface;
    occluded.occlusion *= pow(max(gather(uv, options.size, 2).r, 1e-4), options.power);
    return standard_light(occluded, position);
}"""


@dataclass(frozen=True)
class AmbientOcclusion:
    """`radius` is in the scene's units. A `power` above 1 deepens the shade."""

    radius: float = field(default=10.0, metadata={"range": (0.1, 30.0)})
    power: float = field(default=3.0, metadata={"range": (0.0, 6.0)})
    samples: int = field(default=12, metadata={"range": (1, 64)})
    scale: float = field(default=0.5, metadata={"range": (0.25, 1.0)})

    def apply(self, frame):
        if not (lit := frame.producers("lit")):
            return frame.note("AmbientOcclusion: the scene has no meshes")
        params = {"radius": self.radius, "samples": self.samples}
        small = {"writes": "ao", "scale": self.scale}
        estimate = gx.Pass("ao", ESTIMATE, reads=[], params=params, **small)
        blur = gx.Pass("ao/blur", BLUR + GATHER, reads=["ao"], **small)
        frame = frame.add(estimate, before="lit").add(blur, before="lit")

        # Only those passes shade what the G-buffer shows: blended meshes and probes do not.
        options = {"size": frame.output_of("ao").size, "power": self.power}
        return frame.with_light([LIGHT, GATHER], passes=lit, bind={"options": options})


if __name__ == "__main__":
    size = (320, 180) if gx.adapter_info().software else (1920, 1080)
    arms = {
        "full": [gx.Batching(), AmbientOcclusion(scale=1.0)],
        "half": [gx.Batching(), AmbientOcclusion()],
        "none": [gx.Batching()],
    }
    print(gx.compare(gx.scenes.city(400, 16), arms, size=size))
