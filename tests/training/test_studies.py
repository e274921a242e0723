"""Whole commands in processes of their own: make targets, launchers, kills and DDP."""

import os
import re
import subprocess
import sys

import pytest
import torch
from mlflow import MlflowClient
from support import EDGEWALK, ROOT, configure
from support.servers import serving

from edgewalk.datamodules.lv.samples import CropSamples
from edgewalk.lv.model import LVModel
from edgewalk.networks.blocks import mixed_precision
from edgewalk.tracking import store
from edgewalk.training.lv import LVTask
from edgewalk.training.procedure import train

pytestmark = pytest.mark.slow
SMOKE = ["budget=smoke", "accelerator=cpu"]


def run(command, **environment):
    ran = subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True, timeout=600)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


def family(output, client=None):
    client = client or store.connect()
    parent = client.get_run(re.search(r"Study: (\w+)", output)[1])
    children = client.search_runs([parent.info.experiment_id], f"tags.`mlflow.parentRunId` = '{parent.info.run_id}'")
    assert {one.info.status for one in [parent, *children]} == {"FINISHED"}
    return parent, children


def make(target, *overrides):
    return run(["make", target, f"ARGS={' '.join([*SMOKE, *overrides])}"])


def test_baselines_share_a_locator_and_metric_keys_and_a_second_start_skips_them():
    _, children = family(make("baselines"))
    assert sum("training/locator/loss" in child.data.metrics for child in children) == 1
    assert (
        len({frozenset(key for key in child.data.metrics if re.fullmatch(r"test/\w+", key)) for child in children}) == 1
    )
    assert len(children) == make("baselines").count("Skipped") == 6


def test_cv_puts_mean_and_spread_on_the_parent():
    parent, children = family(make("cv"))
    scores = [child.data.metrics["test/f_measure"] for child in children if child.data.tags["model"] == "unet"]
    assert (len(children), len(scores)) == (18, 3) and "unet/test/f_measure_std" in parent.data.metrics
    assert parent.data.metrics["unet/test/f_measure_mean"] == pytest.approx(sum(scores) / 3)


def test_learning_curve():
    parent, children = family(make("learning-curve", "--only tracer"))
    assert {child.info.run_name for child in children} == {"tracer-n3", "tracer-n4"}
    assert (store.home() / "studies" / parent.info.run_id / "learning_curve.png").exists()


def test_ablations():
    params = {child.info.run_name: child.data.params for child in family(make("ablations"))[1]}
    assert (params["paper-SP"]["lv.agent.grid.layers"], params["paper-SP"]["preset"]) == ("SP", "paper")
    assert (params["no-features"]["lv.agent.radial.features"], len(params)) == ("False", 13)


def test_the_cscr_grid_trains_each_network_once():
    _, children = family(make("cscr-grid", "fold=1"))
    trained = [
        sum(key in child.data.metrics for child in children)
        for key in ("training/ilm/loss", "training/agent_left/td_loss")
    ]
    assert (len(children), trained) == (50, [5, 4])


def test_make_passes_any_folder_name_as_text(tmp_path):
    name = tmp_path / "a b,c='$(touch x)' [é]"
    ran = subprocess.run(["make", "train-cscr", f"DATA={name}"], cwd=ROOT, capture_output=True, text=True)
    assert f"error: {name}: no such data folder" in ran.stderr


def test_joblib_jobs_share_the_sqlite_store(tmp_path):
    command = [*EDGEWALK, "study", "cscr-cv", *SMOKE, "hydra/launcher=joblib", "hydra.launcher.n_jobs=3"]
    output = run(command, EDGEWALK_HOME=str(tmp_path))
    client = MlflowClient(f"sqlite:///{tmp_path / 'mlflow.db'}")
    points = [
        len(client.get_metric_history(child.info.run_id, "training/ilm/loss")) for child in family(output, client)[1]
    ]
    assert sorted(points) == [0, 0, 0, 4, 4, 4]


def test_submitit_against_a_tracking_server(tmp_path):
    server = [sys.executable, "-m", "mlflow", "server", "--host", "127.0.0.1", "--workers", "1"]
    server += [
        "--backend-store-uri",
        f"sqlite:///{tmp_path / 'server.db'}",
        "--artifacts-destination",
        str(tmp_path / "files"),
    ]
    with serving(server, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false") as address:
        command = [*EDGEWALK, "study", "baselines", "--only", "tracer,fcn8s", *SMOKE, "hydra/launcher=submitit_local"]
        output = run(command, MLFLOW_TRACKING_URI=address, EDGEWALK_HOME=str(tmp_path / "home"))
        children = family(output, MlflowClient(address))[1]
        run([*EDGEWALK, "export", children[0].info.run_id, "-o", tmp_path / "model"], MLFLOW_TRACKING_URI=address)
    assert len(children) == 2 and (tmp_path / "model/weights.safetensors").exists()
    assert not (tmp_path / "home/mlflow.db").exists()


def test_kill_9_resumes_in_the_same_run_with_the_same_scores():
    overrides = ["experiment=killed", "lv.agent.epochs=4", "lv.agent.steps=600"]
    with subprocess.Popen([*EDGEWALK, "train", *SMOKE, *overrides], stdout=subprocess.PIPE, text=True) as training:
        next(line for line in training.stdout if "agent 2/4" in line)
        training.kill()
    (killed,) = store.connect().search_runs([store.experiment_id(store.connect(), "killed")])
    assert killed.info.status != "FINISHED"
    output = run([*EDGEWALK, "train", *SMOKE, *overrides])
    assert f"Run:     {killed.info.run_id}" in output and "agent 1/4" not in output
    unbroken = store.find_run(train(configure(*overrides[1:]))).data.metrics
    resumed = store.find_run(killed.info.run_id).data.metrics
    assert [resumed[key] for key in ("test/apd", "training/agent/td_loss")] == [
        unbroken[key] for key in ("test/apd", "training/agent/td_loss")
    ]


def test_ddp_scores_the_whole_validation_set_once():
    output = run([*EDGEWALK, "train", *SMOKE, "devices=2", "lv.network.steps=30"], GLOO_SOCKET_IFNAME="lo")
    run_id = re.search(r"Run: +(\w+)", output)[1]
    with store.artifact(run_id, "model") as folder:
        model = LVModel.load(folder, trainable=True).eval()
    samples = CropSamples(LVTask(configure()).parts["val"], model.settings, False, 0)
    crops, masks, _ = torch.utils.data.default_collate([samples[index] for index in range(len(samples))])
    with mixed_precision(torch.device("cpu")):
        found, true = model.network(crops.permute(0, 3, 1, 2)).region[:, 0] > 0, masks[..., 0] > 0.5
    expected = (2 * (found & true).sum() / (found.sum() + true.sum())).item()
    assert expected > 0.7
    assert store.find_run(run_id).data.metrics["training/network/val/pixel_f_measure"] == pytest.approx(
        expected, abs=5e-4
    )
