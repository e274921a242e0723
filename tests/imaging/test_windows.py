import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgewalk.imaging.windows import Window, rotation


@given(st.floats(0, 6.3), st.floats(0.4, 1.5), st.floats(0.7, 1.4))
def test_a_window_shows_the_pixel_that_it_maps_to(angle, step, stretch):
    frame = rotation(angle) @ np.diag([1, stretch])
    window = Window.around(frame @ [50, 40], step / 1.5, (32, 32), frame)
    rows, columns = np.mgrid[:90, :100].astype(np.float32)
    point = window.to_image(np.array([5, 20]))
    assert [window.cut(columns)[20, 5], window.cut(rows)[20, 5]] == pytest.approx(point, abs=0.04)
    assert window.from_image(point) == pytest.approx([5, 20])


def test_stripes_too_fine_for_a_window_turn_grey():
    stripes = np.zeros((100, 100), np.float32)
    stripes[:, ::2] = 1
    window = Window.around(np.array([50, 50]), 4, (9, 9), np.eye(2))  # every sample falls on a bright stripe
    assert window.cut(stripes) == pytest.approx(0.5, abs=0.01)
