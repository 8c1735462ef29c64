"""pygfx's points and lines: what to draw of them, and feeds that follow their motion."""
