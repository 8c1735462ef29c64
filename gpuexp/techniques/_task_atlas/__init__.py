"""Offscreen tasks packed into shared passes."""
