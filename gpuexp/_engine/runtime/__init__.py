"""What a renderer is made of: the building, timing and reading back of frames."""
