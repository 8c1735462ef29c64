"""Renderer, comparisons, sweeps, statistics, image error and results files."""
