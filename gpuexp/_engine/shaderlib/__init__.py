"""The WGSL that passes and users' shaders share, its records, and programs made of it."""
