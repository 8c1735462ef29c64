"""Ways to run a `Renderer`: with frames in flight, for kernels, or for a live view."""
