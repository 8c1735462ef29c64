"""A snapshot into a frame. No GPU is needed, and no technique is known here."""
