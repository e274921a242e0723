"""Version-2 results open with their records whole."""

import shutil

import pytest
from support import STORED, result_of
from support.cohorts import read_mask, read_rows

from edgewalk.lv.model import LVModel

ORIGINALS = STORED / "v2/results"


@pytest.fixture
def results(tmp_path):
    return shutil.copytree(ORIGINALS, tmp_path / "results")


def test_a_study_is_derived_again_as_it_was(results, cli):
    folder = results / "lv/heart"
    (folder / "mask.nii.gz").unlink()
    assert cli("revise", results / "lv").code == 0
    before, after = result_of(ORIGINALS / "lv/heart"), result_of(folder)
    for key in ("edv_ml", "esv_ml", "ef_percent", "mass_g", "volume_curve_ml", "confidence", "flags", "revision"):
        assert after[key] == before[key]
    assert (read_mask(folder) == read_mask(ORIGINALS / "lv/heart")).all()
    columns = ("study", "status", "verdict", "verdict_note", "group")
    assert [[row[column] for column in columns] for row in read_rows(results / "lv/summary.csv")] == [
        ["cut", "error", "", "", ""],
        ["heart", "ok", "accepted", "base checked", "control"],
    ]
    assert "5. rejected (undone) [2027-01-04T21:34:08+00:00, A. Reader]" in cli("revise", folder, "--history").out
    assert "ESV 78.6 ml" in cli("revise", folder, "--reset").out


def test_an_examination_keeps_its_corrections_and_takes_the_waiting_edit(results, cli):
    assert cli("revise", results / "cscr").code == 0
    columns = ("status", "left_x", "right_x", "verdict_note", "remark")
    assert [[row[column] for column in columns] for row in read_rows(results / "cscr/measurements.csv")] == [
        ["lesion", "180.0", "594.9", "", "checked twice"],
        ["lesion", "219.8", "560.0", "", ""],
        ["none", "", "", "an artefact", ""],
    ]
    assert "diameter 2636 to 3242 um" in cli("revise", results / "cscr/january", "--reset").out


def test_both_ventricles_the_range_and_a_pin_are_derived_again_as_they_were(tmp_path, cli):
    original = STORED / "v2/biventricular/results"
    folder = shutil.copytree(original, tmp_path / "results") / "heart"
    (folder / "mask.nii.gz").unlink()
    assert cli("revise", folder).code == 0
    before, after = result_of(original / "heart"), result_of(folder)
    for key in (
        "ef_percent",
        "ef_low_percent",
        "ef_high_percent",
        "rv_ef_percent",
        "bsa_m2",
        "convention",
        "confidence",
    ):
        assert after[key] == before[key] and before[key]
    assert (read_mask(folder) == read_mask(original / "heart")).all()
    assert cli("revise", folder, "--reset").code == 0 and result_of(folder)["edv_ml"] == 104.208 != before["edv_ml"]


def test_a_model_with_every_part_opens():
    model = LVModel.load(STORED / "v2/biventricular/model").drawing_in("mnms")
    assert model.right_tracer and model.pin_tracer and model.settings.locator.far_phase
    assert model.settings.calibration.outline_scale(model.convention) == 0.6
