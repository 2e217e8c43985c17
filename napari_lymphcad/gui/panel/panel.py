"""The panel itself: the slide and its counts above its tabs."""

from napari import Viewer
from qtpy.QtWidgets import QTabWidget, QWidget

from napari_lymphcad.case.objects import SECOND_READ
from napari_lymphcad.gui.controls import PROBLEM_STYLE, column, scrolling, text, tipped
from napari_lymphcad.gui.dock import Dock, Status
from napari_lymphcad.gui.panel.analyze_tab import AnalyzeTab
from napari_lymphcad.gui.panel.export_tab import ExportTab
from napari_lymphcad.gui.panel.grade_tab import GradeTab
from napari_lymphcad.gui.panel.more_tab import MoreTab
from napari_lymphcad.gui.panel.open_tab import OpenTab
from napari_lymphcad.gui.panel.review_tab import ReviewTab
from napari_lymphcad.gui.panel.view_bar import ViewBar
from napari_lymphcad.report.summary import count_lines


class Panel(Dock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        workspace, session = self.workspace, self.session
        self.open_tab, self.analyze_tab = OpenTab(workspace), AnalyzeTab(workspace)
        self.review_tab, self.grade_tab, self.export_tab = (
            ReviewTab(workspace),
            GradeTab(workspace),
            ExportTab(workspace),
        )
        self.more_tab, self.tabs = MoreTab(workspace), QTabWidget()
        self.tabs.setStyleSheet("QTabBar::tab { padding: 3px 3px; margin: 0 }")
        self.tabs.tabBar().setExpanding(True)
        self.tabs.setUsesScrollButtons(False)
        pages: list[tuple[str, QWidget, str]] = [
            ("Open", self.open_tab, "Open a slide and check its pixel size."),
            ("Analyze", self.analyze_tab, "Find nuclei, follicles and centroblasts."),
            ("Review", self.review_tab, "Correct the results. Every correction is saved at once."),
            ("Grade", self.grade_tab, "Count centroblasts in ten fields, review them, and sign off."),
            ("Export", self.export_tab, "Write outlines, measurements or a report."),
            ("More", self.more_tab, "Other counts, tissue classes, and the workbench."),
        ]
        for index, (title, page, tip) in enumerate(pages):
            page.layout().setContentsMargins(4, 6, 4, 2)
            self.tabs.addTab(scrolling(page), title)
            self.tabs.setTabToolTip(index, tip)
        self.view_bar, self.status = ViewBar(workspace), Status(session)
        self.counts = tipped(text(), "For the whole slide. Unreviewed centroblasts are the machine's suggestions.")
        self.caveat = text()
        self.caveat.setStyleSheet(PROBLEM_STYLE)
        self.setLayout(column(self.view_bar, self.tabs, self.counts, self.caveat, self.status))
        self.layout().setContentsMargins(4, 2, 4, 2)
        self.layout().setStretchFactor(self.tabs, 1)
        session.opened.connect(self._opened)
        session.changed.connect(self._show_counts)
        session.jobs.running_changed.connect(self._show_counts)
        session.rescaled.connect(self._opened)
        self.analyze_tab.started.connect(self._review)
        self._opened()

    def _opened(self) -> None:
        """Go to the step that the case has reached."""
        document = self.session.document
        ready, blind = bool(document and document.analyzer), bool(document and document.case.read == SECOND_READ)
        for index in range(1, self.tabs.count()):
            self.tabs.setTabEnabled(index, (ready or index == 5) and not (blind and index in (1, 4, 5)))
        grading = blind or bool(document and document.case.bookmark)
        self.tabs.setCurrentIndex(
            0 if not (document and ready) else 3 if grading else 2 if document.counts.nuclei else 1
        )
        self._show_counts()

    def _review(self) -> None:
        self.tabs.setCurrentIndex(2)

    def _show_counts(self, *_: object) -> None:
        document = self.session.document
        shown = document is not None and (document.analyzed or any(document.counts))
        lines = count_lines(document.counts) if document and shown and document.case.read != SECOND_READ else {}
        self.counts.setText("\n".join(f"{name}: {value}" for name, value in lines.items()))
        caveats = document.caveats if document and shown and not self.session.jobs.running else []
        self.caveat.setText(" ".join(caveats))
        self.caveat.setVisible(bool(caveats))
