"""pygfx objects, glTF files and cards into arrays."""
