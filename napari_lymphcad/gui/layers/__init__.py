"""The layers that show a case. They are views: each writes its edits through, and can be deleted freely."""
