"""Auto-exposure: count the picture's brightness in a histogram, and adapt to its middle part.

Three kernels share two buffers. One is cleared for each frame, and one is kept.
"""

from dataclasses import dataclass, field

import gpuexp as gx

WGSL = """
const BINS = 64u;  // a quarter of a stop each
const DARKEST = -12.0;  // in stops

struct Options { key: f32, ignored: f32, adaptation: f32 }

@group(0) @binding(0) var color: texture_2d<f32>;
@group(0) @binding(1) var<storage, read_write> bins: array<atomic<u32>, BINS>;
@group(0) @binding(2) var<storage, read_write> stops: f32;
@group(0) @binding(3) var<uniform> options: Options;
@group(0) @binding(4) var exposed: texture_storage_2d<rgba16float, write>;

var<workgroup> local_bins: array<atomic<u32>, BINS>;

@compute @workgroup_size(16, 16)
fn count(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    if all(id.xy < textureDimensions(color)) {
        let luminance = luminance_of(textureLoad(color, id.xy, 0).rgb);
        if luminance > 0.0 {  // No exposure brightens black, or an empty background.
            let bin = clamp((log2(luminance) - DARKEST) * 4.0, 0.0, f32(BINS - 1u));
            atomicAdd(&local_bins[u32(bin)], 1u);
        }
    }
    workgroupBarrier();
    if lane < BINS {
        atomicAdd(&bins[lane], atomicLoad(&local_bins[lane]));
    }
}

@compute @workgroup_size(1)
fn adapt() {
    var total = 0.0;
    for (var bin = 0u; bin < BINS; bin++) {
        total += f32(atomicLoad(&bins[bin]));
    }
    let low = total * options.ignored;
    let high = total - low;
    var below = 0.0;
    var sum = 0.0;
    for (var bin = 0u; bin < BINS; bin++) {
        let above = below + f32(atomicLoad(&bins[bin]));
        let counted = clamp(above, low, high) - clamp(below, low, high);
        sum += counted * (DARKEST + (f32(bin) + 0.5) / 4.0);
        below = above;
    }
    if high > low {
        let wanted = log2(options.key) - sum / (high - low);
        stops = mix(stops, wanted, select(1.0, options.adaptation, frame.has_previous == 1u));
    }
}

@compute @workgroup_size(8, 8)
fn expose(@builtin(global_invocation_id) id: vec3u) {
    if all(id.xy < textureDimensions(exposed)) {
        let light = read_color(pixel_at(id.xy, textureDimensions(exposed)).uv);
        textureStore(exposed, id.xy, vec4f(light.rgb * exp2(stops), light.a));
    }
}"""


@dataclass(frozen=True)
class AutoExposure:
    """Brings the mean to `key`, less the darkest and the brightest `ignored` share of pixels.

    Each frame goes the share `adaptation` of the way there.
    """

    key: float = field(default=0.18, metadata={"range": (0.02, 0.6)})
    ignored: float = field(default=0.1, metadata={"range": (0.0, 0.45)})
    adaptation: float = field(default=0.05, metadata={"range": (0.01, 1.0)})

    def apply(self, frame):
        if not frame.producers("lit"):
            return frame.note("AutoExposure: the scene has no light to expose")
        bind = {
            "bins": gx.Buffer("bins", dtype="u4", count=64),
            "stops": gx.Buffer("stops", dtype="f4", count=1, keep=True),
            "options": {"key": self.key, "ignored": self.ignored, "adaptation": self.adaptation},
            "exposed": gx.Texture("color", clear=False),  # Every texel is written.
        }
        for entry, threads in {"count": frame.size, "adapt": 1, "expose": frame.size}.items():
            kernel = gx.Compute(f"exposure/{entry}", WGSL, entry=entry, bind=bind, threads=threads)
            frame = frame.add(kernel)
        return frame


if __name__ == "__main__":
    size = (320, 180) if gx.adapter_info().software else (1920, 1080)
    with gx.Renderer(gx.scenes.drive(16), [AutoExposure()], size=size) as renderer:
        for time in range(5):
            renderer.draw(time)
            print(f"{time} s: {renderer.read('stops')[0]:+.2f} stops")
