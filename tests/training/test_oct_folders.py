"""Tables of key points as training data, with `measurements.csv` read as one."""

import csv
import shutil

import cv2
import numpy as np
import pytest
from support import configure

from edgewalk.datamodules.cscr.data import load_oct_data
from edgewalk.datamodules.simulation.files import write_radial_scans
from edgewalk.errors import InputError
from edgewalk.training.cscr import CscrTask


@pytest.fixture
def out(tmp_path, cli):
    eyes = [write_radial_scans(tmp_path / "scans" / name, 2, 300, seed) for seed, name in enumerate("ab")]
    assert cli("measure", *eyes, "-o", tmp_path / "out").code == 0
    return tmp_path / "out"


def load(out):
    return load_oct_data(out, out.parent / "home/cache", None, False, 0)


def edit(table, row, **cells):
    lines = list(csv.reader(table.read_text().splitlines()))
    for column, value in cells.items():
        lines[row][lines[0].index(column)] = value
    with table.open("w", newline="") as stream:
        csv.writer(stream).writerows(lines)


def test_corrections_count_and_the_users_own_cells_do_not(out, cli):
    table = out / "measurements.csv"
    first = load(out)
    for name in (".edgewalk/cscr/new", "replaced/a-old/result.json"):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).touch()
    assert load(out) is first

    header, *rows = table.read_text().splitlines()
    own_row = "mean,,,,,,312"
    table.write_text("\n".join([header + ",note,note,Status,source", *(row + ",a,b,c,d,e" for row in rows), own_row]))
    assert load(out).key == first.key

    edit(table, 1, left_x="180")
    assert load(out).scans[0].scene.pockets[0, 0, 0] == 180
    stale = table.read_bytes()
    assert cli("revise", out).code == 0
    assert load(out).scans[0].scene.pockets[0, 0, 0] == 180

    table.write_bytes(stale)
    with pytest.raises(InputError, match="a table was saved since it was written; run `edgewalk revise"):
        CscrTask(configure("task=cscr", f"data={out}"))


def test_what_is_removed_or_rejected_is_skipped_and_a_changed_scan_is_read_again(out, tmp_path):
    before = load(out).key
    scan = str(tmp_path / "scans/a/scan1.png")
    cv2.imwrite(scan, cv2.GaussianBlur(cv2.imread(scan), (3, 3), 0))
    assert load(out).key != before

    edit(out / "measurements.csv", 2, verdict="Rejected")
    edit(out / "measurements.csv", 3, status="removed", left_x="", left_y="", right_x="", right_y="")
    assert [scan.name for scan in load(out).scans] == ["scan1.png", "scan2.png"]
    row_of_b = [line[0] for line in (out / "examinations.csv").read_text().splitlines()].index("b")
    edit(out / "examinations.csv", row_of_b, verdict="rejected")
    assert [scan.name for scan in load(out).scans] == ["scan1.png"]

    shutil.rmtree(tmp_path / "scans/a")
    with pytest.raises(InputError, match=r"scan1\.png is gone"):
        load(out)


def test_a_picture_with_no_retina_is_no_normal_scan(tmp_path, cli):
    eye = write_radial_scans(tmp_path / "eye", 2, 300, 1)
    cv2.imwrite(str(eye / "scan3.png"), np.random.default_rng(0).integers(0, 255, (500, 750), np.uint8))
    cli("measure", eye, "-o", tmp_path / "out")
    assert [scan.name for scan in load(tmp_path / "out").scans] == ["scan1.png", "scan2.png"]


def test_one_scan_in_two_folds_is_refused(tmp_path):
    scans = write_radial_scans(tmp_path / "scans", 3, 300, 1)
    cv2.imwrite(str(scans / "other.jpg"), cv2.imread(str(scans / "scan1.png")))
    names = {"scan1.png": 1, "scan2.png": 2, "scan3.png": 3, "other.jpg": 2}
    rows = [f"{name},200,300,500,300,{fold}" for name, fold in names.items()]
    (scans / "labels.csv").write_text("\n".join(["file,left_x,left_y,right_x,right_y,fold", *rows]))
    with pytest.raises(InputError, match=r"two splits: scan1.png .*\(fold 1\) is the same as other.jpg .*\(fold 2\)"):
        CscrTask(configure("task=cscr", f"data={scans}"))
