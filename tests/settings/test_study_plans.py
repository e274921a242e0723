"""What `edgewalk study` and sweeps refuse before anything is read or trained."""

import subprocess

import pytest
from support import EDGEWALK, ROOT, configure

from edgewalk.errors import InputError
from edgewalk.settings import studies
from edgewalk.training import studies as running


class Accepted(Exception):
    """The study passed its checks, and went on to its data."""


@pytest.fixture
def study(monkeypatch):
    def stop(_settings):
        raise Accepted

    def start(name, *overrides, only=None):
        running.run_study(name, ["budget=smoke", *overrides], only.split(",") if only else None)

    monkeypatch.setattr(running, "announce_data", stop)
    return start


@pytest.fixture
def write_studies(tmp_path, monkeypatch):
    (tmp_path / "cscr").symlink_to(ROOT / "conf/cscr")
    monkeypatch.setattr(studies, "files", lambda _package: tmp_path)
    studies.study_plans.cache_clear()
    yield (tmp_path / "studies.yaml").write_text
    studies.study_plans.cache_clear()


@pytest.mark.parametrize(
    ("command", "only", "message"),
    [
        ("baselines model=fcn8s", "tracer", "row tracer: model=fcn8s contradicts this row, .* model=tracer"),
        ("baselines task=cscr", None, "task=cscr contradicts"),
        ("cscr-cv task=lv", None, "task=lv contradicts"),
        ("ablations preset=paper", None, "preset=paper contradicts"),
        ("ablations lv.agent.radial={lead_in:0}", "tracer", "lv.agent.radial.lead_in=0 contradicts"),
        ("ablations model=unet", "no-features", "this row's lv.agent.radial.features needs model=tracer"),
        ("ablations lv.agent.steps=20", "no-closure", "lv.agent.steps is set by the row no-closure"),
        ("cscr-cv preset=paper cscr.agent.dueling=false", None, "make R18-DDQN, not Dense-DuelDDQN"),
        ("cscr-cv cscr.gbcm=true", "Dense-Base", "make Dense-T30-P9, not Dense-Base"),
        ("cscr-grid cscr.gbcm_settings.resnet18.threshold=5", "R18-T30-P9", "make R18-T5-P9, not R18-T30-P9"),
        ("baselines lv.agent.steps=20", "unet,fcn8s", "none of these runs reads lv.agent.steps"),
        ("baselines variant=unet", None, "variant is set by `edgewalk study` itself"),
        ("learning-curve lv.train_patients=2,x", "tracer", "lv.train_patients=x must be"),
    ],
)
def test_an_override_against_a_rows_name_is_refused(study, command, only, message):
    with pytest.raises(InputError, match=message):
        study(*command.split(), only=only)


@pytest.mark.parametrize(
    ("command", "only"),
    [
        ("baselines lv.agent.steps=14000 lv.network.widths=[8,16] task=lv", "tracer,unet"),
        ("baselines preset=paper model=unet", "unet"),
        ("cv data=scans lv.folds=2 lv.fold_patients=3 hydra/launcher=joblib hydra.launcher.n_jobs=2", "tracer"),
        ("learning-curve lv.train_patients=4,8", "unet"),
        ("ablations lv.agent.steps=20", "tracer,no-closure"),
        ("cscr-cv cscr.denoise=true", "Dense-Base"),
        ("cscr-grid fold=1", "R18-Base,MV2-DDQN,R50-DuelDQN,MV1-T50-P11,R34-T20-P9-DuelDDQN"),
    ],
)
def test_other_overrides_are_taken(study, command, only):
    with pytest.raises(Accepted):
        study(*command.split(), only=only)


@pytest.mark.slow
@pytest.mark.parametrize("budget", ["smoke", "quick", "full"])
@pytest.mark.parametrize("name", studies.study_plans())
def test_every_study_passes_its_own_checks(study, name, budget):
    with pytest.raises(Accepted):
        study(name, f"budget={budget}")


def test_a_row_alone_gets_its_studys_base():
    assert len(studies.study_plan("cscr-grid").models) == 50
    assert configure("study=cscr-grid", "variant=MV2-DDQN").cscr.for_model().system_name == "MV2-DDQN"
    with pytest.raises(InputError, match="baselines has no model 'nope'; choose from tracer, unet"):
        configure("study=baselines", "variant=nope")


BAD_FILES = {
    "": "must hold studies",
    "- s": "must hold studies",
    "s:": "must be a group of settings",
    "s: {model: {a: []}}": "model must be one of base, models",
    "s: {models: {}}": "at least one row",
    "s: {models: {a: model=unet}}": "models.a=model=unet must be a list of overrides",
    "s: {models: {a: }}": "models.a=null must be a list of overrides",
    "s: {models: {a: [], a: [seed=1]}}": "line 1 repeats the name 'a'",
    "s: {models: {my model (v2): []}}": r"the name 'my model \(v2\)' in models must be letters and digits",
    "s: {models: {a: []}, sweep: lv.train_patients}": "need each other",
    "s: {models: {a: []}, sizes: [3]}": "need each other",
    "s: {models: {a: []}, sizes: 3}": "sizes=3 must be a list",
    "s: {models: {a: []}, without_agent: [b]}": "without_agent has 'b', which must be one of a",
    "s: {models: {a: []}, published: {acdc: {b: 0.9}}}": "published.acdc has 'b'",
    "s: {models: {a: []}, group_by: lv.nope}": "group_by=lv.nope must be a setting",
    "s: {models: {a: [], b: [lv.agent.discount=7]}}": "row b: lv.agent.discount=7 must be",
    "s: {models: {a: [], b: [lv.agent.grid.stride=3]}}": "row b: this row's lv.agent.grid.stride needs",
    "s: {models: {a: [not an override]}}": "cannot be read as KEY=VALUE",
    "s: {models: {R18-Base: []}, grid: {backbones: [resnet18], corrections: {Base: []}}}": "both models and grid",
}


@pytest.mark.parametrize("text", BAD_FILES)
def test_a_fault_in_the_file_gets_one_line(study, write_studies, text):
    write_studies(text)
    with pytest.raises(InputError, match=BAD_FILES[text]):
        study("s")


def test_a_name_that_looks_like_a_number_stays_text(study, write_studies):
    write_studies("s: {models: {1e-3: [lv.agent.learning_rate=1e-3], my model v2: [], 5: []}, group_by: seed}")
    with pytest.raises(Accepted):
        study("s")


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("model=unet,fcn8s lv.agent.steps=20", "none of these runs reads lv.agent.steps"),
        ("lv.network.epochs=1,9", "must be at least 9"),
    ],
)
def test_a_sweep_is_checked_before_its_first_job(sweep, message):
    ran = subprocess.run([*EDGEWALK, "train", "-m", "budget=smoke", *sweep.split()], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout, len(ran.stderr.splitlines())) == (1, "", 1) and message in ran.stderr
