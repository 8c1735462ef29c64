"""`diagnose`: what bounds a frame, what costs most, and what to do about it."""
