"""Tell tissue from glass, classify it, and align sections."""
