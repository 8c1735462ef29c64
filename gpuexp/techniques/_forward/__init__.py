"""Forward shading."""
