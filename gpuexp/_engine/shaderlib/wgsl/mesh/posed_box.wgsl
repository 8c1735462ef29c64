// A box around one object of a draw list as it stands now, skins and morphs included.
#import pose
#import struct/ListedMesh

struct PosedBox {
    relative_center: vec3f, // from `view.origin`
    axes: mat3x3f,          // from there to the middle of three of its faces
    scale: f32,             // the most that a length grows on its way to world space; 0 if hidden
}

const EVERYWHERE = 1e15;

fn longest_axis(rows: mat3x4f) -> f32 {
    let squares = rows[0].xyz * rows[0].xyz + rows[1].xyz * rows[1].xyz + rows[2].xyz * rows[2].xyz;
    return sqrt(max(squares.x, max(squares.y, squares.z)));
}

fn posed_box(row: ListedMesh, object: u32) -> PosedBox {
    var center = row.center;
    var extent = row.extent;
    for (var weight = row.first_weight; weight < row.first_weight + row.morphs; weight++) {
        extent += abs(current_pose(weight / 12u)[weight % 12u / 4u][weight % 4u]) * row.morph_reach;
    }
    var scale = 1.0;
    if row.bones > 0u {
        // A skinned vertex is a mean of where its bones alone would put it.
        var low = vec3f(EVERYWHERE);
        var high = -low;
        scale = 0.0;
        for (var bone = row.palette; bone < row.palette + row.bones; bone++) {
            let rows = current_pose(bone);
            let middle = vec4f(center, 1.0) * rows;
            let reach = extent * mat3x3f(abs(rows[0].xyz), abs(rows[1].xyz), abs(rows[2].xyz));
            low = min(low, middle - reach);
            high = max(high, middle + reach);
            scale = max(scale, longest_axis(rows));
        }
        center = (high + low) / 2.0;
        extent = (high - low) / 2.0;
        extent = min(extent + (abs(center) + extent) * row.weight_slack, vec3f(EVERYWHERE));
    }
    let rows = current_pose(object);
    let turn = transpose(rows);
    return PosedBox(
        vec4f(center, 1.0) * rows,
        mat3x3f(turn[0] * extent.x, turn[1] * extent.y, turn[2] * extent.z),
        scale * longest_axis(rows),
    );
}
