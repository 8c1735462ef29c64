"""Views of the renderer's insides."""
