// Every card primitive is a quad along the axes of its target, cut here to its task's region.
// That needs no scissor, and keeps a task inside its own part of an atlas.
#import enum/CardKind

// The kinds that a pipeline draws, a bit for each. The code for the others folds away.
override KINDS: u32 = 1;

struct Primitive {
    axes: vec4f, // to logical pixels
    origin: vec4f,
    color: vec4f,
}

struct Glyph {
    box: vec4f,
    texel: vec4f,
}

@group(0) var<storage, read> primitives: array<Primitive>;
@group(0) var<storage, read> regions: array<vec4f>;
@group(0) var<storage, read> glyphs: array<Glyph>;
@group(0) var<storage, read> heap: array<vec4f>;

struct Uniforms {
    pixel_ratio: f32,
    resolution: vec2f,
    time: f32,
    alpha: f32,
    dimensions: vec2f,
    collection: u32, // where it starts in the heap
}

// The collection is read once a vertex, which is far cheaper than once a pixel.
struct Fragment {
    @builtin(position) position: vec4f,
    @location(0) @interpolate(flat) inverse: vec4f,
    @location(1) @interpolate(flat) origin: vec4f, // then the shift from target to raster
    @location(2) @interpolate(flat) common_values: vec4f, // dimensions, alpha, time
    @location(3) @interpolate(flat) ids: vec4i, // kind, first stop, mask layer, source layer
    @location(4) @interpolate(flat) reads: vec4i, // the shift to the mask, the source's corner
    @location(5) @interpolate(flat) radii: vec4f,
    @location(6) @interpolate(flat) widths: vec4f,
    @location(7) @interpolate(flat) border: vec4u,
    @location(8) @interpolate(flat) paint: vec4f, // a colour, a gradient's place, or texels
    @location(9) @interpolate(flat) extra: vec4f,
    @location(10) @interpolate(flat) ramp: vec4u, // a gradient's first two colours
}

const BOXES = (1u << CARD_KIND_BOX) | (1u << CARD_KIND_IMAGE) | (1u << CARD_KIND_GRADIENT);
const OUTLINED = BOXES | (1u << CARD_KIND_SHADOW) | (1u << CARD_KIND_CLIP);
const REACH = 3.0;

fn is_among(kind: u32, kinds: u32) -> bool {
    return (KINDS & kinds) != 0u && ((KINDS & ~kinds) == 0u || ((1u << kind) & kinds) != 0u);
}

fn is_kind(kind: u32, wanted: u32) -> bool {
    return is_among(kind, 1u << wanted);
}

// As in CSS, radii that would overlap all shrink by one factor.
fn fitted(radii: vec4f, size: vec2f) -> vec4f {
    let room = size.xyxy / max(radii + radii.yzwx, vec4f(1e-6));
    return radii * min(min(min(room.x, room.y), min(room.z, room.w)), 1.0);
}

@vertex
fn vertex_main(@builtin(vertex_index) corner: u32, instance: VertexIn) -> Fragment {
    let uniforms = uniforms_of(instance);
    let kind = instance.kind;
    let first = uniforms.collection;
    let primitive = primitives[instance.primitive];
    let axes = primitive.axes * uniforms.pixel_ratio;

    var out: Fragment;
    var box = vec4f(0.0, 0.0, uniforms.dimensions);
    out.paint = primitive.color;
    if is_among(kind, OUTLINED) {
        out.radii = fitted(heap[first], uniforms.dimensions);
        out.widths = heap[first + 1u];
    }
    if is_among(kind, BOXES) {
        out.border = vec4u(
            pack4x8unorm(heap[first + 2u]),
            pack4x8unorm(heap[first + 3u]),
            pack4x8unorm(heap[first + 4u]),
            pack4x8unorm(heap[first + 5u]),
        );
        out.paint = heap[first + 6u];
    }
    if is_kind(kind, CARD_KIND_GRADIENT) {
        out.extra = heap[first + 7u];
        let start = heap[first + 8u];
        let next = heap[first + 10u];
        out.ramp = vec4u(
            pack2x16unorm(start.xy),
            pack2x16unorm(start.zw),
            pack2x16unorm(next.xy),
            pack2x16unorm(next.zw),
        );
    }
    if is_kind(kind, CARD_KIND_SHADOW) {
        out.paint = heap[first + 2u];
        out.extra = heap[first + 3u];
        out.border.x = u32(heap[first + 4u].x); // inset
        if out.border.x == 0u {
            let margin = max(out.extra.w, 0.0) + REACH * out.extra.z;
            box += out.extra.xyxy + vec4f(-margin, -margin, margin, margin);
        }
    }
    if is_kind(kind, CARD_KIND_TEXT) {
        let glyph = glyphs[instance.glyph];
        box = vec4f(glyph.box.xy, glyph.box.xy + glyph.box.zw);
        out.paint = heap[first];
        out.radii = glyph.box;
        out.extra = glyph.texel;
    }
    if is_kind(kind, CARD_KIND_BLUR) {
        out.extra = heap[first];
    }

    let centre = mat2x2f(axes.xy, axes.zw) * (box.xy + box.zw) / 2.0 + primitive.origin.xy;
    let extent = mat2x2f(abs(axes.xy), abs(axes.zw)) * (box.zw - box.xy) / 2.0;
    let margin = select(0.49, -0.01, is_among(kind, (1u << CARD_KIND_GROUP) | (1u << CARD_KIND_TEXT)));
    let region = regions[instance.task];
    var low = max(floor(centre - extent - margin), region.xy);
    var high = min(ceil(centre + extent + margin), region.xy + region.zw);
    let shift = region.xy - instance.corner;
    var to_mask = vec2f(0.0);
    if instance.mask.z >= 0.0 {
        let mask = regions[instance.mask_task];
        low = max(low, mask.xy);
        high = min(high, mask.xy + mask.zw);
        to_mask = shift - mask.xy + instance.mask.xy;
    }

    let determinant = axes.x * axes.w - axes.y * axes.z;
    if abs(determinant) > 1e-12 && all(box.xy < box.zw) {
        out.inverse = vec4f(axes.w, -axes.y, -axes.z, axes.x) / determinant;
    } else {
        high = low;
    }
    if is_kind(kind, CARD_KIND_CLIP) {
        // A clip hides all of the region that it does not cover.
        low = region.xy;
        high = region.xy + region.zw;
    }
    let point = select(low, max(high, low), vec2((corner & 1u) != 0u, corner > 1u)) - shift;
    out.position = vec4f((point / uniforms.resolution - 0.5) * vec2f(2.0, -2.0), 0.0, 1.0);
    if any(high <= low) {
        out.position = vec4f(0.0, 0.0, 0.0, 1.0);
    }
    out.origin = vec4f(primitive.origin.xy, shift);
    out.common_values = vec4f(uniforms.dimensions, uniforms.alpha, uniforms.time);
    out.ids = vec4i(i32(kind), i32(first + 8u), i32(instance.mask.z), i32(instance.source.z));
    out.reads = vec4i(vec4f(to_mask, instance.source.xy));
    return out;
}

// Not interpolated: this way a pixel gets the same value wherever its task lies in a target.
fn local_point(in: Fragment) -> vec2f {
    let raster = floor(in.position.xy) + 0.5 + in.origin.zw;
    return mat2x2f(in.inverse.xy, in.inverse.zw) * (raster - in.origin.xy);
}
