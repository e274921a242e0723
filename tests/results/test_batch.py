"""Which inputs a batch does, and what it names their results."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from support import EDGEWALK, result_of
from support.cohorts import edit_row, painting, read_rows, row_of, write_eye, write_heart

from edgewalk.results.names import candidate_names, name_parts
from edgewalk.results.source import Input, Source


def results_in(out):
    return sorted(path.parent.name for path in out.glob("*/result.json"))


@pytest.mark.parametrize(
    ("paths", "root", "names"),
    [
        (["lab/A/sa", "lab/B/sa"], "lab", ["A", "B"]),
        (["lab/A/sa", "lab/A/la", "lab/B/sa"], "lab", ["A_sa", "A_la", "B_sa"]),
        (["lab/P1/m0", "lab/P2/m3"], None, ["P1_m0", "P2_m3"]),
        (["lab/P1/m0", "lab/P1/m3"], None, ["m0", "m3"]),
        (["lab/A/sa"], "lab", ["A_sa"]),
        (["lab/A/sa"], None, ["sa"]),
        (["lab/p1/p1_4d", "lab/p2/p2_4d"], "lab", ["p1_4d", "p2_4d"]),
        (["mnt/archive/2020/x", "tmp/y"], None, ["x", "y"]),
        (["mnt/archive/x", "tmp/x"], None, ["mnt_archive", "tmp"]),
    ],
)
def test_names_tell_inputs_apart(paths, root, names):
    inputs = [Input(Path("/", path), Path("/", root or path), []) for path in paths]
    assert [
        next(candidate_names(one, parts)) for one, parts in zip(inputs, name_parts(inputs, {}), strict=True)
    ] == names


def test_results_keep_their_names_and_a_later_namesake_gets_its_folder(cli, tmp_path):
    out = tmp_path / "out"
    first, second = write_heart(tmp_path / "A/sa.nii"), write_heart(tmp_path / "B/sa.nii", seed=1002)
    cli("segment", first, "-o", out)
    cli("segment", second, "-o", out)
    assert cli("segment", first, second, "-o", out).out.count("already done") == 2
    assert {row["study"]: row["source"] for row in read_rows(out / "summary.csv")} == {
        "sa": str(first),
        "B_sa": str(second),
    }


def test_overwrite_redoes_only_what_changed_and_keeps_a_corrected_result_aside(cli, tmp_path):
    out, lab = tmp_path / "out", tmp_path / "lab"
    for name in "abcd":
        write_heart(lab / f"{name}.nii")
    cli("segment", lab, "-o", out)
    cli("revise", out / "a", "--leave-out", 2)
    cli("revise", out / "b", "--leave-out", 2, "--note", "the base is atrium")
    with painting(out / "c") as mask:  # and never revised
        mask[:, :, 3] = 0
    edit_row(out / "summary.csv", {"study": "b"}, group="control")
    corrected = result_of(out / "a")
    for name in "bcd":
        write_heart(lab / f"{name}.nii", seed=1002)

    refused = cli("segment", lab, "-o", out)
    assert refused.code == 1 and refused.err.count("--overwrite") == 3
    redone = cli("segment", lab, "-o", out, "--overwrite")
    assert (redone.code, redone.out.count("already done"), redone.out.count("is kept in")) == (0, 1, 2)
    assert result_of(out / "a") == corrected
    assert not result_of(out / "b")["edited"] and result_of(out / "b")["edv_ml"] == result_of(out / "d")["edv_ml"]
    aside_b, aside_c = sorted((out / "replaced").iterdir())
    assert result_of(aside_b)["verdict_note"] == "the base is atrium"
    assert "mask edited in slice 3" in cli("revise", aside_c).out
    assert [(row["study"], row["group"]) for row in read_rows(out / "summary.csv") if row["group"]] == [
        ("b", "control")
    ]
    assert len(read_rows(out / "summary.csv")) == 4


def test_a_touch_a_copy_or_a_move_is_no_change(cli, tmp_path):
    out, lab = tmp_path / "out", tmp_path / "lab"
    write_heart(lab / "a.nii")
    write_heart(lab / "b.nii", seed=1002)
    cli("segment", lab, "-o", out)
    cli("revise", out / "a", "--accept")
    os.utime(lab / "a.nii", (0, 0))
    copy = shutil.copytree(lab, tmp_path / "copy")
    assert cli("segment", lab, "-o", out, "--overwrite").out.count("already done") == 2
    assert cli("segment", copy, "-o", out, "--overwrite").out.count("already done") == 2
    moved = (copy / "a.nii").rename(tmp_path / "renamed.nii")
    assert "already done" in cli("segment", moved, "-o", out).out
    row = row_of(out / "summary.csv", study="a")
    assert (results_in(out), row["verdict"], row["source"]) == (["a", "b"], "accepted", str(moved))


def test_a_change_that_keeps_size_and_time_is_seen_also_below_the_output(cli, tmp_path, monkeypatch):
    eye = write_eye(tmp_path / "eye")
    monkeypatch.chdir(tmp_path)
    assert cli("measure", "eye", "-o", ".").code == 0
    assert "already done" in cli("measure", ".", "-o", ".").out
    status, content = (eye / "1.png").stat(), bytearray((eye / "1.png").read_bytes())
    content[-1] ^= 1
    (eye / "1.png").write_bytes(content)
    os.utime(eye / "1.png", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "it has changed" in cli("measure", "eye", "-o", ".").err


@pytest.mark.parametrize(
    ("command", "name", "write", "other"),
    [("segment", "a.nii", write_heart, 1002), ("measure", "a", write_eye, 250.0)],
)
def test_without_a_fingerprint_of_content_as_in_version_1_the_answer_tells(command, name, write, other, cli, tmp_path):
    out, scan = tmp_path / "out", write(tmp_path / name)
    cli(command, scan, "-o", out)
    cli("revise", out / "a", "--accept")
    of_version_1 = Source.read(out / "a/source.json").model_copy(update={"content": None, "status": "other times"})
    of_version_1.write(out / "a/source.json")
    assert "already done" in cli(command, scan, "-o", out, "--overwrite").out
    of_version_1.write(out / "a/source.json")
    write(scan, other)
    assert "is kept in" in cli(command, scan, "-o", out, "--overwrite").out


def test_a_result_follows_its_scan_when_another_patient_takes_its_path(cli, tmp_path):
    out, lab = tmp_path / "out", tmp_path / "lab"
    write_heart(lab / "m.nii")
    write_heart(lab / "n.nii", seed=1003)
    cli("segment", lab, "-o", out)
    cli("revise", out / "m", "--accept")
    edit_row(out / "summary.csv", {"study": "m"}, dx="DCM")

    def patient_at(name):
        row = row_of(out / "summary.csv", source=str(lab / f"{name}.nii"))
        return row["study"], row["verdict"], row["dx"]

    for was, now, seed in (("m", "z", 1002), ("z", "a", 1004)):  # after the newcomer in the batch, and before it
        (lab / f"{was}.nii").rename(lab / f"{now}.nii")
        write_heart(lab / f"{was}.nii", seed=seed)
        assert cli("segment", lab, "-o", out).code == 0
        assert patient_at(now) == ("m", "accepted", "DCM") and patient_at(was)[1:] == ("", "")

    first, second = (lab / "a.nii").read_bytes(), (lab / "n.nii").read_bytes()
    (lab / "a.nii").write_bytes(second)
    (lab / "n.nii").write_bytes(first)
    assert cli("segment", lab, "-o", out).out.count("already done") == 4
    assert (patient_at("n"), patient_at("a")) == (("m", "accepted", "DCM"), ("n", "", ""))


def test_every_source_follows_a_move(cli, tmp_path):
    write_eye(tmp_path / "lab/eye")
    cli("measure", tmp_path / "lab/eye", "-o", tmp_path / "out")
    moved = (tmp_path / "lab").rename(tmp_path / "moved") / "eye"
    assert f"its input is now {moved}" in cli("measure", moved, "-o", tmp_path / "out").out
    assert row_of(tmp_path / "out/measurements.csv", file="2.png")["source"] == str(moved / "2.png")
    assert str(moved) in (tmp_path / "out/eye/report.html").read_text()


def test_a_moved_input_finds_its_version_1_result(cli, tmp_path):
    out = tmp_path / "out"
    cli("measure", write_eye(tmp_path / "lab/eye"), "-o", out)
    of_version_1 = {"origin": "elsewhere", "path": None, "content": None, "status": "other times"}
    Source.read(out / "eye/source.json").model_copy(update=of_version_1).write(out / "eye/source.json")
    assert "already done" not in cli("measure", write_eye(tmp_path / "other/eye", 250.0), "-o", out).out
    assert f"{out / 'eye'}: already done" in cli("measure", tmp_path / "lab/eye", "-o", out).out


def test_a_batch_takes_in_a_painted_mask(cli, tmp_path):
    out, scan = tmp_path / "out", write_heart(tmp_path / "a.nii")
    cli("segment", scan, "-o", out)
    with painting(out / "a") as mask:
        mask[:, :, 3] = 0
    assert "brought up to date" in cli("segment", scan, "-o", out).out
    assert row_of(out / "summary.csv", study="a")["edited"] == "True"


def test_a_changed_input_that_cannot_be_read_leaves_its_result(cli, tmp_path):
    out, scan = tmp_path / "out", write_heart(tmp_path / "a.nii")
    cli("segment", scan, "-o", out)
    cli("revise", out / "a", "--leave-out", 2)
    scan.write_bytes(b"damaged")
    assert cli("segment", scan, "-o", out, "--overwrite").code == 1
    assert result_of(out / "a")["edited"] and not list(out.glob("replaced/*"))


def test_a_failure_stays_listed_until_it_is_mended_and_hands_on_its_note(cli, tmp_path):
    out, table = tmp_path / "out", tmp_path / "out/summary.csv"
    good, bad = write_heart(tmp_path / "good.nii"), tmp_path / "bad.nii"
    bad.write_text("no scan")
    cli("segment", good, bad, "-o", out)
    edit_row(table, {"study": "bad"}, todo="ask for a new export")
    cli("revise", out / "good", "--accept")
    cli("segment", good, "-o", out)
    assert (row_of(table, study="bad")["status"], row_of(table, study="bad")["source"]) == ("error", str(bad))
    write_heart(bad, seed=1002)
    cli("segment", bad, "-o", out)
    assert (row_of(table, study="bad")["status"], row_of(table, study="bad")["todo"]) == ("ok", "ask for a new export")


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "a/b"])
def test_a_bad_shard_is_named(shard, cli, tmp_path):
    assert f"--shard {shard} must be" in cli("segment", tmp_path, "-o", tmp_path / "out", "--shard", shard).err


def test_shards_share_the_inputs_out(cli, tmp_path):
    for name in "abc":
        write_eye(tmp_path / "lab" / name)
    cli("measure", tmp_path / "lab", "-o", tmp_path / "out", "--shard", "2/2")
    assert results_in(tmp_path / "out") == ["b"]
    cli("measure", tmp_path / "lab", "-o", tmp_path / "out", "--shard", "1/2")
    assert [row["examination"] for row in read_rows(tmp_path / "out/measurements.csv")] == [*"aabbcc"]


@pytest.mark.slow
def test_commands_share_one_output_folder_while_a_result_is_revised(cli, tmp_path):
    out, lab = tmp_path / "out", tmp_path / "lab"
    cli("segment", write_heart(lab / "first.nii"), "-o", out)
    for number in range(12):
        write_heart(lab / f"{number}.nii", seed=1002 + number % 2)
    options = (["--shard", "1/2"], ["--shard", "2/2"], ["--jobs", "2"])
    batches = [
        subprocess.Popen([*EDGEWALK, "segment", lab, "-o", out, *option], stdout=subprocess.PIPE, text=True)
        for option in options
    ]
    notes = []
    while any(batch.poll() is None for batch in batches):
        notes.append(f"note {len(notes)}")
        assert cli("revise", out / "first", "--note", notes[-1]).code == 0
        time.sleep(0.2)
    assert [batch.returncode for batch in batches] == [0, 0, 0]
    said = "".join(batch.stdout.read() for batch in batches)
    assert [said.count(f"/{number}: EDV") for number in range(12)] == [1] * 12, said  # none was done twice
    assert (
        sorted(row["study"] for row in read_rows(out / "summary.csv")) == results_in(out) and len(results_in(out)) == 13
    )
    assert row_of(out / "summary.csv", study="first")["verdict_note"] == "; ".join(notes)
