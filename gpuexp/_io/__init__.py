"""Model files into pygfx objects."""
