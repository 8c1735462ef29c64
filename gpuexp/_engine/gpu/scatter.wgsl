struct Rows {
    count: u32,
    length: u32,       // of each, in words
    words: array<u32>, // every row's place, and then every row
}

@group(0) @binding(0) var<storage> rows: Rows;
@group(0) @binding(1) var<storage, read_write> destination: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    for (var row = id.x; row < rows.count; row += 64u * groups.x) {
        let place = rows.words[row] * rows.length;
        let source = rows.count + row * rows.length;
        for (var word = 0u; word < rows.length; word++) {
            destination[place + word] = rows.words[source + word];
        }
    }
}
