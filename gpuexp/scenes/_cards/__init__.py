"""The two pages of cards."""
