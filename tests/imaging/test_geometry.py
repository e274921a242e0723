import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from medpy.metric import binary

from edgewalk.imaging.contours import NO_CONTOUR, blend, distance_to_contour, largest_contour, polygon_area, rasterise
from edgewalk.imaging.windows import Window, rotation
from edgewalk.lightning_modules.metrics import ContourScores, dice, hausdorff

seeds = st.integers(0, 10**6)


def blob(seed, centre=(30, 34), radius=16):
    rng, angles = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 48, endpoint=False)
    radii = radius * (1 + 0.2 * np.sin(3 * angles + rng.uniform(0, 7)))
    return centre + rng.uniform(-3, 3, 2) + radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]


@given(seeds, st.integers(-20, 80))
def test_rasterising_agrees_with_shapely_also_past_the_border(seed, x):
    points = blob(seed, (x, 20))
    rows, columns = np.mgrid[:50, :64]
    assert (rasterise(points, (50, 64)) == shapely.contains_xy(shapely.Polygon(points), columns, rows)).all()


@given(seeds, st.integers(0, 60))
def test_a_mask_survives_its_contour(seed, x):
    mask = rasterise(blob(seed, (x, 30)), (64, 64))
    assert (rasterise(largest_contour(mask), mask.shape) == mask).all()


@given(seeds)
def test_area_and_distance_agree_with_shapely(seed):
    first, second = blob(seed), blob(seed + 1)
    assert polygon_area(first) == pytest.approx(shapely.Polygon(first).area)
    expected = shapely.distance(shapely.points(second), shapely.LinearRing(first))
    assert distance_to_contour(second, first) == pytest.approx(expected)


@given(st.floats(0, 6.3), st.floats(0.4, 1.5), st.floats(0.7, 1.4))
def test_a_window_shows_the_pixel_that_it_maps_to(angle, step, stretch):
    frame = rotation(angle) @ np.diag([1, stretch])
    window = Window.around(frame @ [50, 40], step / 1.5, (32, 32), frame)
    rows, columns = np.mgrid[:90, :100].astype(np.float32)
    point = window.to_image(np.array([5, 20]))
    assert [window.cut(columns)[20, 5], window.cut(rows)[20, 5]] == pytest.approx(point, abs=0.04)
    assert window.from_image(point) == pytest.approx([5, 20])


def test_blending_goes_half_way():
    small, large = blob(1, radius=10), blob(1, radius=20)
    assert polygon_area(blend(small, large, 0.5)) == pytest.approx(polygon_area(blob(1, radius=15)), rel=0.02)
    assert polygon_area(blend(large, NO_CONTOUR, 0.5)) == pytest.approx(polygon_area(small), rel=0.02)


@given(seeds)
def test_scores_agree_with_medpy(seed):
    traced, true = blob(seed), blob(seed + 1)
    mask, true_mask = rasterise(traced, (64, 64)), rasterise(true, (64, 64))
    metric = ContourScores()
    metric.update(traced, true_mask, true, 0.5)
    scores = {name: value.item() for name, value in metric.compute().items()}
    assert scores["f_measure"] == pytest.approx(binary.dc(mask, true_mask))
    assert scores["precision"] == pytest.approx(binary.precision(mask, true_mask))
    assert scores["recall"] == pytest.approx(binary.recall(mask, true_mask))
    assert scores["apd"] == pytest.approx(binary.asd(mask, true_mask), abs=0.5)
    assert scores["apd_mm"] == pytest.approx(scores["apd"] / 2)
    first, second = np.stack([mask, mask, 0 * mask]) > 0, np.stack([true_mask] * 3)
    assert hausdorff(first, second, (8, 1.5, 1.2)) == pytest.approx(binary.hd(first, second, (8, 1.5, 1.2)))


def test_an_empty_answer_counts_against_the_score():
    true = blob(0)
    mask, metric = rasterise(true, (64, 64)), ContourScores()
    metric.update(true, mask, true, 1)
    metric.update(NO_CONTOUR, mask, true, 1)
    assert metric.compute()["f_measure"] == 0.5
    assert metric.compute()["apd"] > 10
    assert dice(mask & False, mask) == 0
    assert hausdorff(mask & False, mask, (1, 1)) == pytest.approx(64 * 2**0.5)
