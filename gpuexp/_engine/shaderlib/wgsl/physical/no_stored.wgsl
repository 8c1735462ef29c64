fn with_stored_layers(start: Surface, uv: vec2f) -> Surface {
    return start;
}
