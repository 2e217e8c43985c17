"""Networks and classifiers."""
