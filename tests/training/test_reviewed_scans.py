"""The output folder of `measure` as training data."""

import shutil

import pytest
from support import configure
from support.cohorts import edit_row, read_rows, write_b_scan, write_rows

from edgewalk.datamodules.simulation.files import write_radial_scans
from edgewalk.errors import InputError
from edgewalk.training.cscr import CscrTask


@pytest.fixture
def out(tmp_path, cli):
    """a is accepted, b has one scan corrected, c is corrected but rejected, and nobody has looked at d."""
    eyes = [write_radial_scans(tmp_path / "scans" / name, 2, 300, seed) for seed, name in enumerate("abcd")]
    out = tmp_path / "out"
    assert cli("measure", *eyes, "-o", out).code == 0
    for name in "bc":
        edit_row(out / "measurements.csv", {"examination": name, "scan": "0"}, left_x="120")
    cli("revise", out / "a", "--accept")
    cli("revise", out / "c", "--reject")
    return out


def task_of(out):
    return CscrTask(configure("task=cscr", f"data={out}"))


def scans_of(task):
    return {(scan.patient, scan.name): scan.scene for scans in task.parts.values() for scan in scans}


def test_only_accepted_and_corrected_scans_count(out, cli, capsys, monkeypatch):
    task = task_of(out)
    said = capsys.readouterr().out
    assert "using 3 of 8 scans (2 accepted, 1 corrected without a verdict); left out: 3 unreviewed, 2 rejected" in said
    scans = scans_of(task)
    assert sorted(scans) == [("a", "scan1.png"), ("a", "scan2.png"), ("b", "scan1.png")]
    assert [len({scan.patient for scan in part}) for part in task.parts.values()] == [1, 1, 0]
    assert scans["a", "scan1.png"].fluid.any()
    corrected = scans["b", "scan1.png"]
    assert corrected.pockets[0, 0, 0] == 120 and corrected.fluid is None  # its outline falls short of the new tip

    monkeypatch.setattr("edgewalk.training.evaluation_run.SIMULATED_LESIONS", 2)
    scored = cli("evaluate", "shipped", "--task", "cscr", "--data", out).out
    assert "scoring 3 test scans" in scored and "3 of them began as this model's own answers" in scored

    edit_row(out / "measurements.csv", {"examination": "a", "scan": "1"}, verdict="rejected")
    write_rows(out / "examinations.csv", [row | {"patient": "one"} for row in read_rows(out / "examinations.csv")])
    cli("revise", out)
    revised = task_of(out)
    assert revised.data_key != task.data_key
    assert [(scan.patient, scan.name) for scan in revised.parts["train"]] == [("one", "scan1.png")] * 2


def test_a_scan_that_is_replaced_or_gone_is_named(out, tmp_path):
    shutil.rmtree(tmp_path / "scans/d")  # which is not needed
    scan = tmp_path / "scans/a/scan1.png"
    for replace in (lambda: shutil.copy(tmp_path / "scans/c/scan1.png", scan), lambda: write_b_scan(scan)):
        replace()
        with pytest.raises(InputError, match=r"scan1\.png: is no longer the scan that was measured"):
            task_of(out)
    scan.unlink()
    with pytest.raises(InputError, match=r"scan1\.png is gone"):
        task_of(out)
