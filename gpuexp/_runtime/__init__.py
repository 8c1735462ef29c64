"""`Renderer`: builds frames, and has the executor run them."""
