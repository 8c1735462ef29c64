"""DataFrames into figures and reports."""
