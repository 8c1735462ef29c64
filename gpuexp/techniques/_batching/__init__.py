"""Many meshes, of many materials, in one draw."""
