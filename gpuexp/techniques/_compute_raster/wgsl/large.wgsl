// Fills the queued triangles. A team of 8x4 threads takes one tile at a time.
const TEAM = 32u;

@compute @workgroup_size(64)
fn draw_large(@builtin(global_invocation_id) thread: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let firsts = min(atomicLoad(&counts[RECORDS]), this_round.record_room);
    let total = firsts + min(atomicLoad(&counts[JOBS]), this_round.job_room);
    let own = vec2i(vec2u(thread.x % 8u, thread.x % TEAM / 8u));
    for (var number = thread.x / TEAM; number < total; number += groups.x * (64u / TEAM)) {
        var job = number * MAX_TILES;
        if number >= firsts {
            job = jobs[number - firsts];
        }
        if job == NONE || records[job / MAX_TILES].bin != current_bin {
            continue;
        }
        let t = records[job / MAX_TILES];
        let box = pixel_box(t.a, t.b, t.c);
        let across = tiles_of(box, t.tile_bits).x;
        let tile = job % MAX_TILES;
        let low = box.low + vec2i(vec2u(tile % across, tile / across) << vec2u(t.tile_bits));
        let cutout = load_cutout(t.object, t.triangle);
        var clip: mat3x4f;
        if cutout.applies {
            clip = clip_corners(t.object, t.triangle);
        }
        fill_large(t, plane_of(t, cutout, clip), PixelBox(low + own, min(low + (1 << t.tile_bits) - 1, box.high)), vec2i(8, 4));
    }
}
