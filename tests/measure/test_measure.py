import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import integers

import napari_lymphcad as lc
from benchmarks.baseline import plain_measurements
from napari_lymphcad.core.box import Box
from napari_lymphcad.measure.extract import extract_nuclei
from napari_lymphcad.measure.nuclei import Nuclei
from napari_lymphcad.measure.outlines import Outlines
from napari_lymphcad.measure.records import CYTOPLASM_FIELDS, INSIDE_FIELDS
from napari_lymphcad.stains.density import Stains

BOX = Box(700, 30, 11, 9)
ragged = arrays(np.int32, (9, 11), elements=integers(0, 2))


def batch(labels):
    return extract_nuclei(np.full((9, 11, 3), 99, np.uint8), labels, mpp=0.25, stains=Stains(), at=BOX)


def test_every_column_agrees_with_regionprops(rendered):
    rgb, labels = (np.ascontiguousarray(image[400:700, 300:700]) for image in rendered)
    ours, theirs = lc.measure_nuclei(rgb, labels, 0.35), plain_measurements(rgb, labels, 0.35)
    assert set(ours.columns) == {*theirs, *CYTOPLASM_FIELDS, *INSIDE_FIELDS}
    for name, values in theirs.items():
        assert np.allclose(ours[name], values, rtol=1e-3, atol=1e-3), name


@given(ragged)
def test_ragged_shapes_agree_with_regionprops_too(labels):
    rgb = np.full((9, 11, 3), 99, np.uint8)
    ours, theirs = lc.measure_nuclei(rgb, labels, 1), plain_measurements(rgb, labels, 1, texture=False)
    for name in ("area_um2", "perimeter_um", "solidity", "x", "y"):
        assert np.allclose(ours[name], theirs[name]), name


@given(ragged)
def test_masks_are_exact_through_selecting_joining_and_compacting(labels):
    nuclei = batch(labels)
    mixed = Nuclei.joined([nuclei.take(slice(1, None)).compact(), nuclei.take(slice(0, 1))]).compact()
    assert np.array_equal(mixed.raster(BOX, mixed["id"]), labels)


@given(ragged)
def test_an_outline_is_valid_and_holds_exactly_its_pixels(labels):
    nuclei = batch(labels)
    traced, (y, x) = Outlines.of(nuclei), np.indices(labels.shape) + 0.5
    for index, label in enumerate(nuclei["id"]):
        geometry = traced.geometry(index)
        assert geometry.is_valid
        assert np.array_equal(shapely.contains_xy(geometry, x + BOX.x, y + BOX.y), labels == label)


def test_huge_label_numbers_and_no_labels():
    rgb, labels = np.full((9, 9, 3), 99, np.uint8), np.zeros((9, 9), np.uint32)
    assert lc.measure_nuclei(rgb, labels, 0.5).shape == (0, 28)
    labels[2:4, 5:8] = 2_000_000_000
    row = lc.measure_nuclei(rgb, labels, 0.5).iloc[0]
    assert row[["label", "x", "y", "area_um2"]].tolist() == pytest.approx([2e9, 6.5, 3, 1.5])
