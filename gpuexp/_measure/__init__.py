"""Comparisons and sweeps: what is drawn when, and how pictures are checked."""
