// LDR-FLIP, after Andersson et al., "FLIP: A Difference Evaluator for Alternating Images" (2020).
// Its filters are separable: `filter_rows` runs them across a band of the picture, and
// `filter_columns` runs them down that and compares. meter.py declares the constants.

struct Tap {
    color: vec4f,  // luminance, red-green, and blue-yellow's two Gaussians
    feature: vec4f,  // a Gaussian, and its first and second derivatives
}

struct Band {
    top: i32,  // the first row that gets its error
    is_over_white: i32,
}

// The sums of one picture's filters along one axis or both.
struct Filtered {
    color: vec4f,
    feature: vec4f,
}

const TAPS = 2 * REACH + 1;
const ROW_THREADS = 64;
const NEEDS_ROWS = 1u;
const NEEDS_ERROR = 2u;

@group(0) @binding(0) var reference: texture_2d<f32>;
@group(0) @binding(1) var picture: texture_2d<f32>;
@group(0) @binding(2) var<storage> cells: array<Totals>;
@group(0) @binding(3) var<storage, read_write> needs_out: array<u32>;
@group(0) @binding(4) var<storage> needs: array<u32>;
@group(0) @binding(5) var<uniform> taps: array<Tap, TAPS>;
@group(0) @binding(6) var<uniform> band: Band;
// A layer each for the reference's colour and features, and then for the picture's.
@group(0) @binding(7) var rows_out: texture_storage_2d_array<rgba32float, write>;
@group(0) @binding(8) var rows: texture_2d_array<f32>;
@group(0) @binding(9) var errors_out: texture_storage_2d<r32float, write>;
@group(0) @binding(10) var over_black: texture_2d<f32>;
@group(0) @binding(11) var over_white: texture_2d<f32>;
@group(0) @binding(12) var<storage, read_write> sums: array<f32>;
@group(0) @binding(13) var map: texture_storage_2d<rgba8unorm, write>;

var<workgroup> reference_row: array<vec3f, ROW_THREADS + 2 * REACH>;
var<workgroup> picture_row: array<vec3f, ROW_THREADS + 2 * REACH>;

// FLIP is exactly 0 further than REACH from any difference, and a cell is wider than that.
@compute @workgroup_size(8, 8)
fn find_needs(@builtin(global_invocation_id) thread: vec3u) {
    let size = textureDimensions(picture);
    if any(thread.xy * CELL >= size) {
        return;
    }
    let last = vec2i((size - 1u) / CELL);
    var need = 0u;
    for (var y = -2; y <= 2; y++) {
        for (var x = -1; x <= 1; x++) {
            let cell = vec2u(clamp(vec2i(thread.xy) + vec2i(x, y), vec2i(0), last));
            if cells[cell_index(cell, size)].differing > 0u {
                need = max(need, select(NEEDS_ROWS, NEEDS_ERROR, abs(y) < 2));
            }
        }
    }
    needs_out[cell_index(thread.xy, size)] = need;
}

// How many taps a pixel takes. A software adapter saves time on a loop that ends at once, where it
// would run both sides of a branch.
fn taps_at(pixel: vec2i, need: u32) -> i32 {
    let size = textureDimensions(picture);
    let cell = min(vec2u(pixel), size - 1u) / CELL;
    return select(0, TAPS, needs[cell_index(cell, size)] >= need);
}

// White shows only through what one picture lacks of the other's coverage.
fn opponent(color: vec4f, cover: f32) -> vec3f {
    let shown = min(color.rgb + f32(band.is_over_white) * (cover - color.a), vec3f(1.0));
    return OPPONENT_FROM_RGB * srgb_to_linear(shown);
}

@compute @workgroup_size(ROW_THREADS)
fn filter_rows(
    @builtin(global_invocation_id) thread: vec3u,
    @builtin(local_invocation_index) lane: u32,
) {
    let last = vec2i(textureDimensions(picture)) - 1;
    let y = clamp(band.top + i32(thread.y) - REACH, 0, last.y);
    let left = i32(thread.x - lane) - REACH;
    for (var at = i32(lane); at < ROW_THREADS + 2 * REACH; at += ROW_THREADS) {
        let pixel = vec2i(clamp(left + at, 0, last.x), y);
        let expected = textureLoad(reference, pixel, 0);
        let found = textureLoad(picture, pixel, 0);
        reference_row[at] = opponent(expected, max(expected.a, found.a));
        picture_row[at] = opponent(found, max(expected.a, found.a));
    }
    workgroupBarrier();

    var expected: Filtered;
    var found: Filtered;
    let count = taps_at(vec2i(i32(thread.x), y), NEEDS_ROWS);
    for (var at = 0; at < count; at++) {
        expected = with_row_tap(expected, taps[at], reference_row[i32(lane) + at]);
        found = with_row_tap(found, taps[at], picture_row[i32(lane) + at]);
    }
    if i32(thread.x) <= last.x {
        textureStore(rows_out, thread.xy, 0, expected.color);
        textureStore(rows_out, thread.xy, 1, expected.feature);
        textureStore(rows_out, thread.xy, 2, found.color);
        textureStore(rows_out, thread.xy, 3, found.feature);
    }
}

