"""Draws replayed from render bundles."""
