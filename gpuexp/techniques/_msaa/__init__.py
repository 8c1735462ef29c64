"""Multisample anti-aliasing."""
