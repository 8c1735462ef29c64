"""Sheets of triangles of one size."""
