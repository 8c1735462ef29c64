"""Uploads of only the uniforms that changed."""
