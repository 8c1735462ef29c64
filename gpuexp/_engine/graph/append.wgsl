// For a kernel that fills a draw list. Its variables take the list's `bind`.
@group(0) @binding(100) var<storage> list_meshes: array<ListedMesh>;
@group(0) @binding(101) var<storage> list_draws: array<ListedDraw>;
@group(0) @binding(102) var<storage, read_write> list_objects: array<u32>;
@group(0) @binding(103) var<storage, read_write> list_arguments: array<atomic<u32>>;

// It does not exist if its number is past the list's last item.
struct Item { object: u32, mesh: ListedMesh, exists: bool }

fn item_at(number: u32) -> Item {
    var low = 0u;
    for (var count = arrayLength(&list_meshes); count > 1u; count -= count / 2u) {
        let middle = list_meshes[low + count / 2u]; // The buffer may end in zeros.
        low += select(0u, count / 2u, middle.levels > 0u && middle.first_item <= number);
    }
    let mesh = list_meshes[low];
    let exists = number < list_draws[mesh.first_draw].end_item;
    return Item(mesh.first_object + number - mesh.first_item, mesh, exists);
}

// Call it at most once for an item in a frame. A level past the last is the last.
fn append(item: Item, level: u32) {
    if !item.exists {
        return;
    }
    let number = item.mesh.first_draw + min(level, item.mesh.levels - 1u);
    let draw = list_draws[number];
    let place = atomicAdd(&list_arguments[5u * number + 1u], 1u);
    list_objects[draw.first_listed + place] = item.object;
    if place == 0u {
        atomicStore(&list_arguments[5u * number], draw.index_count);
        atomicStore(&list_arguments[5u * number + 2u], draw.first_index);
        atomicStore(&list_arguments[5u * number + 3u], draw.base_vertex);
        atomicStore(&list_arguments[5u * number + 4u], draw.first_instance);
    }
}
