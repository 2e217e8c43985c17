"""Separate stains by optical density."""
