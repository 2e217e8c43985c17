"""Run many slides, and keep track of them."""
