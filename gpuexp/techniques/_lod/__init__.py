"""Levels of detail, chosen on the GPU."""
