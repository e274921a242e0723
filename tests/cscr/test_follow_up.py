import re
import shutil

import cv2
import numpy as np
import pytest
from support.cohorts import edit_row, read_rows, row_of, save_in_spreadsheet, write_b_scan
from support.pages import HOSTILE, text_of
from support.visits import STAR, pictured, with_scans, write_visit

from edgewalk.cscr.course_pages import matching_scans
from edgewalk.cscr.doubt import NOT_OCT
from edgewalk.cscr.views import scan_views
from edgewalk.datamodules.simulation.domes import Dome, radial_lines, raster_lines
from edgewalk.evaluation.dome_scans import dome_examination

SIX = STAR[::2]
DRY = {"status": "none", "left": None, "right": None, "outlines": []}
COURSE = {"m0": [Dome()], "m1": [Dome(radius=0.6)], "m3": [], "m12": [Dome(radius=0.9)]}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    for visit, domes in COURSE.items():
        write_visit(out, f"P1/{visit}", pictured(domes, SIX), eye="right")
    write_visit(out, "P2/m0", dome_examination([], SIX))
    write_visit(out, "P2/january", dome_examination([Dome()], SIX))
    return out


@pytest.fixture
def out(written, tmp_path):
    return shutil.copytree(written, tmp_path / "out")


@pytest.fixture
def follow(cli, tmp_path):
    def run(*folders):
        ran = cli("follow-up", *folders, "-o", tmp_path / "page.html", "--overwrite")
        if ran.code == 0:
            ran.rows, ran.text = read_rows(tmp_path / "page.csv"), text_of(tmp_path / "page.html")
        return ran

    return run


def cells(rows, column):
    return [row[column] for row in rows]


def test_any_number_of_visits(out, follow):
    ran = follow(*(out / f"P1_{visit}" for visit in COURSE))
    assert cells(ran.rows, "state") == ["fluid", "fluid", "resolved", "recurred"]
    assert cells(ran.rows, "scans_with_fluid") == ["6", "6", "0", "6"] and cells(ran.rows, "days") == [
        "0",
        "30",
        "91",
        "365",
    ]
    assert list(map(float, cells(ran.rows, "volume_change_percent")[1:])) == pytest.approx([-75, -100, -43.75], abs=0.5)
    assert "Recurred. Fluid in 6 of 6 scans" in ran.text and "Check" not in ran.text
    assert "Resolved: no fluid in any of the 6 scans" in follow(out / "P1_m0", out / "P1_m3").text
    assert cells(follow(out / "P1_m3").rows, "state") == ["no fluid"]


def test_a_lesion_gone_from_most_scans_has_shrunk(tmp_path, follow):
    before = write_visit(tmp_path / "out", "before", dome_examination([Dome()], STAR))
    left_over = with_scans(dome_examination([Dome(radius=1.25)], STAR), lambda _, at: DRY if at > 1 else {})
    ran = follow(before, write_visit(tmp_path / "out", "after", left_over))
    assert "Fluid in 2 of 12 scans at the last visit, and in 12 of 12 at the first" in ran.text
    assert float(ran.rows[1]["mean_diameter_all_scans_change_percent"]) == pytest.approx(-82.6, abs=0.2)
    assert ran.rows[1]["volume_mm3"] == "" and "Too few scans" in ran.rows[1]["remarks"]


def test_a_lesion_that_runs_off_the_scans_is_not_said_to_have_shrunk(out, follow):
    ran = follow(out / "P1_m0", write_visit(out, "P1/m6", dome_examination([Dome(1.8, 0, 1.6)], SIX)))
    changes = {column for column, cell in ran.rows[1].items() if column.endswith("_percent") and cell}
    assert changes == {"max_height_change_percent"} and "Greatest diameter (µm) 2398 ≥ " in ran.text


def test_dry_scans_beside_unread_ones_are_not_resolved_until_those_are_rejected(out, follow):
    blank = with_scans(dome_examination([], SIX), lambda _, at: {"flags": [NOT_OCT.flag()]} if at else {})
    visits = out / "P1_m0", write_visit(out, "P1/m6", blank)
    row = follow(*visits).rows[1]
    assert (row["state"], row["max_diameter_um"], row["volume_mm3"]) == ("no fluid seen", "", "")
    for scan in "12345":
        edit_row(out / "measurements.csv", {"examination": "P1_m6", "scan": scan}, verdict="rejected")
    row = follow(*visits).rows[1]
    assert (row["state"], row["scans"]) == ("resolved", "1") and "leave out 5" in row["remarks"]


@pytest.mark.parametrize(("size", "axis"), [((750, 450), "height"), ((1000, 300), "width")])
def test_unlike_scales_are_refused_on_both_axes(size, axis, tmp_path, cli, follow):
    picture = cv2.imread(str(write_b_scan(tmp_path / "lab/P1/m0/1.png", (230.0, 520.0))))
    (tmp_path / "lab/P1/m3").mkdir()
    cv2.imwrite(str(tmp_path / "lab/P1/m3/1.png"), cv2.resize(picture, size))
    cli("measure", tmp_path / "lab", "-o", out := tmp_path / "out")
    assert f"differ in {axis}" in follow(out / "m0", out / "m3").err
    row = follow(out).rows[1]
    assert row["max_height_px"] and row["max_height_change_percent"] == "" and f"differ in {axis}" in row["remarks"]


