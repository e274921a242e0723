import numpy as np
import pytest
from support.oct_writers import write_dicom, write_e2e, write_vol, write_xml

from edgewalk.imaging.oct.inputs import find_examinations

SCANS = [np.full((16, 16), 100, np.uint8)] * 2


def touch(root, *names):
    paths = [root / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return paths


def grouped(*inputs):
    """List each examination's name with the names of its files."""
    return [(found.name, [path.name for path in found.files]) for found in find_examinations(inputs).examinations]


def test_each_folder_is_an_examination_without_strays_hidden_files_or_results(tmp_path):
    touch(tmp_path, "eye10/a.png", "eye2/10.png", "eye2/9.JPG", "eye2/notes.txt", "eye2/other.xml", "eye2/.a.png")
    touch(tmp_path, ".hidden/a.png", "out/result.json", "out/diameters.png")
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
