"""Scenes and programs that each have one planted bottleneck."""
