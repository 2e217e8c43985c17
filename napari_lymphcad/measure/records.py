"""What is known about a nucleus. A case stores these records as they are, so their layout is part of its format."""

import numpy as np

SHAPE_FIELDS = ("area", "perimeter", "major_axis", "minor_axis", "solidity")
"""In pixels, so that a new pixel size rescales them."""
STAIN_FIELDS = (
    "hematoxylin_mean",
    "hematoxylin_std",
    "hematoxylin_min",
    "hematoxylin_max",
    "eosin_mean",
    "eosin_std",
    "chromatin_center",
    "chromatin_rim",
    "chromatin_skewness",
    "texture_contrast",
    "texture_homogeneity",
)

CYTOPLASM_FIELDS = ("cytoplasm_hematoxylin", "cytoplasm_eosin")
INSIDE_FIELDS = ("nucleoli", "nucleoli_at_membrane", "nucleolus_contrast", "chromatin_unevenness", "membrane_contrast")
APPEARANCE_FIELDS = (*STAIN_FIELDS, *CYTOPLASM_FIELDS, *INSIDE_FIELDS)
RESIDUAL_FIELDS = ("residual_mean", "cytoplasm_residual")
"""With these, the stored means can be parted into any three stains."""

RECORD = np.dtype(
    [
        ("id", "<i8"),
        ("x", "<f8"),
        ("y", "<f8"),
        *((name, "<i4") for name in ("left", "top", "width", "height")),
        ("start", "<i8"),  # of its mask among the bits of its batch, in bytes
        *((name, "<f4") for name in (*SHAPE_FIELDS, *APPEARANCE_FIELDS, *RESIDUAL_FIELDS)),
        ("score", "<f4"),  # the machine's centroblast score; NaN until it is classified
        ("chosen_class", "<i2"),  # by a reader; 0 for none
        ("suggested_class", "<i2"),  # by a trained classifier or an imported file; 0 to go by the score
        ("imported", "?"),
        ("corrected", "?"),  # a reader drew or changed the outline
        ("excluded", "?"),
    ]
)

CALL_SCORE = 0.5
"""The machine calls a nucleus a centroblast from this score up."""
CANDIDATE_SCORE = 0.05
"""From this score up it is put to the reader, since a miss costs more than a keystroke."""
