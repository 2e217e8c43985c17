"""Code that reproduces the shipped weights and the sample data."""
