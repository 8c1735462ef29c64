"""Tasks, draw tables and resources, and their schedule and memory plan."""
