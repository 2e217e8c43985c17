"""Find nuclei: arrays in, label images out."""
