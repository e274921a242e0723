import json
import os
import shutil
import subprocess
import sys

import cv2
import nibabel
import numpy as np
import pytest
from support import result_of
from support.cohorts import killed, painting, read_mask, row_of, write_heart

import edgewalk
from edgewalk.errors import InputError
from edgewalk.flags import Flag
from edgewalk.imaging.drawing import ANSWER
from edgewalk.lv.batch import Segmenting, segment_all
from edgewalk.lv.corrections import LeaveOut
from edgewalk.lv.doubt import UNSURE_BASE
from edgewalk.lv.result import Study
from edgewalk.lv.storage import StudyFolder
from edgewalk.results.batch import BatchOptions


@pytest.fixture(scope="module")
def segmented(tmp_path_factory):
    scan = write_heart(tmp_path_factory.mktemp("lab") / "heart.nii.gz", phases=6)
    segment_all([scan], out := tmp_path_factory.mktemp("out"), Segmenting(), BatchOptions())
    return scan, out


@pytest.fixture
def folder(segmented, tmp_path):
    return shutil.copytree(segmented[1], tmp_path / "out") / "heart"


def slice_volumes(folder):
    """ml by slice and phase."""
    scale = result_of(folder)["scale"]
    return (read_mask(folder) == 1).sum((0, 1)) * np.prod(scale["pixel_mm"]) * scale["slab_mm"][0] / 1000


def test_the_image_lies_in_the_masks_grid_and_is_smaller_than_the_scan(segmented, folder):
    scan, image, mask = (nibabel.load(path) for path in (segmented[0], folder / "image.nii.gz", folder / "mask.nii.gz"))
    assert image.shape == mask.shape == scan.shape and (image.affine == scan.affine).all()
    assert np.corrcoef(image.get_fdata().ravel(), scan.get_fdata().ravel())[0, 1] > 0.999
    assert (folder / "image.nii.gz").stat().st_size < 0.8 * segmented[0].stat().st_size


def test_slices_left_out_add_up_and_are_printed(folder, cli):
    volumes = slice_volumes(folder)
    cli("revise", folder, "--leave-out", 2)
    ran = cli("revise", folder, "--leave-out", 3)
    assert "In force: slice 2 left out; slice 3 left out." in ran.out
    assert result_of(folder)["volume_curve_ml"] == pytest.approx(volumes.sum(0) - volumes[2] - volumes[3], abs=0.01)


@pytest.mark.parametrize(("text", "phases"), [("1@4", [4]), ("1@1-3", [1, 2, 3]), ("1@5-0", [5, 0]), ("1@ED", [0])])
def test_a_slice_is_left_out_of_some_phases_and_put_back(text, phases, folder, cli):
    before = result_of(folder)["volume_curve_ml"]
    expected = np.array(before)
    expected[phases] -= slice_volumes(folder)[1, phases]
    assert cli("revise", folder, "--leave-out", text).code == 0
    assert result_of(folder)["volume_curve_ml"] == pytest.approx(expected, abs=0.01)
    cli("revise", folder, "--put-in", text)
    assert result_of(folder)["volume_curve_ml"] == before


def test_ed_stays_if_it_is_corrected_by_name_and_else_is_said_to_move(folder, cli):
    assert "ED moves from phase 0 to 5" in cli("revise", folder, "--leave-out", "1@0").out
    cli("revise", folder, "--reset", "--leave-out", "1@ed")
    assert result_of(folder)["ed_phase"] == 0


def test_the_agent_traces_a_slice_that_is_put_in(folder, cli):
    volumes = slice_volumes(folder)
    with painting(folder) as mask:
        mask[:, :, 1, 2:4] = 0
    cli("revise", folder, "--put-in", "1@2")
    assert slice_volumes(folder)[1, 2:4] == pytest.approx([volumes[1, 2], 0], rel=0.06)
    assert read_mask(folder)[:, :, 1, 2].max() == 2


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--leave-out", "99", "no slice 99"),
        ("--put-in", "1@9", "no phase 9"),
        ("--leave-out", "1:2", "0@es"),
        ("--es", "0", "no smaller"),
    ],
)
def test_a_refused_correction_changes_nothing(option, value, message, folder, cli):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    ran = cli("revise", folder, "--accept", option, value)
    assert ran.code == 1 and message in ran.err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_reset_undoes_painting_and_can_itself_be_undone(folder, cli):
    model_mask, model_ef, answer = (
        read_mask(folder),
        result_of(folder)["ef_percent"],
        (folder / "answer.json").read_bytes(),
    )
    with painting(folder) as painted:
        painted[:, :, 3, 0] = 0
    cli("revise", folder, "--es", 1)
    cli("revise", folder, "--reset")
    assert (read_mask(folder) == model_mask).all()
    assert (result_of(folder)["ef_percent"], result_of(folder)["edited"]) == (model_ef, False)
    cli("revise", folder, "--undo", 3)
    assert (read_mask(folder) == painted).all() and result_of(folder)["es_phase"] == 1
    assert (folder / "answer.json").read_bytes() == answer


