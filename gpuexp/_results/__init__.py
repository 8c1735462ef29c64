"""Tables, statistics, charts, the diagram and results files. None of it needs a GPU."""
