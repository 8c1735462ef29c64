"""A visibility buffer: triangles' ids are rasterised, and materials are evaluated in compute."""
