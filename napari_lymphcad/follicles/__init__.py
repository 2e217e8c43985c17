"""Find follicle centers."""
