"""Rasterising in compute: triangles, shadow maps and points, with atomics on a buffer."""
