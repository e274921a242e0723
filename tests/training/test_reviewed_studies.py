"""The output folder of `segment` as training data."""

from functools import cache

import numpy as np
import pytest
from support import configure
from support.cohorts import painting, read_rows, write_rows
from support.drawn_studies import drawn_study, painted

from edgewalk.datamodules.simulation.files import phantom_cine, write_nifti
from edgewalk.datamodules.splits import reviewed_split
from edgewalk.errors import InputError
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, RIGHT_VENTRICLE
from edgewalk.lv.corrections import ChoosePhase, LeaveOut
from edgewalk.lv.storage import LV_JOB, StudyFolder
from edgewalk.lv.volumes import Scale
from edgewalk.models.model import read_description
from edgewalk.results.cohort import Cohort
from edgewalk.results.record import Note, Verdict
from edgewalk.tracking import store
from edgewalk.training.lv import LVTask
from edgewalk.training.procedure import train
from edgewalk.training.reviewed_studies import checked_phases, exams_of, load_lv_sets

ACCEPT, REJECT = Verdict(verdict="accepted"), Verdict(verdict="rejected")


@cache
def phantom(seed):
    return phantom_cine(seed, phases=4, size=96, slices=7, right_ventricle=True)


def study_of(seed, *corrections, **changes):
    heart = phantom(seed)
    return drawn_study(heart.voxels, heart.labels, heart.spacing, **changes).corrected(corrections)


def cavity_slices(study, phase):
    return np.flatnonzero((study.labels[phase] == CAVITY).any(axis=(1, 2))).tolist()


def write(out, **studies):
    Cohort.create(out, LV_JOB)
    for name, study in studies.items():
        StudyFolder(out / name).create(study, None, overwrite=False)
    return out


@pytest.fixture
def out(tmp_path):
    accepted = {f"mueller{seed}": study_of(seed, ACCEPT, convention="mnms") for seed in (1, 2)}
    return write(
        tmp_path / "out",
        **accepted,
        corrected=study_of(3, LeaveOut(slice=1, phases=None), convention="mnms"),
        rejected=study_of(4, LeaveOut(slice=1, phases=None), REJECT),
        noted=study_of(5, Note(text="later")),
    )


def load(out):
    return load_lv_sets(configure(f"data={out}").sets, 0, right_ventricle=True)


def test_only_accepted_and_corrected_studies_count_and_the_key_follows_their_labels(out, cli, capsys):
    first = load(out)
    said = capsys.readouterr().out
    assert (
        "using 3 of 5 studies (2 accepted, 1 corrected without a verdict); left out: 1 unreviewed, 1 rejected" in said
    )
    assert {exam.patient for exam in first.exams} == {"mueller1", "mueller2", "corrected"}
    assert [len(first.data[0].split[part]) for part in ("train", "val", "test")] == [2, 1, 0]

    cli("revise", out / "mueller1", "--note", "fine")
    assert load(out).key == first.key
    cli("revise", out / "mueller1", "--leave-out", "2@ed")
    assert load(out).key != first.key and load(out).listing_key != first.listing_key
    cli("revise", out / "mueller1", "--reset", "--accept")
    assert load(out).key == first.key


def test_edits_that_revise_has_not_taken_stop_the_run(out, cli):
    with painting(out / "noted") as mask:
        mask[mask == RIGHT_VENTRICLE] = 0
    with pytest.raises(InputError, match="the files of noted have changed; run `edgewalk revise"):
        load(out)
    cli("revise", out)
    rows = read_rows(out / "summary.csv")
    write_rows(out / "summary.csv", [row | {"Patient": "A" if "mueller" in row["study"] else ""} for row in rows])
    with pytest.raises(InputError, match="a table was saved"):
        load(out)
    cli("revise", out)

    (out / "splits.csv").write_text("patient,split\nA,train\ncorrected,val\nnoted,test\nrejected,test")
    loaded = load(out)
    assert loaded.data[0].split == {"train": ["mueller1", "mueller2"], "val": ["corrected"], "test": ["noted"]}
    assert {exam.patient for exam in loaded.exams if not exam.has_right_ventricle} == {"noted"}


def test_folders_that_cannot_be_used_say_why(tmp_path, cli):
    out = write(tmp_path / "out", a=study_of(1))
    assert (
        "no accepted or corrected studies to use (left out: 1 unreviewed)"
        in cli("evaluate", "shipped", "--data", out).err
    )
    assert "results of `edgewalk segment`" in cli("evaluate", "shipped", "--task", "cscr", "--data", out).err
    write(out, b=study_of(2, ACCEPT, convention="acdc"))
    with pytest.raises(InputError, match="no reviewed result is in the val split; review more"):
        LVTask(configure(f"data={out}"))
    write(out, c=study_of(3, ACCEPT, convention="mnms"))
    with pytest.raises(InputError, match=r"several conventions \(acdc, mnms\)"):
        LVTask(configure(f"data={out}"))
    assert LVTask(configure(f"data={out}", "convention=ours")).model_settings.conventions == ("ours",)


