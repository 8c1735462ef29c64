"""A reader of glTF 2.0 that builds ordinary pygfx objects."""
