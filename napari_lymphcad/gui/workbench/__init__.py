"""Widgets that score, compare and measure."""
