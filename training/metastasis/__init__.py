"""Training of the nodal metastasis network."""
