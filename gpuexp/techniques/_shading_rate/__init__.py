"""Variable rate shading, emulated in compute."""
