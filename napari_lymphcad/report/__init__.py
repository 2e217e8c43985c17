"""Present a case."""
