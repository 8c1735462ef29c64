"""pygfx objects into arrays."""
