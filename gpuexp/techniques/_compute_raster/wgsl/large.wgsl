// Fills the queued triangles. A team of threads takes one band of rows at a time.
@compute @workgroup_size(64)
fn draw_large(@builtin(global_invocation_id) thread: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let firsts = min(atomicLoad(&counts[RECORDS]), this_round.record_room);
    let others = min(atomicLoad(&counts[JOBS]), this_round.job_room);
    // The bands of the largest triangles take the longest, so they start first.
    for (var number = thread.x / TEAM; number < others + firsts; number += groups.x * (64u / TEAM)) {
        var job = (number - others) * MAX_BANDS;
        if number < others {
            job = jobs[number];
        }
        if job == NONE || records[job / MAX_BANDS].bin != current_bin {
            continue;
        }
        let t = records[job / MAX_BANDS];
        var band = pixel_box(t.a, t.b, t.c);
        let width = team_width(widest_span(t, band));
        let member = vec2u(thread.x % width, thread.x % TEAM / width);
        band.low.y += i32(job % MAX_BANDS * t.band_rows);
        band.high.y = min(band.high.y, band.low.y + i32(t.band_rows) - 1);
        let cutout = load_cutout(t.object, t.triangle);
        var clip: mat3x4f;
        if cutout.applies {
            clip = clip_corners(t.object, t.triangle);
        }
        fill_large(t, plane_of(t, cutout, clip), band, vec2i(member), vec2i(vec2u(width, TEAM / width)));
    }
}
