"""Colour and mipmaps, in NumPy."""
