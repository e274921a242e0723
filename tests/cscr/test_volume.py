"""The area from the front and the volume, on simulated fluid of known size."""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from support.visits import STAR, with_scans

import edgewalk
from edgewalk.cscr import extent
from edgewalk.cscr.corrections import SetTips
from edgewalk.cscr.doubt import NOT_OCT
from edgewalk.cscr.measurement import _spread_evenly
from edgewalk.cscr.views import front_views
from edgewalk.datamodules.simulation.domes import PIXEL_UM, Dome, radial_lines, raster_lines, true_size
from edgewalk.datamodules.simulation.files import write_dome_scans
from edgewalk.evaluation.dome_scans import dome_examination
from edgewalk.results.record import Verdict

RASTER = raster_lines(np.linspace(-3, 3, 25))
TURN = np.array([[0.8, -0.6], [0.6, 0.8]])
PATTERNS = {
    "star": STAR,
    "uneven star": radial_lines([3, 12, 31, 44, 66, 75, 92, 101, 124, 133, 151, 170]),
    "raster": RASTER,
    "uneven raster": raster_lines(np.linspace(-3, 3, 25) + 0.09 * np.sin(np.arange(25) * 2.0)),
    "turned raster, scanned to and fro": np.array([line[:: (-1) ** at] for at, line in enumerate(RASTER[::-1] @ TURN)]),
}
LESIONS = {
    "centred": [Dome()],
    "oval, with a flat rim": [Dome(0.2, -0.3, 1.3, stretch=1.8, turn=0.7, lobes=(0.05, 0.03), profile=2)],
    "touching the centre": [Dome(0.7, 0.7, 1.0, profile=0.5)],
    "missed by most scans": [Dome(-1.3, 0.9, 0.85)],
    "across the first line": [Dome(1.5, 0.0, 0.9)],
    "three pockets": [Dome(0.2, 0.1, 0.9), Dome(-1.7, 0.2, 0.7, 0.1), Dome(0.9, -1.6, 0.7, 0.15)],
    "merged pockets": [Dome(-0.6, 0, 0.9), Dome(0.8, 0.3, 0.8, 0.15)],
}


def size_of(examination):
    return examination.summary["front_area_mm2"], examination.summary["volume_mm3"]


def assert_simple(examination):
    shapes = [shapely.Polygon(shape) for shape in examination.extent.shapes]
    assert all(shape.is_valid for shape in shapes)
    assert not any(one.intersects(other) for at, one in enumerate(shapes) for other in shapes[:at])
    return shapes


def test_the_true_size_is_that_of_the_formula():
    assert true_size([Dome(0.3, 0.1, 1.1, 0.2, stretch=1.5)]) == pytest.approx(np.pi * 1.21 * np.array([1, 0.1]), 0.002)


@pytest.mark.parametrize("lesion", LESIONS)
def test_within_five_percent(lesion):
    size = true_size(LESIONS[lesion])
    for pattern, lines in PATTERNS.items():
        examination = dome_examination(LESIONS[lesion], lines)
        assert size_of(examination) == pytest.approx(size, rel=0.05), pattern
        assert sum(shape.area for shape in assert_simple(examination)) == pytest.approx(size[0], rel=0.08), pattern


def test_the_shipped_model_is_within_five_percent_on_painted_scans(tmp_path):
    lesion = [Dome(0.2, -0.1, 1.3, stretch=1.3, profile=0.8)]
    folder = write_dome_scans(tmp_path / "eye", lesion, STAR[::2], seed=3)
    (examination,) = edgewalk.measure(folder, pixel_size=PIXEL_UM, radial=True)
    assert size_of(examination) == pytest.approx(true_size(lesion), rel=0.05)


def test_pictures_with_margins_under_the_radial_option_and_a_cubes_narrow_scans():
    def on_a_page(scan, _):
        outlines = [[[x + 200, y] for x, y in outline] for outline in scan.outlines]
        tips = {side: [tip[0] + 200, tip[1]] for side in ("left", "right") if (tip := getattr(scan, side))}
        return {"outlines": outlines, **tips, "size": [1000, 500], "box": [200, 0, 950, 500], "jpeg": b"."}

    lesion = LESIONS["touching the centre"]
    pages = with_scans(dome_examination(lesion, STAR), on_a_page)
    _spread_evenly(pages.answer.scans)
    assert size_of(with_scans(pages, lambda *_: {})) == pytest.approx(true_size(lesion), rel=0.02)
    assert size_of(dome_examination(lesion, RASTER, width=200)) == pytest.approx(true_size(lesion), rel=0.02)


def test_a_devices_line_spans_its_whole_picture_though_a_dark_side_was_trimmed():
    trimmed = with_scans(dome_examination([Dome()], RASTER), lambda *_: {"box": [100, 0, 750, 500]})
    assert size_of(trimmed) == pytest.approx(true_size([Dome()]), rel=0.02)


