"""The variant enum, WGSL files, composing them, and struct layouts."""
