"""Figures indexed to body surface area, and cardiac output: from a header, from options and from the table."""

import shutil

import pytest
from support import STORED, result_of
from support.cohorts import edit_row, read_rows, row_of, save_in_spreadsheet, write_heart, write_rows
from support.drawn_studies import saved
from support.pages import text_of
from support.wall_phantoms import wall_phantom, wall_study

import edgewalk
from edgewalk.datamodules.simulation.files import dicom_images, phantom_cine, write_dicom
from edgewalk.flags import Flag
from edgewalk.imaging.mri.body import Reading
from edgewalk.lv.body import INDEXED, body_figures
from edgewalk.lv.corrections import LeaveOut
from edgewalk.lv.volumes import Figures

HEART = {"study": "heart"}


def header(**values):
    return {name: Reading(value, "header") for name, value in values.items()}


def body_in(folder):
    return [result_of(folder)[name] for name in ("height_cm", "weight_kg", "heart_rate_bpm")]


@pytest.fixture(scope="module")
def study():
    return wall_study(body=header(height_cm=180.0, weight_kg=80.0, heart_rate_bpm=60.0))  # 2 square metres


@pytest.fixture
def folder(study, tmp_path, cli):
    folder = saved(study, tmp_path / "out")
    cli("revise", folder)
    return folder


def test_a_worked_case_and_a_correction_to_it(study):
    for one in (study, study.corrected([LeaveOut(slice=1, phases=None)])):
        assert one.bsa_m2 == 2
        for name, plain in INDEXED.items():
            assert getattr(one, name) == pytest.approx(getattr(one, plain) / 2, abs=0.006)
        assert one.cardiac_output_l_min == pytest.approx(one.sv_ml * 0.06, abs=0.006)
        assert one.cardiac_index_l_min_m2 == pytest.approx(one.sv_ml * 0.03, abs=0.006)


def test_what_is_not_known_is_empty(study):
    no_height = wall_study(body=header(weight_kg=80, heart_rate_bpm=60))
    assert no_height.bsa_m2 is no_height.edv_index_ml_m2 is no_height.cardiac_index_l_min_m2 is None
    assert no_height.cardiac_output_l_min == study.cardiac_output_l_min
    assert no_height.body_causes == {"height_cm": "The height is not known. Give --height."}
    for limited in (
        wall_study(body=study.answer.body, flags=[Flag("odd", "Why.", 0.5, "beat")]),
        wall_study(wall_phantom()[:1], body=study.answer.body),
    ):
        assert limited.edv_index_ml_m2 is limited.rv_esv_index_ml_m2 is limited.cardiac_output_l_min is None
        assert limited.mass_index_g_m2 == study.mass_index_g_m2


@pytest.mark.parametrize(("height", "weight"), [(70, 175), (100, 70), (175, 10)])
def test_a_height_and_a_weight_that_do_not_go_together_index_nothing(height, weight, tmp_path):
    study = wall_study(body=header(height_cm=height, weight_kg=weight))
    assert study.height_cm is study.weight_kg is study.bsa_m2 is study.mass_index_g_m2 is None
    assert "cannot both be right" in text_of(saved(study, tmp_path) / "report.html")


@pytest.mark.parametrize(("curve", "output"), [([1, 0.5, 0.95], 3.75), ([1, 0.5, 0.7], None)])
def test_trigger_times_give_a_rate_only_if_the_ventricle_fills_again(curve, output):
    figures = body_figures(Figures(sv_ml=50, relative_curve=curve), {"heart_rate_bpm": Reading(75, "trigger times")})
    assert figures.cardiac_output_l_min == output and ("heart_rate_bpm" in figures.body_causes) == (output is None)


def test_every_file_has_them(study, folder):
    row = row_of(folder.parent / "summary.csv")
    for name in ("bsa_m2", *INDEXED, "cardiac_output_l_min", "cardiac_index_l_min_m2"):
        assert float(row[name]) == result_of(folder)[name] == getattr(study, name)
    report = text_of(folder / "report.html")
    assert f"LV mass {study.mass_g:.1f} g {study.mass_index_g_m2:.1f} g/m²" in report
    assert "Height 180 cm, from the header." in report and "Body surface area 2.00 m²" in report


