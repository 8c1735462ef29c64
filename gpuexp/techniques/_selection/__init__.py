"""Selections: WGSL that chooses what each view draws. `Culling` and `Lod` are built on them."""
