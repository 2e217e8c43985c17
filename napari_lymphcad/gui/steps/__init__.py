"""A dock widget per step of the analysis, each with a live preview."""
