"""A frame into flat commands: scheduling, pooling, draw calls and uniform slots."""
