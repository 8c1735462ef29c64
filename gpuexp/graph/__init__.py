"""Frames, tasks, draw tables and uniforms: plain, immutable data."""
