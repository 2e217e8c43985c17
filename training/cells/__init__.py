"""Cells labelled by a model from enlarged crops, blind to any score; docs/centroblast-model.md says how."""
