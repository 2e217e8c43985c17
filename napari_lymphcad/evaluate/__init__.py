"""Score a result against a reference."""
