"""Find out whether a rendering optimisation is worth it, on your scene and your GPU."""
