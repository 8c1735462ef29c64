"""pygfx's points and lines: what to draw of them, and dynamic buffers that follow their motion."""
