"""Times and counts the wgpu calls of other programs."""
