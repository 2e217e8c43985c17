"""Training of the classifier of lymphocytes, tumor and stromal cells."""
