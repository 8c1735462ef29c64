"""A display list into tasks: the task tree, its instance data, and the baseline's draws."""
