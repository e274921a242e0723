import numpy as np
import pandas as pd
import pytest
from support import configure

from edgewalk.evaluation.comparison.query import query_runs
from edgewalk.evaluation.comparison.statistics import paired_difference
from edgewalk.tracking import store
from edgewalk.tracking.runs import RunRequest, tracked_run
from edgewalk.training.procedure import train


def test_compare(cli, tmp_path):
    tracer, baseline = (train(configure(f"model={name}", "stage_scope=compared")) for name in ("tracer", "fcn8s"))
    ran = cli("compare", tracer, baseline, "-o", tmp_path)
    assert (
        f"| fcn8s | {store.find_run(baseline).data.metrics['test/f_measure']:.4f} |" in ran.out
        and "simulated" in ran.out
    )
    assert pd.read_csv(tmp_path / "table.csv").model.tolist() == ["tracer", "tracer, without agent", "fcn8s"]
    assert {"box_plot.png", "bland_altman.png"} <= {path.name for path in tmp_path.iterdir()}
    assert "neither a folder nor a run" in cli("compare", "0" * 32).err


def test_an_edited_row_of_a_study_replaces_its_earlier_run():
    study = RunRequest(
        name="baselines", experiment="edited", params={"study": "baselines"}, data_key="", tags={"study": "baselines"}
    )
    with tracked_run(study) as parent:
        row = ["experiment=edited", f"parent='{parent.id}'", "skip_finished=true", "model=mean_shape"]
        for steps in (4, 5, 4):
            asked_for = train(configure(*row, f"lv.network.steps={steps}").replace(variant="gone"))
            assert [run.info.run_id for run in query_runs([parent.id], "test").rows[0].runs] == [asked_for]


def test_the_bootstrap_resamples_patients_and_not_slices():
    effects = np.random.default_rng(0).normal(1, 0.5, 40)
    scores = pd.Series(effects.repeat(50), pd.MultiIndex.from_product([range(40), range(50)]))
    mean, low, high = paired_difference(scores, 0 * scores)
    reach = 1.96 * effects.std() / 40**0.5
    assert (mean, low, high) == pytest.approx(
        (effects.mean(), effects.mean() - reach, effects.mean() + reach), abs=0.01
    )
