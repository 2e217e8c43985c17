"""Measure nuclei."""
