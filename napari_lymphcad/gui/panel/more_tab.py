"""The way to the widgets that are not part of counting centroblasts."""

from functools import partial

from qtpy.QtWidgets import QLayout, QWidget

from napari_lymphcad.gui.controls import button, column, grid, text
from napari_lymphcad.gui.workspace import Workspace

_GROUPS = {
    "Other counts": {
        "Immunostain": "Score Ki-67, ER, FOXP3 and the like: index, H-score and Allred.",
        "Serial section": "Align another section of the block, and carry follicles and regions over.",
        "Lymphocytes": "Count lymphocytes, tumor cells and stromal cells in a carcinoma.",
        "Mitoses": "Review candidates in the hot spot, for the Nottingham mitotic score.",
        "Metastasis": "Review deposits of carcinoma in lymph nodes, for the pN stage.",
    },
    "Many slides": {
        "Tissue classes": "Train a classifier on your own cases, and apply it.",
        "Find similar": "See the tissue that looks most like a region.",
        "Worklist": "Go through a cohort, slide by slide.",
    },
    "Workbench": {
        "Learn": "Teach the classifier and the nuclei network from your own decisions.",
        "Compare": "Find out which method is best on this slide, and tune it.",
        "Evaluate": "Score the results against your corrections, or against a file.",
        "Features": "Measure nuclei, follicles, regions or tiles, and color the slide by any feature.",
    },
}


class MoreTab(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.buttons = {
            name: button(f"{name}…", tip, partial(workspace.show_dock, name))
            for group in _GROUPS.values()
            for name, tip in group.items()
        }
        items: list[QWidget | QLayout] = []
        for title, group in _GROUPS.items():
            items += [text(title, bold=True), grid([self.buttons[name] for name in group], 2)]
        self.setLayout(column(*items, None))
