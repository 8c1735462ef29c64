"""Measuring on the workers of an executor."""
