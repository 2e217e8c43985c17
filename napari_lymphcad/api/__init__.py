"""The public Python functions, which the top-level package offers by name."""