def test_the_phases_are_those_that_a_reader_has_vouched_for():
    study = study_of(1)
    ed, es = study.ed_phase, study.es_phase
    other = min({0, 1, 2, 3} - {ed, es})
    assert checked_phases(study.corrected([ACCEPT])) == {"ed": ed, "es": es}
    assert checked_phases(study.corrected([ChoosePhase(which="es", phase=other), ACCEPT])) == {"ed": ed, "es": other}
    assert checked_phases(study.corrected([LeaveOut(slice=2, phases=[es])])) == {"es": es}
    labels = study.labels.copy()
    labels[other, 2, :2, :2] = MYOCARDIUM
    assert checked_phases(painted(study, labels)) == {}


def test_a_slice_left_out_is_empty_at_the_base_and_dropped_within_the_ventricle():
    study = study_of(1, ACCEPT, ChoosePhase(which="ed", phase=0), ChoosePhase(which="es", phase=2))
    base, _, middle, *_ = cavity_slices(study, study.ed_phase)
    ed, es = exams_of(study.corrected([LeaveOut(slice=base, phases=[study.ed_phase])]), right_ventricle=True)
    was = study.labels[study.ed_phase, base]
    assert (was == RIGHT_VENTRICLE).any() and (ed.labels[base] == np.where(was == RIGHT_VENTRICLE, was, 0)).all()
    assert (es.labels == study.labels[study.es_phase]).all()

    for exam, phase in zip(
        exams_of(study.corrected([LeaveOut(slice=middle, phases=[study.ed_phase])]), right_ventricle=True),
        (study.ed_phase, study.es_phase),
        strict=True,
    ):
        assert (exam.labels == np.delete(study.labels[phase], middle, axis=0)).all()
        assert ((exam.stack.slices * 255).round() == np.delete(study.image.pixels[phase], middle, axis=0)).all()


def test_what_is_unknown_or_only_begun_is_not_taught():
    study = study_of(1, ACCEPT, scale=Scale(None, None))
    labels = study.labels.copy()
    labels[:, 3:][labels[:, 3:] == RIGHT_VENTRICLE] = 0
    labels[:, :2][labels[:, :2] == RIGHT_VENTRICLE] = 0
    ed, _ = exams_of(painted(study, labels), right_ventricle=True)
    assert (ed.stack.spacing, ed.slice_spacing, ed.has_walls, ed.has_right_ventricle) == (None, None, True, False)
    assert ed.labels.max() == MYOCARDIUM


@pytest.mark.parametrize(("persons", "sizes"), [(1, [1, 0, 0]), (2, [1, 1, 0]), (10, [8, 2, 0]), (20, [14, 2, 4])])
def test_a_persons_visits_stay_together(tmp_path, persons, sizes):
    person_of = {f"{person}-{visit}": str(person) for person in range(persons) for visit in "ab"}
    split = reviewed_split(person_of, tmp_path, others=())
    assert [len({person_of[name] for name in names}) for names in split.values()] == sizes
    assert sum(map(len, split.values())) == 2 * persons


def test_it_mixes_with_other_sets_under_its_own_name(out, tmp_path):
    for seed in (6, 7, 8):
        for side, voxels in (("images", phantom(seed).voxels), ("masks", phantom(seed).labels)):
            write_nifti(tmp_path / "north" / side / str(seed) / "ed.nii", voxels[0], phantom(seed).spacing)
    task = LVTask(configure(f"data=[{out},{tmp_path / 'north'}]"))
    assert task.model_settings.conventions == ("mnms", "north")
    assert task.describe_split() == "out: 2 train, 1 val, 0 test patients; north: 1 train, 1 val, 1 test patients"


@pytest.mark.slow
def test_fine_tuning_on_it_and_scoring_on_it(out, cli, capsys):
    run = train(configure(f"data={out}", "init=shipped", "lv.calibrate=true"))
    assert "keeps the first weights' calibration" in capsys.readouterr().out
    with store.artifact(run, "model") as folder:
        description = read_description(folder)
    assert description.settings["conventions"] == ["mnms"] and description.settings["right_ventricle"]
    assert description.trained_on == "2 patients, reviewed layout"
    stored = [store.home() / "mlflow.db", *(store.home() / "artifacts" / run).rglob("*.*")]
    assert not any(name in path.read_bytes() for path in stored for name in (b"mueller1", b"mueller2"))

    assert "has seen every patient" in cli("evaluate", run, "--data", out).err
    cli("revise", out / "noted", "--accept")
    scored = cli("evaluate", run, "--data", out)
    assert scored.code == 0 and "scoring 1 test patients" in scored.out
