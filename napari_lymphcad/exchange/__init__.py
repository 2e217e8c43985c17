"""Write annotation files, a module per format."""
