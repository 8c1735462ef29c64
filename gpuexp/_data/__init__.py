"""A run as data, its statistics, and results files. None of it needs a GPU."""
