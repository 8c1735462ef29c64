"""Supersampling."""
