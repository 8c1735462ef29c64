fn with_layers(start: Surface, m: u32, in: Varyings, is_front: bool) -> Surface {
    return start;
}
