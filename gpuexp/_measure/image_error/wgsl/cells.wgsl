// Totals are kept for square cells of the picture, row by row. meter.py gives CELL, their side.

struct Totals {
    largest: u32,
    absolute: u32,
    squares: u32,
    differing: u32,
    differing_alpha: u32,
    non_finite: u32,
    checksum: u32,
}

fn cell_index(cell: vec2u, picture_size: vec2u) -> u32 {
    return cell.y * ((picture_size.x + CELL - 1u) / CELL) + cell.x;
}
