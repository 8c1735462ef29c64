"""The search for the fastest settings within bounds."""
