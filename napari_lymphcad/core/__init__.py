"""Geometry, units, errors and the method registry."""
