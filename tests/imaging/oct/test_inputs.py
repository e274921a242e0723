import re

import numpy as np
import pytest
from support.exports import touch
from support.oct_writers import write_dicom, write_e2e, write_vol, write_xml

from edgewalk.imaging.oct.inputs import ExaminationFiles, find_examinations

SCANS = [np.full((16, 16), 100, np.uint8)] * 2


def grouped(*inputs):
    """List each examination's name with the names of its files."""
    return [(found.name, [path.name for path in found.files]) for found in find_examinations(inputs).examinations]


def test_each_folder_is_an_examination_without_strays_hidden_files_or_results(tmp_path):
    touch(tmp_path, "eye10/a.png", "eye2/10.png", "eye2/9.JPG", "eye2/notes.txt", "eye2/other.xml", "eye2/.a.png")
    touch(tmp_path, ".hidden/a.png", "out/diameters.png", "eye10/result.json")
    (tmp_path / "out/result.json").write_text('{"format_version": 2, "task": "cscr"}')
    assert grouped(tmp_path) == [("eye2", ["9.JPG", "10.png"]), ("eye10", ["a.png"])]


def test_a_folder_without_scans_is_kept_to_be_reported(tmp_path):
    assert grouped(tmp_path) == [(tmp_path.name, [])]


def test_named_files_make_one_examination(tmp_path):
    first, stray, elsewhere = touch(tmp_path, "eye/a.png", "eye/notes.txt", "other/b.png")
    assert grouped(first, first) == [("a", ["a.png"])]
    assert grouped(first, stray) == [("eye", ["a.png", "notes.txt"])]
    assert grouped(first, elsewhere) == [("scans", ["a.png", "b.png"])]


@pytest.mark.parametrize(("name", "write"), [("x.vol", write_vol), ("x.xml", write_xml), ("x.dcm", write_dicom)])
def test_an_export_takes_its_folders_name_only_when_it_is_alone(tmp_path, name, write):
    write(tmp_path / name, SCANS)
    assert grouped(tmp_path) == [(tmp_path.name, [name])]
    touch(tmp_path, "loose.png")
    assert grouped(tmp_path) == [("x", [name]), (tmp_path.name, ["loose.png"])]


def test_each_series_of_an_e2e_is_an_examination(tmp_path):
    path = write_e2e(tmp_path / "x.e2e", SCANS, SCANS)
    assert [(found.name, found.part) for found in find_examinations([path]).examinations] == [("x", 0), ("x-2", 1)]


def test_linked_and_deep_folders_are_found_once_and_the_rest_is_named(tmp_path):
    lab = tmp_path / "lab"
    touch(lab, "P1/m0/OD/a.png", "P1/m0/OD/notes.txt", "P3/scans.zip")
    touch(tmp_path, "disk/P2/a.png", "beside/a.png")
    (lab / "P2").symlink_to(tmp_path / "disk/P2")
    (lab / "latest").symlink_to(lab / "P1")
    (lab / "P1/up").symlink_to(tmp_path)
    found = find_examinations([lab, lab / "P1"])
    assert [one.path for one in found.examinations] == [lab / "P1/m0/OD", lab / "P2"]
    archives, without_scans, strays, repeats = found.remarks
    assert "P3/scans.zip. Unpack" in archives and "P3" in without_scans and "notes.txt" in strays
    assert "2 second ways" in repeats


@pytest.mark.parametrize("given", ["eye/scans.tar.gz", "eye"])
def test_an_archive_is_to_be_unpacked_and_leaves_no_result(given, cli, tmp_path):
    touch(tmp_path, "eye/scans.tar.gz")
    ran = cli("measure", tmp_path / given, "-o", tmp_path / "out")
    assert ran.code == 1 and "scans.tar.gz" in ran.err and "unpack it" in ran.err
    assert not list((tmp_path / "out").glob("*/result.json"))


def test_an_export_keeps_its_path_when_pictures_join_it(tmp_path):
    write_vol(tmp_path / "x.vol", SCANS)
    (alone,) = find_examinations([tmp_path]).examinations
    touch(tmp_path, "loose.png")
    export, pictures = find_examinations([tmp_path]).examinations
    assert alone.path == export.path != pictures.path


VISIT = {"PatientID": "4711", "PatientName": "Roe^Jane", "StudyDate": "20240102", "StudyInstanceUID": "1.2.3"}


def write_singles(folder, *changes):
    folder.mkdir(exist_ok=True)
    return [write_dicom(folder / f"{n}.dcm", SCANS[:1], **VISIT | change) for n, change in enumerate(changes)]


@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize(
    "other",
    [
        {"PatientID": "4712"},
        {"PatientName": "Doe^John"},
        {"StudyDate": "20240301"},
        {"StudyInstanceUID": "1.2.4"},
        {"ImageLaterality": "L"},
    ],
)
def test_each_patient_visit_and_eye_in_a_folder_is_an_examination(tmp_path, other, one_by_one):
    files = write_singles(tmp_path / "day", {}, other, {}, other)
    (first, first_files), (second, second_files) = grouped(*files) if one_by_one else grouped(tmp_path)
    assert (first_files, second_files) == (["0.dcm", "2.dcm"], ["1.dcm", "3.dcm"])
    assert first != second
    assert all(re.fullmatch("day-[0-9a-f]{6}-(left|right)", name) for name in (first, second))


@pytest.mark.parametrize(
    "changes",
    [
        [{}, {"PatientName": "ROE^JANE^^"}, {"ImageLaterality": ""}],
        [{"StudyInstanceUID": f"1.2.{n}"} for n in range(3)],  # as a converter writes them
    ],
)
def test_one_eye_keeps_its_folders_name_and_identity(tmp_path, changes):
    folder = tmp_path / "eye"
    files = write_singles(folder, *changes) + list(touch(folder, "3.png"))
    assert find_examinations([folder]).examinations == [ExaminationFiles(folder, folder, folder, files)]


def test_files_that_do_not_say_whose_they_are_join_no_patient(tmp_path):
    write_singles(tmp_path / "day", {}, {"PatientID": "4712"})
    touch(tmp_path, "day/a.png")
    assert grouped(tmp_path) == [("0", ["0.dcm"]), ("1", ["1.dcm"]), ("day", ["a.png"])]
