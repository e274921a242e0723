"""`edgewalk segment` on a lab's folder that grows."""

import pytest
from support import result_of
from support.cohorts import read_rows, write_rows
from support.exports import SMALL_CINE, images_of
from support.identity import texts_in

import edgewalk
from edgewalk.datamodules.simulation.files import write_dicom, write_nifti
from edgewalk.imaging.mri import dicom_index
from edgewalk.results import source

ED, ES = 0, 3  # of the phantom


def results_in(out):
    return sorted(path.parent.name for path in out.glob("*/result.json"))


def test_dicom_patients_added_later_or_given_alone_are_each_done_once(cli, tmp_path, monkeypatch):
    lab = tmp_path / "lab"
    out = lab / "out"
    for folder, patient in (("A", "Doe"), ("B", "Roe")):
        write_dicom(lab / folder / "DICOM/SE1", images_of(patient))
    assert cli("segment", lab, "-o", out).code == 0
    write_dicom(lab / "0/DICOM/SE1", images_of("Poe"))
    assert cli("segment", lab / "0/DICOM", "-o", out).code == 0
    assert results_in(out) == ["0", "A", "B"]
    assert not any(b"doe^jane" in text.lower() for text in texts_in(out))

    assert cli("segment", lab / "B", "-o", out).out.count("already done") == 1
    with monkeypatch.context() as patch:
        patch.delattr(dicom_index, "_read_header")
        patch.delattr(source, "file_sha256")
        assert cli("segment", lab, "-o", out).out.count("already done") == 3

    write_dicom(lab / "A/DICOM/SE2", images_of("Doe", series=8)[:1])
    assert f"has changed since {out / 'A'}" in cli("segment", lab, "-o", out).err
    assert results_in(out) == ["0", "A", "B"]


def test_the_first_patient_keeps_its_result_when_one_with_the_same_ids_joins(cli, tmp_path):
    lab, out = tmp_path / "lab", tmp_path / "out"
    write_dicom(lab / "B", images_of("anonymous"))
    cli("segment", lab, "-o", out)
    write_dicom(lab / "A", images_of("anonymous"))
    assert cli("segment", lab, "-o", out).code == 0
    assert [result_of(out / name)["source"] for name in results_in(out)] == [str(lab / "A"), str(lab / "B")]


def test_a_patient_given_alone_does_not_take_the_result_of_an_equal_file(cli, tmp_path):
    scans = [
        write_nifti(tmp_path / folder / "sa.nii", SMALL_CINE, 1.5) for folder in ("lab/A", "lab/B", "lab/C", "copy/A")
    ]
    cli("segment", *scans[:2], "-o", tmp_path / "out")
    for scan in scans[2:]:
        cli("segment", scan, "-o", tmp_path / "out")
    assert results_in(tmp_path / "out") == ["A", "B", "C"]


def test_a_pair_gives_an_ejection_fraction_once_it_is_whole(cli, tmp_path, cine):
    lab, out = tmp_path / "lab", tmp_path / "out"
    es = write_nifti(lab / "X_ES.nii", cine.voxels[ES], cine.spacing)
    assert "ED partner is missing" in cli("segment", lab, "-o", out, "--pairs").err
    ed = write_nifti(lab / "X_ED.nii", cine.voxels[ED], cine.spacing)
    assert cli("segment", lab, "-o", out, "--pairs").code == 0
    assert "partner" not in (out / "summary.csv").read_text()
    true = (cine.labels == 1).sum((1, 2, 3))
    ef = result_of(out / "X")["ef_percent"]
    assert ef == pytest.approx(100 * (1 - true[ES] / true[ED]), abs=5)
    assert "already done" in cli("segment", es, ed, "-o", out, "--pairs").out
    assert edgewalk.segment([es, ed], pairs=True).ef_percent == ef
    with pytest.raises(edgewalk.InputError, match="pairs=True"):
        edgewalk.segment(lab)


def test_a_pair_names_the_results_that_its_halves_gave(cli, tmp_path, cine):
    for name, phase in (("X_ED", ED), ("X_ES", ES)):
        write_nifti(tmp_path / f"lab/{name}.nii", cine.voxels[phase], cine.spacing)
    cli("segment", tmp_path / "lab", "-o", tmp_path / "out")
    assert "also gave X_ED, X_ES" in cli("segment", tmp_path / "lab", "-o", tmp_path / "out", "--pairs").out


def test_patients_without_any_ids_are_told_apart_by_their_folders(cli, tmp_path):
    for folder, series in (("Jones", 5), ("Smith", 7)):
        images = images_of("anonymous", series=series)
        for image in images:
            image.StudyInstanceUID = image.StudyDate = image.StudyTime = ""
        write_dicom(tmp_path / "lab" / folder, images)
    cli("segment", tmp_path / "lab", "-o", tmp_path / "out")
    assert results_in(tmp_path / "out") == ["Jones", "Smith"]


def test_two_failed_patients_of_one_export_keep_their_own_notes(cli, tmp_path):
    for patient in ("Doe", "Roe"):
        images = images_of(patient)
        for image in images:
            image.PixelData = image.PixelData[:100]
        for path in list(write_dicom(tmp_path / patient, images).iterdir()):
            (tmp_path / "export").mkdir(exist_ok=True)
            path.rename(tmp_path / "export" / f"{patient}{path.name}")
    table = tmp_path / "out/summary.csv"
    cli("segment", tmp_path / "export", "-o", table.parent)
    write_rows(table, [row | {"about": row["study"]} for row in read_rows(table)][::-1])
    cli("revise", table.parent)
    assert [(row["status"], row["about"] == row["study"]) for row in read_rows(table)] == [("error", True)] * 2


def test_swapped_dicom_names_give_no_ejection_fraction_until_they_are_put_right(cli, tmp_path, cine):
    for name, phase in (("X_ED", ES), ("X_ES", ED)):
        write_dicom(tmp_path / "lab" / name, images_of("a", voxels=cine.voxels[phase, None], spacing=cine.spacing))
    ran = cli("segment", tmp_path / "lab", "-o", tmp_path / "out", "--pairs", "--dicom-seg")
    folder = tmp_path / "out/X"
    assert "--ed 1 --es 0" in ran.out and result_of(folder)["ef_percent"] is None
    assert cli("revise", folder, "--ed", 1, "--es", 0, "--leave-out", 0).code == 0
    assert result_of(folder)["ef_percent"] > 20 and len(list((folder / "dicom-seg").iterdir())) == 2
