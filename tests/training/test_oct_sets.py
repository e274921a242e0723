"""`task=cscr data=[A,B]`: key points with outlines, masks with a fixed split, and decoys."""

import shutil

import cv2
import numpy as np
import pytest
from support import configure

from edgewalk.datamodules.simulation.lesions import simulate
from edgewalk.datamodules.simulation.retina import drawn_retina
from edgewalk.errors import InputError
from edgewalk.models.model import read_description
from edgewalk.tracking import store
from edgewalk.training.cscr import CscrTask
from edgewalk.training.procedure import train

FEW_SIMULATED = ("cscr.simulated_scans.val=1", "cscr.simulated_scans.test=1")
SPLITS = "Patient;Split\np0;Train\np1;train\np2;validation\np3;test\n"


def scene(seed, lesion=True):
    return simulate(drawn_retina(seed), np.random.default_rng(seed), [(200.0, 480.0)] if lesion else [])


def write(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), image)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    root = tmp_path_factory.mktemp("oct")
    rows = ["file,left_x,left_y,right_x,right_y,fold"]
    for number in range(3):
        made = scene(number)
        write(root / f"octid/scans/S{number}.png", made.image)
        rows.append(",".join(map(str, [f"scans/S{number}.png", *made.lesions[0].ravel(), number + 1])))
    write(root / "octid/outlines/s0.PNG", scene(0).fluid)
    (root / "octid/labels.csv").write_text("\n".join(rows))
    for number in range(4):
        made = scene(10 + number)
        write(root / f"octdl/images/p{number}/1.png", made.image)
        write(root / f"octdl/masks/p{number}/1.png", made.fluid)
    (root / "octdl/splits.csv").write_text(SPLITS)
    for number in range(3):
        write(root / f"My holes/{number}.png", scene(20 + number, lesion=False).image)
    return root


@pytest.fixture
def root(written, tmp_path):
    return shutil.copytree(written, tmp_path / "oct")


def settings(root, *more, names=("octid", "octdl", "My holes")):
    return configure("task=cscr", "data=[" + ",".join(f"'{root / name}'" for name in names) + "]", *more)


def patients(task, part):
    return sorted(scan.patient for scan in task.parts[part])


def test_folds_turn_only_in_the_set_that_has_them(written):
    first, none = (CscrTask(settings(written, f"fold={fold}")) for fold in (1, 0))
    assert first.folds() == [1, 2, 3]
    assert patients(first, "test") == sorted([*patients(none, "test"), "octid/scans/s0.png"])
    assert [name.split("/")[0] for name in patients(none, "test")] == ["my-holes", "octdl"]
    assert "octdl/p3" in patients(none, "test") and patients(none, "val") == ["octdl/p2"]
    assert all(scan.flat is None for scan in none.parts["train"]), "neither lesions nor decoys seed the simulator"


def test_a_fixed_split_has_no_folds(written):
    task = CscrTask(settings(written, names=["octdl"]))
    assert (task.folds(), patients(task, "test")) == ([0], ["p3"])
    with pytest.raises(InputError, match="fold=2 needs data that has folds"):
        CscrTask(settings(written, "fold=2", names=["octdl"]))


def test_a_scan_that_a_fixed_split_repeats_is_not_scored(root, capsys):
    for side in ("images", "masks"):
        shutil.copytree(root / "octdl" / side / "p0", root / "octdl" / side / "p4")
    (root / "octdl/splits.csv").write_text(SPLITS + "p4;test\n")
    assert patients(CscrTask(settings(root, names=["octdl"])), "test") == ["p3"]
    assert "p4 is left out of the test scores" in capsys.readouterr().out


def test_outlines_join_their_key_points(written):
    outlined, plain, _ = (scan.scene for scan in CscrTask(settings(written, "fold=0", names=["octid"])).parts["train"])
    assert plain.fluid is None and outlined.fluid.any()
    assert outlined.lesions[0, :, 0] == pytest.approx(scene(0).lesions[0, :, 0], abs=0.5)


@pytest.mark.parametrize(
    ("name", "share", "message"), [("S9.png", 1, "no scan in labels.csv has this name"), ("S1.png", 0, "no fluid")]
)
def test_an_outline_that_cannot_be_right_is_named(root, name, share, message):
    write(root / "octid/outlines" / name, scene(1).fluid * share)
    with pytest.raises(InputError, match=message):
        CscrTask(settings(root))


def test_unlabelled_scans_are_not_taken_for_decoys(root):
    (root / "My holes").rename(root / "wholesale")
    with pytest.raises(InputError, match="put `decoys` or `holes` in the folder's name"):
        CscrTask(settings(root, names=["octid", "wholesale"]))


def test_each_set_is_scored_apart_and_credited(written, cli, monkeypatch):
    monkeypatch.setattr("edgewalk.training.evaluation_run.SIMULATED_LESIONS", 1)
    run = train(settings(written, "terms='Ours.'", "cscr.agents=false", "cscr.ilm.widths=[8,8]", *FEW_SIMULATED))
    assert store.find_run(run).data.metrics.keys() >= {
        "test/outline_dice",
        "test/sets/octdl/area_error",
        "val/sets/octdl/within_10px",
        "test/sets/my-holes/sure_alarms_decoys",
    }
    with store.artifact(run, "model") as folder:
        assert all(
            word in read_description(folder).terms for word in ("Gholami", "Kulyabin", "model-labelled", "Ours.")
        )

    ran = cli("evaluate", run, "--data", written / "octdl", "--data", written / "My holes", "--degraded")
    assert "scoring 1 test scans and 1 simulated lesions, octdl" in ran.out
    assert "200x1024, octdl: " in ran.out and "roof_cut_out, octdl: " in ran.out
    assert "needs a splits.csv" in cli("evaluate", run, "--data", written / "octid", "--split", "val").err
