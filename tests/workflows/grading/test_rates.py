import numpy as np
import pytest

from napari_lymphcad.workflows.grading.rates import Rate, grade_of, per_hpf_text
from napari_lymphcad.workflows.grading.second_reader import agreement
from napari_lymphcad.workflows.grading.whole_slide import far_above


@pytest.mark.parametrize(("total", "grade"), [(0, 1), (50, 1), (51, 2), (150, 2), (151, 3)])
def test_the_cut_offs_over_ten_fields(total, grade):
    rate = Rate.of([total // 10 + (index < total % 10) for index in range(10)], [0.159] * 10)
    assert (rate.per_hpf, rate.per_mm2) == pytest.approx((total / 10, total / 1.59))
    assert grade_of(rate.per_hpf) == grade


def test_part_fields_count_by_their_area():
    assert Rate.of([10, 2], [0.159, 0.0795]).per_hpf == pytest.approx(8)


def test_the_mean_is_graded_unrounded_and_never_printed_on_the_wrong_side():
    assert (grade_of(15.04), per_hpf_text(15.04), per_hpf_text(14.96)) == (3, "15.04", "15.0")


def test_even_fields_get_the_exact_poisson_interval():
    rate, none = Rate.of([10] * 10, [0.159] * 10), Rate.of([0] * 10, [0.159] * 10)
    assert (rate.low, rate.high) == pytest.approx((8.136, 12.163), abs=1e-3)
    assert (none.low, none.high) == pytest.approx((0, 0.3689), abs=1e-4)
    assert (rate.cut_offs_spanned, Rate.of([2, 18] * 5, [0.159] * 10).cut_offs_spanned) == ([], [5, 15])
    assert Rate.of([], []) is None


@pytest.mark.parametrize("variation", [0.01, 0.3, 0.6])
def test_the_interval_covers_the_truth_at_its_stated_rate(variation):
    rng, covered = np.random.default_rng(0), []
    for truth in (2, 10, 25) * 700:
        sizes = np.ones(10) if rng.random() < 0.5 else rng.uniform(0.2, 1, 16)
        rates = rng.gamma(variation**-2, truth * variation**2, len(sizes))
        rate = Rate.of(rng.poisson(sizes * rates), 0.159 * sizes)
        covered.append(rate.low <= truth <= rate.high)
    assert 0.935 < np.mean(covered) < 0.985


def test_kappa_and_f1_by_hand():
    first, second = [True] * 25 + [False] * 25, [True] * 20 + [False] * 5 + [True] * 10 + [False] * 15
    assert (agreement(first, second)["kappa"], agreement(first, second)["f1"]) == pytest.approx((0.4, 40 / 55))
    assert [agreement([False] * 3, [False] * 3)[name] for name in ("kappa", "f1")] == [None, None]


def test_only_a_follicle_beyond_chance_stands_out():
    rows = [{"centroblasts": count, "area_mm2": 0.159} for count in (3, 5, 2, 4, 9, 30, 4, 28)]
    assert [row["centroblasts"] for row in far_above([*rows, {"centroblasts": 2, "area_mm2": 0.01}])] == [30, 28]
