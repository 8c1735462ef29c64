"""The only importer of widgets, loaded on first use."""
