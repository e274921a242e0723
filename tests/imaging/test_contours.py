import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from edgewalk.imaging.contours import (
    NO_CONTOUR,
    blend,
    distance_to_contour,
    evenly_spaced,
    largest_contour,
    polygon_area,
    rasterise,
    rescale,
)

seeds = st.integers(0, 10**6)


def blob(seed, centre=(30, 34), radius=16):
    """Make a contour with three lobes, a little off the centre."""
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    radii = radius * (1 + 0.2 * np.sin(3 * angles + rng.uniform(0, 7)))
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    return centre + rng.uniform(-3, 3, 2) + radii[:, None] * directions


@given(seeds, st.integers(-20, 80))
def test_rasterising_agrees_with_shapely_also_past_the_border(seed, x):
    points = blob(seed, (x, 20))
    rows, columns = np.mgrid[:50, :64]
    assert (rasterise(points, (50, 64)) == shapely.contains_xy(shapely.Polygon(points), columns, rows)).all()


@given(seeds, st.integers(0, 60))
def test_a_mask_survives_its_contour(seed, x):
    mask = rasterise(blob(seed, (x, 30)), (64, 64))
    assert (rasterise(largest_contour(mask), mask.shape) == mask).all()


def test_only_the_largest_region_is_traced():
    mask = np.zeros((20, 30), bool)
    assert not len(largest_contour(mask))
    mask[1:3, 1:3] = True
    mask[8:14, 10:20] = True
    contour = largest_contour(mask)
    assert contour.min(axis=0).tolist() == [9.5, 7.5]
    assert contour.max(axis=0).tolist() == [19.5, 13.5]


@given(seeds)
def test_area_and_distance_agree_with_shapely(seed):
    contour = blob(seed)
    points = blob(seed + 1)
    assert polygon_area(contour) == pytest.approx(shapely.Polygon(contour).area)
    expected = shapely.distance(shapely.points(points), shapely.LinearRing(contour))
    assert distance_to_contour(points, contour) == pytest.approx(expected)


def test_points_are_spaced_evenly_round_a_rectangle():
    rectangle = np.array([[0, 0], [4, 0], [4, 2], [0, 2]])
    assert evenly_spaced(rectangle, 6).tolist() == [[0, 0], [2, 0], [4, 0], [4, 2], [2, 2], [0, 2]]


def test_rescaling_keeps_the_pictures_corner_in_place():
    assert rescale(np.array([[-0.5, -0.5], [0, 1]]), 2).tolist() == [[-0.5, -0.5], [0.5, 2.5]]


def test_blending_goes_half_way():
    small = blob(1, radius=10)
    large = blob(1, radius=20)
    assert polygon_area(blend(small, large, 0.5)) == pytest.approx(polygon_area(blob(1, radius=15)), rel=0.02)
    assert polygon_area(blend(large, NO_CONTOUR, 0.5)) == pytest.approx(polygon_area(small), rel=0.02)
    assert polygon_area(blend(NO_CONTOUR, large, 0.5)) == pytest.approx(polygon_area(small), rel=0.02)
