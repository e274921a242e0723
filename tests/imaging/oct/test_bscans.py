import numpy as np
import pytest
from support.oct_writers import fundus

from edgewalk.errors import InputError
from edgewalk.imaging.oct.bscans import BACKGROUND, BRIGHTEST_LAYER, Box, BScan, prepare_bscan, standard_contrast


def layers(width=750):
    """Make a speckled scan of 300 rows: vitreous, retina, a bright epithelium, and choroid."""
    shades = np.repeat([30, 110, 210, 70], [120, 70, 30, 80])
    return (shades[:, None] + np.random.default_rng(0).normal(0, 6, (300, width))).astype(np.float32)


@pytest.mark.parametrize("kind", [list, tuple, Box._make])
def test_points_go_between_a_scan_and_its_picture(kind):
    scan = BScan(np.zeros((100, 750), np.uint8), kind([10, 20, 385, 220]))
    assert (scan.box.width, scan.box.height) == (375, 200)
    scan_corners = np.array([[-0.5, -0.5], [749.5, 99.5]])
    box_corners = np.array([[9.5, 19.5], [384.5, 219.5]])
    assert scan.to_picture(scan_corners) == pytest.approx(box_corners)
    assert scan.from_picture(box_corners) == pytest.approx(scan_corners)


def test_the_scan_and_the_fundus_picture_are_found_on_a_page():
    page = np.pad(np.hstack([fundus(300), layers()]), ((40, 90), (50, 30)), constant_values=255)
    scan = prepare_bscan(page)
    assert scan.box == Box(left=350, top=40, right=1100, bottom=340)
    assert scan.fundus_box == Box(left=50, top=40, right=350, bottom=340)
    assert scan.image.shape == (300, 750)


def test_a_wide_picture_is_kept_whole_though_searched_at_a_reduced_size():
    scan = prepare_bscan(layers(width=2251))
    assert scan.box == Box(left=0, top=0, right=2251, bottom=300)
    assert scan.fundus_box is None
    assert scan.image.shape == (100, 750)


def test_a_thin_strip_is_refused():
    with pytest.raises(InputError, match="12 times as tall"):
        prepare_bscan(layers(width=20))


@pytest.mark.parametrize("picture", [layers(), layers() / 2 + 90, 255 - layers()], ids=["plain", "pale", "inverted"])
def test_the_layers_come_out_at_the_standard_grey_levels(picture):
    image = standard_contrast(picture)
    assert image[:110].mean() == pytest.approx(BACKGROUND, abs=3)
    assert image[195:215].mean() == pytest.approx(BRIGHTEST_LAYER, abs=3)
