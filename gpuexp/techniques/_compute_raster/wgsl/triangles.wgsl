// Clips and snaps a triangle, and then fills it if it is small, or else queues it.

const SMALL_PIXELS = 64; // the largest box that one thread fills
// About the most in one band of a larger triangle's rows. A cut-out's pixels each wait for a texel.
const BAND_PIXELS = 4096u;
const CUTOUT_BAND_PIXELS = 1024u;
const TEAM = 32u; // threads that fill one band
const MAX_BANDS = 1024u;
const GUARD = 16384.0; // pixels from the target's middle, within which nothing need be clipped

struct Owner {
    object: u32,
    first_unit: u32,
    flags: u32,
    rank_shift: u32,
}

// Positive inside the near plane, and then inside each side of the guard band.
fn plane_distance(clip: vec4f, plane: u32) -> f32 {
    let guard = 2.0 * GUARD / vec2f(this_round.size) * clip.w;
    switch plane {
        case 0u: { return clip.w - clip.z; }
        case 1u: { return guard.x - clip.x; }
        case 2u: { return guard.x + clip.x; }
        case 3u: { return guard.y - clip.y; }
        default: { return guard.y + clip.y; }
    }
}

fn is_inside(clip: vec4f) -> bool {
    return clip.z <= clip.w && all(abs(clip.xy) < 2.0 * GUARD / vec2f(this_round.size) * clip.w);
}

fn snapped_corner(clip: vec4f) -> vec2i {
    let middle = vec2f(this_round.size) * 128.0;
    return vec2i(round(fma(clip.xy * (1.0 / clip.w), vec2f(middle.x, -middle.y), middle))) - 128;
}

// Two polygons, each made from the other in turn. The second is what clipping leaves.
var<private> corners: array<vec4f, 16>;

fn draw_triangle(owner: Owner, triangle: u32) {
    let clip = clip_corners(owner.object, triangle);
    let is_whole = is_inside(clip[0]) && is_inside(clip[1]) && is_inside(clip[2]);
    var count = 3u;
    if !is_whole {
        count = clip_polygon(clip);
    }
    for (var corner = 2u; corner < count; corner++) {
        var part = clip;
        if !is_whole {
            part = mat3x4f(corners[8], corners[7u + corner], corners[8u + corner]);
            // Rounding may leave a corner just outside the band. This finds only what is no number.
            let rows = transpose(part);
            let size = vec2f(this_round.size);
            if !all(max(abs(rows[0]) * size.x, abs(rows[1]) * size.y) < 8.0 * GUARD * rows[3]) {
                continue;
            }
        }
        draw_part(owner, triangle, clip, part);
    }
}

// Gives the number of corners that are left.
fn clip_polygon(clip: mat3x4f) -> u32 {
    let rows = transpose(clip);
    let w = rows[3];
    if all(rows[0] > w) || all(-rows[0] > w) || all(rows[1] > w) || all(-rows[1] > w) || all(rows[2] > w) {
        return 0u;
    }
    corners[0] = clip[0];
    corners[1] = clip[1];
    corners[2] = clip[2];
    var count = 3u;
    for (var plane = 0u; plane < 5u && count >= 3u; plane++) {
        let source = 8u * (plane & 1u);
        var made = 0u;
        var last = corners[source + count - 1u];
        for (var corner = 0u; corner < count; corner++) {
            let next = corners[source + corner];
            let is_kept = plane_distance(next, plane) >= 0.0;
            if is_kept != (plane_distance(last, plane) >= 0.0) && made < 8u {
                // From the inside out, so that the edge's other triangle finds the same point.
                let inner = select(last, next, is_kept);
                let outer = select(next, last, is_kept);
                let within = plane_distance(inner, plane);
                corners[8u - source + made] = inner + (outer - inner) * (within / (within - plane_distance(outer, plane)));
                made++;
            }
            if is_kept && made < 8u {
                corners[8u - source + made] = next;
                made++;
            }
            last = next;
        }
        count = made;
    }
    return count;
}

fn draw_part(owner: Owner, triangle: u32, whole: mat3x4f, clip: mat3x4f) {
    let a = snapped_corner(clip[0]);
    let b = snapped_corner(clip[1]);
    let c = snapped_corner(clip[2]);
    let box = pixel_box(a, b, c);
    if any(box.low > box.high) {
        return;
    }
    let area = wide_cross(b - a, c - a);
    let turns = area < 0li;
    let front = turns != ((owner.flags & CLOCKWISE) != 0u);
    if area == 0li || (owner.flags & select(CULLS_BACK, CULLS_FRONT, front)) != 0u {
        return;
    }
    let rows = transpose(clip);
    let depths = rows[2] * (1.0 / rows[3]);
    let rank = ((u64(owner.first_unit) << UNIT_BITS) + u64(triangle + owner.rank_shift)) * 2lu + u64(front);
    let t = Snapped(
        a, select(b, c, turns), select(c, b, turns), vec2u(u32(rank), u32(rank >> 32u)),
        select(depths, depths.xzy, turns), owner.object, triangle, 0u, 0u, owner.flags & BIASED,
    );
    let sides = box.high - box.low + 1;
    let extent = max(a, max(b, c)) - min(a, min(b, c));
    let is_small = sides.x * sides.y <= SMALL_PIXELS && all(extent < vec2i(32768));
    let cutout = load_cutout(owner.object, triangle);
    if !is_small && queue(t, box, cutout.applies) {
        return;
    }
    let plane = plane_of(t, cutout, whole);
    if is_small {
        fill_small(t, plane, box);
    } else {
        fill_large(t, plane, box, vec2i(), vec2i(1));
    }
}

fn widest_span(t: Snapped, box: PixelBox) -> u32 {
    let height = max(t.a.y, max(t.b.y, t.c.y)) - min(t.a.y, min(t.b.y, t.c.y));
    return u32(min(f32(wide_cross(t.b - t.a, t.c - t.a)) / (256.0 * f32(height)), f32(box.high.x - box.low.x + 1)));
}

// Along a short span, most threads of a wide team would have no pixel.
fn team_width(widest: u32) -> u32 {
    return clamp(1u << firstLeadingBit(widest / 8u + 1u), 4u, TEAM);
}

// Tells whether there was room. With none for its bands, it is one band.
fn queue(snapped: Snapped, box: PixelBox, cuts_out: bool) -> bool {
    let slot = atomicAdd(&counts[RECORDS], 1u);
    if slot >= this_round.record_room {
        return false;
    }
    var t = snapped;
    t.bin = select(this_round.solid_bin, current_bin, cuts_out);
    let sides = vec2u(box.high - box.low) + 1u;
    let widest = widest_span(t, box);
    // A band is whole turns of its team. Finding a row's span costs about as much as 32 pixels.
    let rows = select(BAND_PIXELS, CUTOUT_BAND_PIXELS, cuts_out) / (widest + 32u);
    t.band_rows = (max(rows, sides.y / MAX_BANDS) | (TEAM / team_width(widest) - 1u)) + 1u;
    let more = (sides.y - 1u) / t.band_rows;
    if more > 0u {
        let first = atomicAdd(&counts[JOBS], more);
        let fits = first + more <= this_round.job_room;
        let end = min(first + more, this_round.job_room);
        for (var job = first; job < end; job++) {
            jobs[job] = select(NONE, slot * MAX_BANDS + 1u + job - first, fits);
        }
        t.band_rows = select(sides.y, t.band_rows, fits);
    }
    records[slot] = t;
    return true;
}
