"""A snapshot into the baseline 3D frame. No GPU is needed, and no technique is known here."""
