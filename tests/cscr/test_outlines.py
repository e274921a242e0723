"""A scan's area and height, and what corrections do to them."""

import shutil

import cv2
import numpy as np
import pytest
import shapely
from support import STORED, result_of
from support.cohorts import edit_row, read_rows, row_of
from support.pages import text_of
from support.visits import STAR, pictured, with_scans, write_visit

from edgewalk.cscr.corrections import SetTips, status_of
from edgewalk.cscr.outlines import deepest_line
from edgewalk.cscr.report import overlay
from edgewalk.datamodules.simulation.domes import Dome
from edgewalk.imaging import drawing


def block(left, right, top, bottom=300):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


# The tips span the first two pockets.
POCKETS = [block(100, 200, 260), block(250, 400, 280), block(600, 650, 290)]
BLOCKS = {"status": "lesion", "left": [100, 300], "right": [400, 300], "outlines": POCKETS}


@pytest.fixture(scope="module")
def blocks():
    return with_scans(pictured([], STAR[:2]), lambda _, number: {} if number else BLOCKS)


def with_tips(examination, left, right, scan=0):
    left, right = ([x, 300] if x else None for x in (left, right))
    return examination.corrected([SetTips(scan=scan, status=status_of(left, right), left=left, right=right)]).scans[
        scan
    ]


def test_the_area_is_of_all_pockets_and_the_height_of_the_deepest(blocks):
    scan = with_scans(blocks, lambda *_: {"height_line": [[300, 100], [300, 400]]}).scans[0]
    assert (scan.area_px, scan.area_mm2, scan.height_px, scan.height_um) == (7500, 0.24, 40, 160)
    assert scan.height_line == [[150, 260], [150, 300]]


def test_no_mm_without_a_pixel_size(blocks):
    unscaled = with_scans(blocks, lambda *_: {"pixel_um": None})
    assert (unscaled.scans[0].area_px, unscaled.scans[0].area_mm2) == (7500, None)
    assert [key for key, value in unscaled.summary.items() if value is not None and not key.endswith("_px")] == []


def test_the_height_lies_wholly_in_fluid_that_bends_round_a_detachment():
    bent = [[0, 0], [60, 0], [60, 10], [5, 10], [5, 12], [4, 12], [4, 30], [60, 30], [60, 45], [0, 45]]
    hooked = [[x + 0.25, y] for x, y in bent]
    assert shapely.Polygon(hooked).covers(shapely.LineString(deepest_line([hooked])))
    over_a_bump = [[0, 50], [50, 10], [100, 50], [70, 50], [50, 20], [30, 50]]
    (x, roof), (_, floor) = deepest_line([over_a_bump])
    assert (x in (30, 70), roof, floor) == (True, 26, 50)


@pytest.mark.parametrize(
    ("left", "right", "area", "height"),
    [
        (150, 400, 5500, 40),  # cut at the tip
        (250, 400, 3500, 20),  # a pocket is let go
        (90, 400, 7500, 40),  # a nudge outwards
        (100, 650, 7500, 40),  # the further pocket is joined
        (100, 625, 7250, 40),
        (600, 650, 500, 10),  # the lesion was false, and the further pocket is the one
        (40, 400, None, 40),  # fluid that has no outline
        (None, 400, None, 40),
        (450, 550, None, None),  # the further pocket says nothing of this lesion
        (None, None, None, None),
    ],
)
def test_corrected_tips(blocks, left, right, area, height):
    scan = with_tips(blocks, left, right)
    assert (scan.area_px, scan.height_px) == (area, height)
    assert any("outline does not reach" in flag.message for flag in scan.flags) == (area is None and bool(right))
    assert bool(scan.outlines) == bool(right)


def test_tips_added_to_a_dry_scan_give_a_diameter_alone(blocks):
    scan = with_tips(blocks, 200, 300, scan=1)
    assert (scan.diameter_px, scan.area_px, scan.height_px, scan.outlines) == (100, None, None, [])


def test_the_overlay_draws_every_pocket_in_the_files_pixels(blocks):
    half_size = cv2.imencode(".jpg", np.zeros((250, 375), np.uint8))[1].tobytes()
    picture = overlay(with_scans(blocks, lambda *_: {"jpeg": half_size}).scans[0])
    for x, y in [(60, 130), (160, 140), (312, 145)]:
        assert picture[y - 1 : y + 1, x].max(axis=0) == pytest.approx(drawing.THIRD, abs=70)


def test_the_table_the_report_and_the_volume_follow_an_edit_and_its_undoing(tmp_path, cli):
    folder = write_visit(tmp_path, "eye", pictured([Dome()]))
    table, first = tmp_path / "measurements.csv", {"scan": "0"}
    before, whole = row_of(table, **first), row_of(tmp_path / "examinations.csv")
    assert float(before["area_mm2"]) == pytest.approx(2 / 3 * 2.4 * 0.25, rel=0.01)
    assert float(whole["volume_mm3"]) == pytest.approx(np.pi * 1.2**2 * 0.25 / 2, rel=0.01)
    assert "Volume 0.565 mm³ Area from the front 4.5" in text_of(folder / "report.html")
    assert (folder / "report.html").read_text().count('class="fluid pocket"') == 12
    assert "0.565" in text_of(tmp_path / "index.html")

    edit_row(table, first, left_x="374.5")
    assert cli("revise", tmp_path).code == 0
    assert float(row_of(table, **first)["area_px"]) == pytest.approx(float(before["area_px"]) / 2, rel=0.01)
    assert result_of(folder)["summary"]["volume_mm3"] == pytest.approx(0.565 * 23 / 24, rel=0.01)
    assert min(x for x, _ in result_of(folder)["scans"][0]["outlines"][0]) == 374.5

    edit_row(table, first, status="none")
    cli("revise", tmp_path)
    assert [row_of(table, **first)[column] for column in ("area_px", "area_mm2", "height_px")] == [""] * 3
    assert "some show fluid and others none" in row_of(tmp_path / "examinations.csv")["volume_note"]
    cli("revise", folder, "--reset")
    assert row_of(table, **first)["area_px"] == before["area_px"]


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_results_without_outlines_leave_the_new_columns_empty_and_a_users_area_stays(version, tmp_path, cli):
    out = shutil.copytree(STORED / version / "results/cscr", tmp_path / "out")
    edit_row(out / "measurements.csv", {"examination": "january", "scan": "0"}, Area_px="77")
    assert cli("revise", out).code == 0
    rows = read_rows(out / "measurements.csv")
    assert {row["area_px"] + row["area_mm2"] for row in rows} == {""}
    assert "77" in [row["Area_px"] for row in rows] and any(row["remark"] for row in rows)
    assert {row["volume_mm3"] + row["front_area_mm2"] for row in read_rows(out / "examinations.csv")} == {""}
