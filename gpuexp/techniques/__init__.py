"""The built-in techniques. Each rewrites a frame."""
