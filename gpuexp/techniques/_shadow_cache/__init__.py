"""Shadow maps that last from frame to frame."""
