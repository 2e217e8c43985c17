"""Training of the mitosis network."""