def test_everything_derived_can_be_deleted(folder, cli):
    with painting(folder) as painted:
        painted[:, :, 3, 0] = 0
    cli("revise", folder, "--accept")
    before = result_of(folder)
    for name in ("mask.nii.gz", "contours.json", "result.json", "report.html", "overlay.png", "../summary.csv"):
        (folder / name).unlink()
    assert cli("revise", folder.parent).code == 0
    assert result_of(folder) == before and (read_mask(folder) == painted).all()


@pytest.mark.parametrize("moves", range(7))
def test_a_mask_that_a_kill_left_behind_the_record_is_no_edit(moves, folder, cli):
    with painting(folder) as mask:
        mask[:, :, 3, 0] = 0
    cli("revise", folder)
    with killed(folder.parent, moves):
        cli("revise", folder, "--reset")
    cli("revise", folder)
    kinds = [entry.kind for entry in StudyFolder(folder).read().record.entries]
    assert kinds == (["paint", "undo"] if moves else ["paint"]) and read_mask(folder)[:, :, 3, 0].any() == bool(moves)


def test_a_piece_painted_apart_is_drawn(folder, cli):
    def orange_pixels():
        return (abs(cv2.imread(str(folder / "overlay.png"))[..., ::-1].astype(int) - ANSWER).max(2) < 60).sum()

    with painting(folder) as mask:
        mask[2:12, 2:12, 3, 0] = 1
    cli("revise", folder, "--ed", 0)
    contours = json.loads((folder / "contours.json").read_text())["contours"]
    ((piece,),) = (one["other_cavity"] for one in contours if one["origin"] == "edited")
    assert (np.min(piece), np.max(piece)) == (1.5, 11.5)
    with_piece = orange_pixels()
    with painting(folder) as mask:
        mask[4:10, 4:10, 3, 0] = 0  # a hole in it, which leaves the view as it is
    cli("revise", folder)
    assert orange_pixels() > with_piece


def test_a_correction_answers_the_flags_of_its_slice_and_a_verdict_answers_all(folder, cli):
    answer = json.loads((folder / "answer.json").read_text())
    answer["flags"] = [vars(UNSURE_BASE.flag(1, slice=1))]
    (folder / "answer.json").write_text(json.dumps(answer))

    def after(*options):
        cli("revise", folder, *options)
        row = row_of(folder.parent / "summary.csv", study="heart")
        return row["doubtful"], "Slice 1" in row["flags"], row["verdict"]

    assert after("--put-in", 2) == ("True", True, "")
    assert after("--put-in", 1) == ("False", False, "")
    assert after("--reject") == ("True", False, "rejected")
    assert after("--reset", "--accept") == ("False", True, "accepted")


def test_revising_from_inside_leaves_the_shell_its_folder(folder, cli, monkeypatch):
    monkeypatch.chdir(folder)
    assert cli("revise", ".", "--leave-out", 2).code == 0
    assert os.getcwd() == str(folder) and row_of(folder.parent / "summary.csv", study="heart")["edited"] == "True"


def test_saving_from_python_never_overwrites_corrections(segmented, tmp_path, cli):
    study = edgewalk.segment(segmented[0])
    study.save(tmp_path / "saved")
    study.save(tmp_path / "saved", overwrite=True)
    cli("revise", tmp_path / "saved", "--leave-out", 2)
    with pytest.raises(InputError, match="holds corrections"):
        study.save(tmp_path / "saved", overwrite=True)


def test_revise_does_not_wait_for_torch(folder):
    script = "import sys; from edgewalk.cli.main import app; app(sys.argv[1:], standalone_mode=False); assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", script, "revise", folder, "--leave-out", "2"]).returncode == 0


@pytest.mark.parametrize(
    ("flagged", "corrected", "is_answered"),
    [((0,), [1], False), ((0,), [0], True), (None, [0], False), (None, [0, 1], True)],
)
def test_a_flag_is_answered_only_in_its_own_phases(flagged, corrected, is_answered, tmp_path):
    study = edgewalk.segment(write_heart(tmp_path / "a.nii"))
    flag = Flag("unsure_base", "Slice 1 is unsure.", 0.65, slice=1, phases=flagged)
    doubtful = Study("a", study.answer.model_copy(update={"flags": [flag]}), study.image)
    assert doubtful.corrected([LeaveOut(slice=1, phases=corrected)]).doubtful != is_answered
