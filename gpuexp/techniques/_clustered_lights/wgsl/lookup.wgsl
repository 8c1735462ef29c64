// A point's list. One outside the grid, where a light function may ask, has all lights.
struct Lists { grid: StoredGrid, span: vec2u, taken: u32, padding: u32, words: array<u32> }

@group(0) @binding(0) var<storage> lists: Lists;

fn light_list(position: vec3f, along_ray: bool) -> vec2u {
    let grid = loaded(lists.grid);
    let index = face_toward(grid, to_relative(position));
    let face = face_of(grid, index);
    let away = vec4f(to_relative(position) - face.eye, 1.0);
    let w = dot(face.w, away);
    let uv = vec2f(dot(face.u, away), dot(face.v, away)) / w;
    if grid.slices > 0u && w > 0.0 && all(uv >= vec2f(0.0)) && all(uv <= vec2f(1.0)) {
        let tile = min(vec2u(uv * grid.tiles), tile_counts(grid) - 1u);
        let slice = slice_at(grid, lists.span, face, dot(away.xyz, face.forward));
        let cluster = cluster_index(grid, index, tile, select(slice, grid.slices, along_ray));
        let range = vec2u(lists.words[2u * cluster], lists.words[2u * cluster + 1u]);
        if range.x > 0u {
            return range;
        }
    }
    return vec2u(0u, light_count()) + UNLISTED;
}

fn listed_light(slot: u32) -> u32 {
    if slot >= UNLISTED {
        return slot - UNLISTED;
    }
    return lists.words[slot];
}
