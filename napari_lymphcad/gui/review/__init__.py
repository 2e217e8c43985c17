"""Keyboard review, on a sheet that covers the canvas."""
