"""The widgets of the other counts, of tissue classes, and of a cohort."""