fn with_row_tap(sum: Filtered, tap: Tap, value: vec3f) -> Filtered {
    return Filtered(sum.color + tap.color * value.xyzz, sum.feature + tap.feature * value.x);
}

// The features become the edge's x and y, and the point's x and y.
fn with_column_tap(sum: Filtered, tap: Tap, texel: vec2u, layer: i32) -> Filtered {
    let color = tap.color * textureLoad(rows, texel, layer, 0);
    let feature = tap.feature.xyxz * textureLoad(rows, texel, layer + 1, 0).yxzx;
    return Filtered(sum.color + color, sum.feature + feature);
}

@compute @workgroup_size(8, 8)
fn filter_columns(@builtin(global_invocation_id) thread: vec3u) {
    let pixel = vec2i(thread.xy) + vec2i(0, band.top);
    let is_in_band = thread.y + u32(2 * REACH) < textureDimensions(rows).y;
    if !is_in_band || any(pixel >= vec2i(textureDimensions(picture))) {
        return;
    }
    var expected: Filtered;
    var found: Filtered;
    let count = taps_at(pixel, NEEDS_ERROR);
    for (var at = 0; at < count; at++) {
        let texel = thread.xy + vec2u(0u, u32(at));
        expected = with_column_tap(expected, taps[at], texel, 0);
        found = with_column_tap(found, taps[at], texel, 2);
    }
    let color = color_error(expected.color, found.color);
    let error = pow(color, 1.0 - feature_error(expected.feature, found.feature));
    // WGSL leaves the powers of 0 undefined.
    let differs = any(expected.color != found.color) && color > 0.0;
    textureStore(errors_out, pixel, vec4f(select(0.0, error, differs)));
}

// CIELAB, with less chroma in the dark.
fn hunt_lab(filtered: vec4f) -> vec3f {
    let rgb = saturate(RGB_FROM_OPPONENT * vec3f(filtered.xy, filtered.z + filtered.w));
    let xyz = XYZ_FROM_RGB * rgb;
    let line = xyz * (841.0 / 108.0) + 4.0 / 29.0;
    let f = select(line, pow(xyz, vec3f(1.0 / 3.0)), xyz > vec3f(216.0 / 24389.0));
    return (116.0 * f.y - 16.0) * vec3f(1.0, 5.0 * (f.x - f.y), 2.0 * (f.y - f.z));
}

fn color_error(expected: vec4f, found: vec4f) -> f32 {
    let apart = hunt_lab(expected) - hunt_lab(found);
    let hybrid = abs(apart.x) + length(apart.yz);
    let share = select(0.0, pow(hybrid, COLOR_EXPONENT) / LARGEST_DISTANCE, hybrid > 0.0);
    let above = mix(ERROR_AT_KNEE, 1.0, (share - KNEE) / (1.0 - KNEE));
    return min(select(above, share * ERROR_AT_KNEE / KNEE, share < KNEE), 1.0);
}

fn feature_error(expected: vec4f, found: vec4f) -> f32 {
    let edge = abs(length(expected.xy) - length(found.xy));
    let point = abs(length(expected.zw) - length(found.zw));
    return sqrt(max(edge, point) / sqrt(2.0));
}

// Each thread takes one square cell. A pixel has the larger of its errors on the two backgrounds.
@compute @workgroup_size(8, 8)
fn add_up(@builtin(global_invocation_id) cell: vec3u) {
    let size = textureDimensions(over_black);
    let start = cell.xy * CELL;
    if any(start >= size) {
        return;
    }
    let end = min(start + CELL, size);
    var sum = 0.0;
    for (var y = start.y; y < end.y; y++) {
        for (var x = start.x; x < end.x; x++) {
            let pixel = vec2u(x, y);
            let error = max(textureLoad(over_black, pixel, 0), textureLoad(over_white, pixel, 0)).x;
            textureStore(map, pixel, vec4f(error));
            sum += error;
        }
    }
    sums[cell_index(cell.xy, size)] = sum;
}
