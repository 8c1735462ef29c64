"""Results as text, charts and pages, and the frame's diagram. None of it needs a GPU."""
