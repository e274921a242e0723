"""`data=[A,B]`: each set has its own labels, split, convention and scores."""

import subprocess
from dataclasses import replace
from io import StringIO

import pandas as pd
import pytest
import torch
from support import ROOT, configure
from support.datasets import write_set

from edgewalk.datamodules.lv.phantoms import phantom_exams
from edgewalk.errors import InputError
from edgewalk.lv.model import LVModel
from edgewalk.models.model import Provenance, read_description
from edgewalk.tracking import store
from edgewalk.training.first_weights import copy_weights, load_first_model, with_geometry_of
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
    return train(configure(data(*folders), "preset=biventricular", "terms='Ours.'"))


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
    assert ([one.name for one in shared.sets], shared.model_settings.conventions) == (["north", "st-mary"], ("ours",))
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
        (["data=[a,./a]"], "named twice"),
        (["data=[]"], "must be a folder or a list of folders"),
        (["data=[a,b]", "convention=[a,'b c']"], "must be a name of up to 40 letters"),
        (["convention=a"], "convention needs data="),
        (["preset=biventricular", "model=unet", "lv.right_ventricle.rays=8"], "unet has no agent"),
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
    assert "test/rv_dice_ed" in metrics and "val/sets/st-mary/rv_ef_error" in metrics
    assert metrics["test/sets/st-mary/default_convention/f_measure"] != metrics["test/sets/st-mary/f_measure"]
    assert "test/default_convention/f_measure" not in metrics
    assert metrics["val/all_sets/doubtful"] == (metrics["val/doubtful"] + metrics["val/sets/st-mary/doubtful"]) / 2


def test_the_tables_of_several_sets(run, cli, tmp_path):
    heading, _, *rows = cli("compare", run, "-o", tmp_path).out.splitlines()
    assert heading.startswith("| Model | Dice ED | Dice ES | EF error | EF bias | RV Dice ED | RV Dice ES | RV EF")
    assert [row.split(" | ")[0].removeprefix("| tracer, ") for row in rows] == [
        *("north", "north, without agent"),
        *("st-mary", "st-mary, default convention", "st-mary, without agent"),
    ]
    assert "| tracer, all sets together | " in cli("compare", run, "--table", "doubt").out
    papers = cli("compare", run, "--table", "paper").out
    assert "st-mary, mean shape" in papers and "RV" not in papers and "all sets" not in papers
    table = pd.read_csv(StringIO(cli("compare", run, "--csv").out), index_col="model")
    assert table.f_measure["tracer, st-mary"] != table.f_measure["tracer, north"] and "rv_ef_error" in table
    assert "must be paper or, for LV runs, heart or doubt" in cli("compare", run, "--table", "wide").err


def test_evaluate_draws_as_each_sets_readers_do(run, folders, cli):
    def evaluated(*options):
        out = cli("evaluate", run, *options).out
        return store.find_run(out.split("Run:")[1].split()[0]).data.metrics

    trained = store.find_run(run).data.metrics
    metrics = evaluated("--data", folders[1], "--data", folders[0], "--split", "test")
    assert metrics["test/f_measure"] == trained["test/sets/st-mary/f_measure"]
    assert metrics["test/sets/north/f_measure"] == trained["test/f_measure"]
    metrics = evaluated("--data", folders[1], "--convention", "NORTH", "--split", "test")
    assert metrics["test/f_measure"] == trained["test/sets/st-mary/default_convention/f_measure"]
    assert "choose north or st-mary" in cli("evaluate", run, "--data", folders[1], "--convention", "nort").err


def test_a_copy_of_mnms_is_known_by_its_folder(exams, folders, tmp_path):
    def task(name, pixel_mm):
        own = [replace(exam, stack=replace(exam.stack, spacing=(pixel_mm, pixel_mm))) for exam in exams[6:12]]
        return LVTask(configure(data(folders[0], write_set(tmp_path / name, own))))

    nominal, measured = task("M&Ms", 1.25), task("MnMs", 1.3)
    assert nominal.model_settings.conventions == measured.model_settings.conventions == ("north", "mnms")
    assert [one.has_nominal_spacing for one in nominal.sets + measured.sets] == [False, True, False, False]
    assert nominal.terms.startswith("Trained on M&Ms (Campello") and "Also trained on north" in nominal.terms


def started_from(first, *overrides):
    settings = configure(f"init='{first}'", *overrides)
    first = load_first_model(settings)
    model = LVTask(with_geometry_of(first, settings)).build_model()
    copy_weights(first, model)
    return first.eval(), model.eval()


def maps(model, convention=None):
    images = torch.rand(2, 32, 32, 4, generator=torch.Generator().manual_seed(0)).numpy()
    model = model.drawing_in(convention)
    phases = images[..., [0, 1, 2] * model.settings.locator.phases_shown]
    return model.locator(model.as_input(phases)).region, model.network(model.as_input(images)).region


def test_fine_tuning_keeps_the_right_ventricle_and_starts_from_the_default_convention(run, folders):
    first, model = started_from(run, data(folders[1]))
    assert model.settings.conventions == ()
    torch.testing.assert_close(maps(model), maps(first))
    torch.testing.assert_close(model.right_tracer.state_dict(), first.right_tracer.state_dict())
    assert not started_from(run, data(folders[1]), "lv.right_ventricle=null")[1].right_tracer
    _, one_phase = started_from(run, data(folders[1]), "preset=biventricular", "lv.locator.far_phase=false")
    torch.testing.assert_close(maps(one_phase), maps(first))


def test_fine_tuning_without_right_ventricles_leaves_it_out(run, exams, tmp_path, capsys):
    first, model = started_from(run, data(write_set(tmp_path / "left", exams[:6], values=(1, 2, 0))))
    assert "No training mask shows a right ventricle" in capsys.readouterr().out
    assert model.settings.right_ventricle is None
    torch.testing.assert_close(maps(model)[0], maps(first)[0][:, :2])


def test_fine_tuning_keeps_a_convention_by_its_name(run, folders):
    first, model = started_from(run, data(*folders), "convention=[new,st-mary]")
    torch.testing.assert_close(maps(model, "new"), maps(first, "north"))
    torch.testing.assert_close(maps(model, "st-mary"), maps(first, "st-mary"))


@pytest.mark.parametrize("name", ["tracer", "unet", "mean_shape"])
def test_a_model_of_the_left_ventricle_gains_the_right_one_and_conventions(name, folders, tmp_path):
    LVModel(configure().lv.for_model(name, has_walls=True)).save(tmp_path, Provenance())
    first, model = started_from(tmp_path, data(*folders), "preset=biventricular", f"model={name}")
    (located, outlined), (located_before, outlined_before) = maps(model, "st-mary"), maps(first)
    assert located.shape[1] == 3
    torch.testing.assert_close((located[:, :2], outlined), (located_before, outlined_before))
