"""Clustered lighting: each pixel loops over only the lights of its cell of the view."""
