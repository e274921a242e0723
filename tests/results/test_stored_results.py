"""Version-1 results open with their edits whole."""

import csv
import shutil

import nibabel
import numpy as np
import pytest
from support import STORED, result_of
from support.cohorts import killed, painting, read_rows, write_rows


@pytest.fixture
def results(tmp_path):
    return shutil.copytree(STORED / "v1/results", tmp_path / "results")


def mask_in(folder):
    return np.asarray(nibabel.load(folder / "mask.nii.gz").dataobj)


def test_revise_keeps_a_studys_figures_mask_and_notes(results, cli):
    folder, original = results / "lv/heart", STORED / "v1/results/lv/heart"
    assert cli("revise", folder).code == 0
    before, after = result_of(original), result_of(folder)
    assert before.keys() - after.keys() == {"scan_flags", "scan_confidence", "choices", "grid"}  # never documented
    for key in ("edv_ml", "esv_ml", "ef_percent", "mass_g", "volume_curve_ml", "es_phase", "confidence", "model"):
        assert after[key] == before[key]
    assert (after["ef_percent"], after["edited"]) == (pytest.approx(29.9, abs=0.05), True)
    assert [flag["code"] for flag in after["flags"]] == ["unusual_spacing", "few_phases"]
    assert (mask_in(folder) == mask_in(original)).all()
    assert "Slice 3 (edited)" in (folder / "report.html").read_text()
    assert (folder / "notes.txt").read_text() == "Slice 3 was redrawn at ED.\n"


def test_a_study_takes_further_choices(results, cli):
    curve = result_of(results / "lv/heart")["volume_curve_ml"]
    assert cli("revise", results / "lv/heart", "--es", 2).code == 0
    assert result_of(results / "lv/heart")["esv_ml"] == curve[2]


def test_revise_keeps_tips_and_remarks_and_takes_the_waiting_edit(results, cli):
    assert cli("revise", results / "cscr").code == 0
    rows = csv.DictReader((results / "cscr/measurements.csv").read_text().splitlines())
    found = {
        (row["examination"], row["file"]): (row["status"], row["diameter_um"], row["edited"], row["remark"])
        for row in rows
    }
    assert found == {
        ("april", "scan1.jpg"): ("lesion", "1600.0", "True", "not yet revised"),
        ("april", "scan2.jpg"): ("lesion", "1620.0", "False", ""),
        ("april", "scan3.jpg"): ("none", "", "True", "an artefact"),
        ("january", "scan1.jpg"): ("lesion", "3200.0", "True", "checked twice"),
        ("january", "scan2.jpg"): ("lesion", "2636.0", "False", ""),
        ("january", "scan3.jpg"): ("lesion", "3204.8", "False", ""),
    }


def test_follow_up(results, cli):
    cli("revise", results / "cscr")
    assert cli("follow-up", results / "cscr/january", results / "cscr/april", "-o", results / "page.html").code == 0
    page = (results / "page.html").read_text()
    assert ">3205<" in page and ">1620<" in page and ">-1585<" in page  # the greatest diameters, and the change


def test_a_version_1_edit_can_be_undone(results, cli):
    cli("revise", results / "cscr/january", "--reset")
    assert result_of(results / "cscr/january")["summary"]["max_diameter_um"] == pytest.approx(3242, abs=1)
    cli("revise", results / "lv/heart", "--reset")
    assert result_of(results / "lv/heart")["es_phase"] == 2


def test_a_mask_edit_that_version_1_had_not_seen_is_taken(results, cli):
    with painting(results / "lv/heart") as mask:
        mask[:, :, 4] = 0
    assert cli("revise", results / "lv").code == 0
    assert "mask edited in slice 4" in cli("revise", results / "lv/heart", "--history").out
    assert (mask_in(results / "lv/heart") == mask).all()


def test_a_version_1_study_gets_its_hearts_surroundings_as_its_image(results, cli):
    cli("revise", results / "lv/heart")
    image, scan = (
        nibabel.load(path).get_fdata() for path in (results / "lv/heart/image.nii.gz", STORED / "v1/scans/heart.nii.gz")
    )
    heart = mask_in(results / "lv/heart") > 0
    assert np.corrcoef(image[heart], scan[heart])[0, 1] > 0.95


def test_a_version_1_summary_keeps_its_failures_and_the_users_columns(results, cli):
    table = results / "lv/summary.csv"
    failure = {"study": "scans/cut.nii", "status": "error", "flags": "is cut short", "format_version": "1"}
    write_rows(table, [read_rows(table)[0] | {"source": "Clinic A"}, failure | {"source": "Clinic B"}])
    for _ in range(2):
        cli("revise", results / "lv/heart", "--accept")
        rows = [
            (row["study"], row["status"], row["source"]) for row in read_rows(table)
        ]  # the later `source` is theirs
        assert rows == [("scans/cut.nii", "error", "Clinic B"), ("heart", "ok", "Clinic A")]


@pytest.mark.parametrize("moves", range(0, 12, 2))
def test_a_kill_while_they_are_first_revised_loses_nothing(moves, results, cli):
    for out in (results / "lv", results / "cscr"):
        with killed(out, moves):
            cli("revise", out)
    test_revise_keeps_a_studys_figures_mask_and_notes(results, cli)
    test_revise_keeps_tips_and_remarks_and_takes_the_waiting_edit(results, cli)
