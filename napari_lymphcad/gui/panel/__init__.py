"""The LymphCAD panel: Open, Analyze, Review and Export."""