def test_named_visits_are_checked(out, follow):
    write_visit(out, "P1/OS/m6", dome_examination([], SIX))
    assert "different eyes" in follow(out / "P1_m0", out / "P1_m1", out / "P1_OS_m6").err
    assert "named twice" in follow(out / "P1_m0", out / "P1_m0/../P1_m0").err
    assert "named alone" in follow(out, out / "P1_m0").err
    for visits, warning in {
        ("P1_m1", "P2_m0"): "one patient: their names give P1 and P2",
        ("P1_m12", "P1_m3"): "Check the order",
    }.items():
        ran = follow(*(out / visit for visit in visits))
        assert warning in ran.out and warning in ran.text and cells(ran.rows, "examination") == list(visits)


def test_a_whole_cohort_has_a_row_for_each_eye_and_visit(out, follow, cli, tmp_path):
    cli("revise", out / "P1_m1", "--reject")
    ran = follow(out)
    assert [[row[column] for column in ("patient", "eye", "visit", "visit_name", "state")] for row in ran.rows] == [
        ["P1", "right", "1", "m0", "fluid"],
        ["P1", "right", "2", "m1", "rejected"],
        ["P1", "right", "3", "m3", "resolved"],
        ["P1", "right", "4", "m12", "recurred"],
        ["P2", "", "1", "m0", "no fluid"],
        ["P2", "", "", "january", "fluid"],
    ]
    assert ran.rows[1]["volume_mm3"] == "" and 'P2_january: "january" does not say when' in ran.out
    links = re.findall(r'href="(.*?)"', (tmp_path / "page.html").read_text())
    assert len(links) == 6 and all((tmp_path / link).exists() for link in links)


def test_columns_typed_in_a_spreadsheet_place_a_visit_and_stay_text(out, follow, tmp_path):
    for name, visit in (("P2_january", "1"), ("P2_m0", "2")):
        edit_row(out / "examinations.csv", {"examination": name}, Patient=f"={HOSTILE}", Visit=visit, Eye="OS")
    save_in_spreadsheet(out / "examinations.csv")
    ran = follow(out)
    assert [(row["examination"], row["eye"], row["state"]) for row in ran.rows[:2]] == [
        ("P2_january", "left", "fluid"),
        ("P2_m0", "left", "resolved"),
    ]
    assert ran.rows[0]["patient"].startswith("'=") and HOSTILE in ran.text


def test_a_damaged_result_and_a_bad_edit_spoil_only_their_own_rows(out, follow, tmp_path):
    (out / "P1_m1/result.json").write_text('{"format_version": 2}')
    edit_row(out / "measurements.csv", {"examination": "P1_m3", "scan": "0"}, left_x="2OO")
    assert follow(out).code == 0
    rows = [row_of(tmp_path / "page.csv", examination=f"P1_{visit}") for visit in COURSE]
    assert cells(rows, "state") == ["fluid", "not measured", "not measured", "fluid"]
    assert "damaged" in rows[1]["remarks"] and "2OO" in rows[2]["remarks"]


def test_a_cohort_of_one_eye_gets_the_page_with_its_scans(out, follow):
    for folder in out.glob("P2_*"):
        shutil.rmtree(folder)
    assert "Follow-up: P1_m0 to P1_m12" in follow(out).text


def test_no_other_work_is_overwritten(out, follow, cli, tmp_path):
    for name in ("index.html", "measurements.html", "examinations.csv", "P1_m0/report.html"):
        assert "results' own files" in cli("follow-up", out, "-o", out / name, "--overwrite").err
    follow(out)
    (tmp_path / "page.html").unlink()
    assert "page.csv: exists" in cli("follow-up", out, "-o", tmp_path / "page.html").err
    edit_row(tmp_path / "page.csv", {"examination": "P1_m0"}, treatment="PDT")
    assert "did not write" in follow(out).err and "PDT" in (tmp_path / "page.csv").read_text()


def test_scans_are_matched_by_angle_or_offset():
    stars = [dome_examination([], radial_lines(angles)) for angles in ([0, 45, 90, 135], [90, 179.5, 30])]
    assert matching_scans(stars) == [
        ("0°", [0, 1]),
        ("30°", [None, 2]),
        ("45°", [1, None]),
        ("90°", [2, 0]),
        ("135°", [3, None]),
    ]
    rasters = [dome_examination([], raster_lines(np.linspace(*ends))) for ends in ((-1, 1, 3), (1, -1, 5))]
    assert [row.numbers for row in matching_scans(rasters)] == [[0, 4], [None, 3], [1, 2], [None, 1], [2, 0]]


def test_b_scans_of_unlike_pixels_are_drawn_to_one_scale():
    usual = pictured([], SIX[:1])
    other = with_scans(pictured([], SIX[:1], width=200), lambda *_: {"pixel_um": [15, 2]})  # 3 by 1 mm, and not 6 by 2
    (first,), (second,) = (views.values() for views in scan_views([usual, other]))
    assert (second.width, second.aspect) == (0.5, pytest.approx(first.aspect))
    assert (first.across.text, first.down.text) == (second.across.text, second.down.text) == ("500 µm", "200 µm")
    assert (second.across.share, second.down.share) == pytest.approx((500 / 3000, 200 / 1000))
