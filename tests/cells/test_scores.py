import numpy as np
import pytest

from napari_lymphcad.cells.ihc import scores_of
from napari_lymphcad.cells.mitoses import nottingham_score
from napari_lymphcad.tissue.metastasis import ISOLATED, MACRO, MICRO, pn_stage, size_class


def test_nottingham_cut_offs():
    assert [nottingham_score(count) for count in (0, 5, 6, 11, 12)] == [1, 1, 2, 2, 3]
    assert [nottingham_score(count, 0.238) for count in (8, 9, 17, 18)] == [1, 2, 2, 3]


@pytest.mark.parametrize(
    ("counts", "h_score", "allred"),
    [
        ((1000, 0, 0, 0), 0, 0),
        ((995, 5, 0, 0), 0.5, 2),
        ((990, 0, 10, 0), 2, 4),
        ((900, 100, 0, 0), 10, 3),
        ((890, 110, 0, 0), 11, 4),
        ((670, 0, 0, 330), 99, 6),
        ((660, 0, 0, 340), 102, 7),
        ((330, 0, 0, 670), 201, 8),
    ],
)
def test_h_score_and_allred(counts, h_score, allred):
    scores = scores_of(np.array(counts))
    assert (scores["h_score"], scores["allred"]) == (h_score, allred)


def test_no_cells_is_no_score():
    scores = scores_of(np.zeros(4, int))
    assert scores["index_percent"] is scores["h_score"] is scores["allred"] is None


def test_sizes_and_stages():
    sizes = [size_class(*deposit) for deposit in ((0.2, 200), (0.2, 201), (0.21,), (2.0,), (2.01,))]
    assert sizes == [ISOLATED, MICRO, MICRO, MICRO, MACRO]
    patients = [[None], [ISOLATED] * 5, [MICRO] * 5, [MACRO, MICRO, MICRO, ISOLATED], [MACRO, *[MICRO] * 3]]
    assert list(map(pn_stage, patients)) == ["pN0", "pN0(i+)", "pN1mi", "pN1", "pN2"]
