"""Classify tissue: examples, training, prediction and likeness."""