def test_revise_replaces_the_headers_value_until_it_is_undone(folder, cli):
    assert "BSA 1.50 m2" in cli("revise", folder, "--weight", 45, "--heart-rate", 90).out
    assert body_in(folder) == [180, 45, 90] and result_of(folder)["body_origins"]["weight_kg"] == "given"
    assert not result_of(folder)["edited"]
    assert cli("revise", folder, "--reset").code == 0 and body_in(folder) == [180, 80, 60]
    assert "these options are for one" in cli("revise", folder.parent, "--weight", 45).err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--height", 1.8), "--height takes a height in cm, from 35 to 240, not 1.8"),
        (("--weight", "nan"), "--weight takes a weight in kg"),
        (("--heart-rate", 0), "--heart-rate takes a heart rate in bpm"),
        (("--height", 70, "--weight", 175), "cannot both be right"),
    ],
)
def test_an_implausible_option_is_refused(options, message, folder, tmp_path, cli):
    for command in (("revise", folder), ("segment", tmp_path / "scan.nii", "-o", tmp_path / "new")):
        refused = cli(*command, *options)
        assert refused.code and message in refused.err
    assert body_in(folder) == [180, 80, 60]


def test_they_can_be_typed_into_the_table_and_emptied_there(folder, cli):
    table = folder.parent / "summary.csv"
    save_in_spreadsheet(table)
    assert "No result has changed" in cli("revise", folder.parent).out
    edit_row(table, HEART, weight_kg="72,5", heart_rate_bpm="")
    assert cli("revise", folder.parent).code == 0 and body_in(folder) == [180, 72.5, None]
    assert (row_of(table)["bsa_m2"], row_of(table)["cardiac_output_l_min"]) == ("1.904", "")
    for cell, message in (("5 ft 9", "height_cm takes a number"), ("1.75", "height_cm takes a height in cm")):
        edit_row(table, HEART, height_cm=cell)
        assert message in cli("revise", folder.parent).err
        assert row_of(table)["height_cm"] == cell and body_in(folder)[0] == 180


def test_deleting_the_columns_empties_nothing_even_while_another_edit_waits(folder, cli):
    table = folder.parent / "summary.csv"
    write_rows(table, [{name: cell for name, cell in row_of(table).items() if name != "weight_kg"} | {"verdict": "?"}])
    assert cli("revise", folder.parent).code
    edit_row(table, HEART, verdict="accepted")
    assert cli("revise", folder.parent).code == 0 and body_in(folder) == [180, 80, 60]


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_an_older_result_takes_them(version, tmp_path, cli):
    out = shutil.copytree(STORED / version / "results/lv", tmp_path / "lv")
    assert cli("revise", out).code == 0
    edit_row(out / "summary.csv", HEART, height_cm="180", weight_kg="80")
    assert cli("revise", out).code == 0
    assert result_of(out / "heart")["edv_index_ml_m2"] == pytest.approx(
        result_of(out / "heart")["edv_ml"] / 2, abs=0.01
    )


def test_one_patients_options_reach_no_other(tmp_path, cli):
    first = write_heart(tmp_path / "scans/a.nii.gz", phases=1)
    write_heart(tmp_path / "scans/b.nii.gz", seed=1002, phases=1)
    out = tmp_path / "out"
    for shard in ((), ("--shard", "1/2")):
        refused = cli("segment", first.parent, "-o", out, "--weight", 80, *shard)
        assert refused.code and "the inputs hold 2 studies" in refused.err and not (out / "a").exists()
    assert cli("segment", first, "-o", out, "--height", 180, "--weight", 80).code == 0
    assert cli("segment", first.parent, "-o", out).code == 0
    assert {row["study"]: row["bsa_m2"] for row in read_rows(out / "summary.csv")} == {"a": "2.0", "b": ""}

    assert "weight is 45 kg" in cli("segment", first, "-o", out, "--weight", 45).out
    assert cli("segment", first, "-o", out, "--spacing", "2,2,10", "--overwrite").code == 0
    assert body_in(out / "a") == [180, 45, None]
    write_heart(first, seed=1003, phases=1)
    assert cli("segment", first, "-o", out, "--overwrite").code == 0 and body_in(out / "a") == [None] * 3


def test_from_python_an_argument_replaces_the_headers_value(tmp_path):
    heart = phantom_cine(1001, phases=1, size=112)
    images = dicom_images(heart.voxels, heart.spacing)
    for image in images:
        image.update({"PatientSize": 1.8, "PatientWeight": 45})
    study = edgewalk.segment(write_dicom(tmp_path, images), weight=80)
    assert study.bsa_m2 == 2 and study.body_origins == {"height_cm": "header", "weight_kg": "given"}
    with pytest.raises(edgewalk.InputError, match="takes a height in cm"):
        edgewalk.segment(tmp_path, height=1.8)