@pytest.mark.parametrize("lines", [STAR, RASTER], ids=["star", "raster"])
def test_a_scan_that_is_repeated_rejected_or_blank_is_not_counted_twice_or_as_dry(lines):
    size = pytest.approx(true_size([Dome()]), rel=0.02)
    assert size_of(dome_examination([Dome()], np.r_[lines, lines[10:]])) == size
    dry = {"status": "none", "left": None, "right": None, "outlines": []}
    whole = dome_examination([Dome()], lines)
    assert size_of(with_scans(whole, lambda _, at: dry | {"flags": [NOT_OCT.flag()]} if at == 11 else {})) == size
    wrong = with_scans(whole, lambda _, at: dry if at == 11 else {})
    assert size_of(wrong) != size and size_of(wrong.corrected([Verdict(verdict="rejected", scan=11)])) == size


@pytest.mark.parametrize(
    ("domes", "lines", "cause"),
    [
        ([Dome(2.4, 0)], STAR, extent.RUNS_OFF),
        ([Dome(-0.5), Dome(2.8, 0, 0.5)], RASTER, extent.RUNS_OFF),
        ([Dome()], raster_lines(np.linspace(-0.5, 0.5, 5)), extent.RUNS_OFF),
        ([Dome()], radial_lines([0, 90]), extent.TOO_FEW),
        ([Dome(2, 0, 0.4)], STAR, extent.TOO_FEW),
        ([Dome(0, 0.1, 0.2)], RASTER, extent.TOO_FEW),
        ([Dome()], np.r_[RASTER, STAR[6:7]], extent.NO_PATTERN),
    ],
)
def test_what_cannot_be_known_is_withheld(domes, lines, cause):
    examination = dome_examination(domes, lines)
    assert (
        size_of(examination) == (None, None) and examination.extent.note == examination.withheld["volume_mm3"] == cause
    )


def test_few_scans_are_called_rough_and_enough_are_not():
    assert dome_examination([Dome()], radial_lines([0, 45, 90, 135])).extent.note == extent.COARSE
    assert dome_examination([Dome(0, 0.1, 0.5)], RASTER).extent.note == extent.COARSE
    assert [dome_examination([Dome()], lines).extent.note for lines in (STAR, STAR[::2], RASTER)] == [""] * 3


def test_a_dry_eye_has_no_volume_and_scans_without_lines_an_unknown_one():
    assert size_of(dome_examination([], STAR)) == (0, 0)
    assert size_of(with_scans(dome_examination([Dome()], STAR), lambda *_: {"line": None})) == (None, None)


def test_tips_added_to_a_missed_scan_give_the_area_from_the_front_but_no_volume():
    whole = dome_examination([Dome()], STAR)
    missed = with_scans(
        whole, lambda _, at: {} if at else {"status": "none", "left": None, "right": None, "outlines": []}
    )
    added = missed.corrected([SetTips(scan=0, status="lesion", left=whole.scans[0].left, right=whole.scans[0].right)])
    assert missed.extent.note == extent.DISAGREE and "not wholly outlined in scan 0" in added.extent.note
    assert size_of(added) == (pytest.approx(size_of(whole)[0]), None)


def test_an_off_centre_lesion_that_some_scans_miss_is_drawn_as_it_is():
    (shape,) = assert_simple(examination := dome_examination(LESIONS["missed by most scans"], STAR))
    true = shapely.Point(examination.pattern.centre + np.array([-1.3, 0.9])).buffer(0.85)
    assert (shape & true).area / (shape | true).area > 0.9  # five scans cross it


def test_scans_that_contradict_each_other_give_no_bow_tie():
    dry = {"status": "none", "left": None, "right": None, "outlines": []}
    (shape,) = assert_simple(with_scans(dome_examination([Dome()], STAR), lambda _, at: dry if at > 2 else {}))
    assert shape.area == pytest.approx(shape.convex_hull.area)


SPANS = st.lists(st.integers(0, 749), max_size=6, unique=True).map(sorted)


@settings(max_examples=8)
@given(st.lists(SPANS, min_size=12, max_size=12), st.sampled_from([STAR, RASTER[::2][:12], PATTERNS["uneven star"]]))
def test_any_pockets_give_simple_shapes(ends, lines):
    def pockets(_, at):
        outlines = [[[a, 300], [a, 280], [b, 300]] for a, b in zip(ends[at][::2], ends[at][1::2], strict=False)]
        return (
            {"status": "lesion", "left": outlines[0][0], "right": outlines[0][2], "outlines": outlines}
            if outlines
            else {}
        )

    examination = with_scans(dome_examination([], lines), pockets)
    assert bool(assert_simple(examination)) == bool(examination.counts["lesion"])
    assert all(figure is None or figure >= 0 for figure in size_of(examination))


def test_visits_are_drawn_to_one_scale_whatever_their_fields():
    wide = dome_examination([Dome()], STAR)
    # The same scans, said to have pixels of half the size, and with a fundus picture.
    narrow = with_scans(wide, lambda *_: {"pixel_um": [4, 4]}, fundus_size=[300, 300])
    views = front_views([wide, narrow])
    widths = [np.ptp(view.shapes[0][:, 0]) for view in views]
    assert widths[0] == pytest.approx(2 * widths[1], rel=0.01) and views[0].bar == views[1].bar
    assert (views[0].bar.text, views[0].bar.share * 400) == ("1 mm", pytest.approx(widths[0] / 2.4, rel=0.01))
