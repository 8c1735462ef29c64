"""Macros as a technique."""
