"""Parses, reflects and composes WGSL."""
