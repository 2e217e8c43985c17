"""Seeded synthetic lymphoid tissue with its ground truth. It proves no accuracy on real tissue."""
