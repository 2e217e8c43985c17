"""Speed and accuracy figures, each measured beside its baseline in one run."""
