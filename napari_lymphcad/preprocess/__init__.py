"""Resample, threshold and clean: pixels in, pixels out."""
