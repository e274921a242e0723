"""`data=[A,B]`: each set has its own labels, split, convention and scores."""

import subprocess

import pytest
from support import ROOT, configure
from support.datasets import write_set

from edgewalk.datamodules.lv.phantoms import phantom_exams
from edgewalk.errors import InputError
from edgewalk.models.model import read_description
from edgewalk.tracking import store
from edgewalk.training.lv import LVTask
from edgewalk.training.procedure import train

PARTS = ("train", "val", "test")


@pytest.fixture(scope="module")
def exams():
    return phantom_exams(7)


@pytest.fixture(scope="module")
def folders(exams, tmp_path_factory):
    root = tmp_path_factory.mktemp("sets")
    return write_set(root / "North", exams[:6], parts=PARTS), write_set(root / "St Mary", exams[6:], values=(9, 4, 2))


def data(*folders):
    return "data=[" + ",".join(f"'{folder}'" for folder in folders) + "]"


@pytest.fixture(scope="module")
def run(folders):
    return train(configure(data(*folders), "terms='Ours.'"))


def test_each_set_keeps_its_labels_split_and_patients(folders, capsys):
    task = LVTask(configure(data(*folders), "label=[1,null]", "wall_label=[2,null]"))
    assert "St Mary: recognised label=9 wall_label=4 by their shapes" in capsys.readouterr().out
    assert task.describe_split() == "north: 1 train, 1 val, 1 test patients; st-mary: 2 train, 1 val, 1 test patients"
    assert task.model_settings.conventions == ("north", "st-mary")
    for part in PARTS:
        alone = [exam for folder in folders for exam in LVTask(configure(data(folder))).parts[part]]
        assert [exam.pseudonym for exam in task.parts[part]] == [exam.pseudonym for exam in alone]
    first = task.parts["train"][0]
    assert (first.patient, first.convention) == ("north/p0", "north")


def test_sets_may_share_a_convention(folders):
    shared, named = (LVTask(configure(data(*folders), f"convention={names}")) for names in ("ours", "[a,B]"))
    assert ([one.name for one in shared.sets], shared.model_settings.conventions) == (["north", "st-mary"], ())
    assert ([one.name for one in named.sets], named.model_settings.conventions) == (["a", "b"], ("a", "b"))


def test_a_copy_in_another_set(folders, exams, tmp_path, capsys):
    again = [*exams[6:10], *exams[:2]]  # p2 trains in the first set
    with pytest.raises(InputError, match=r"one scan is in two splits: .*north/p0 \(train\).*other/p2 \(test\)"):
        LVTask(configure(data(folders[0], write_set(tmp_path / "a/other", again, parts=PARTS))))
    # The draw puts the third patient by name in the test split.
    task = LVTask(configure(data(folders[0], write_set(tmp_path / "b/other", again))))
    assert "so other/p2 is left out of the test scores" in capsys.readouterr().out
    assert {exam.patient for exam in task.parts["test"]} == {"north/p2"}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["data=[a,b]", "label=[1,2,3]"], r"label has 3 values, \[1,2,3\], and there are 2 data sets"),
        (["data=[a,b]", "task=cscr"], "task=cscr trains on one data set"),
        (["data=[a,./a]"], "named twice"),
        (["data=[]"], "must be a folder or a list of folders"),
        (["data=[a,b]", "convention=[a,'b c']"], "must be a name of up to 40 letters"),
        (["data=a", "convention=a"], "convention needs several sets"),
        (["data=a", "rv_label=3"], "rv_label needs lv.right_ventricle"),
    ],
)
def test_settings_that_do_not_fit_the_sets(overrides, message):
    with pytest.raises(InputError, match=message):
        configure(*overrides)


def test_a_fault_names_its_set(folders):
    with pytest.raises(InputError, match=r"St Mary: the cavity's label \(label=1\) occurs in no mask"):
        LVTask(configure(data(*folders), "label=1"))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("a b", ["a b"]),
        ("a c", ["a", "c"]),
        ("a b,$x'{y}", ["a b", "$x'{y}"]),
        ("[a,c]", ["a", "c"]),
        ("no such", ["no such"]),
    ],
)
def test_make_takes_several_folders_and_odd_names(given, expected, tmp_path, monkeypatch):
    for name in ("a", "c", "a b", "$x'{y}", ".venv/bin"):
        (tmp_path / name).mkdir(parents=True)
    command = tmp_path / ".venv/bin/edgewalk"
    command.write_text('#!/bin/sh\nprintf "%s\\n" "$EDGEWALK_MAKE_DATA" "$@"\n')
    command.chmod(0o755)
    make = ["make", "-sf", ROOT / "Makefile", "--old-file=.venv/ready", "weights-lv", f"DATA={given}"]
    variable, _, *overrides = subprocess.check_output(make, cwd=tmp_path, text=True).splitlines()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EDGEWALK_MAKE_DATA", variable)
    settings = configure(*overrides)
    assert list(map(str, settings.data_folders)) == expected
    assert settings.preset == "biventricular"


def test_a_run_scores_each_set_apart_and_names_them_all(run):
    metrics = store.find_run(run).data.metrics
    assert metrics["test/f_measure"] != metrics["test/sets/st-mary/f_measure"]
    with store.artifact(run, "model") as folder:
        description = read_description(folder)
    assert description.trained_on == "north: 1 patients, folder layout; st-mary: 2 patients, folder layout"
    assert (description.terms, len(description.seen)) == ("Ours.", 5)
