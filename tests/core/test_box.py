from hypothesis import given
from hypothesis import strategies as st

from napari_lymphcad.core.box import Box

boxes = st.builds(Box, st.integers(-99, 99), st.integers(-99, 99), st.integers(1, 99), st.integers(1, 99))


@given(boxes, st.integers(3, 40))
def test_the_grid_shares_out_a_box_exactly(box, step):
    squares = list(box.grid(step))
    assert sum(square.clipped(box).area for square in squares) == box.area
    assert Box.around_all(squares) == box.snapped(step)
    assert sum(square.holds(box.x, box.y) for square in squares) == 1


def test_boxes_that_do_not_meet_share_nothing():
    assert Box(0, 0, 5, 5).clipped(Box(9, 9, 5, 5)).area == 0
