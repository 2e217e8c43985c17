"""The napari plugin: controls wired to the layers below."""
