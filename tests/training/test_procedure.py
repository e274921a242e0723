import os
import sqlite3
import subprocess
import sys

import numpy as np
import pytest
import torch
from support import configure, result_of

from edgewalk.datamodules.simulation.files import write_nifti, write_radial_scans
from edgewalk.errors import InputError
from edgewalk.models.loading import SHIPPED
from edgewalk.models.model import read_description
from edgewalk.networks.blocks import gains_from_bf16
from edgewalk.tracking import store
from edgewalk.training import callbacks
from edgewalk.training.procedure import train

TWO_EPOCHS = [f"lv.{stage}.epochs=2" for stage in ("locator", "network", "agent")]


def data_of(run_id):
    return store.find_run(run_id).data


def weights_of(run_id):
    with store.artifact(run_id, "model/weights.safetensors") as path:
        return path.read_bytes()


def artifacts(run_id, folder=None):
    found = store.connect().list_artifacts(run_id, folder)
    return {name for one in found for name in (artifacts(run_id, one.path) if one.is_dir else [one.path])}


@pytest.fixture(scope="module")
def tracer():
    return train(configure(*TWO_EPOCHS))


@pytest.fixture(scope="module")
def own_data(tmp_path_factory, cine):
    root = tmp_path_factory.mktemp("Clinic Smith")
    for number, patient in enumerate(["Jane Doe", "John Doe", "Erika Muster", "Max Muster"]):
        for name, phase in (("ed", 0), ("es", 3)):
            write_nifti(
                root / "images" / patient / f"{name}.nii.gz", np.roll(cine.voxels[phase], 3 * number, 1), cine.spacing
            )
            write_nifti(
                root / "masks" / patient / f"{name}.nii.gz", np.roll(cine.labels[phase], 3 * number, 1), cine.spacing
            )
    return root


def test_a_run_holds_what_is_needed_to_judge_and_repeat_it(tracer):
    data = data_of(tracer)
    scores = {
        f"{part}/{name}"
        for part in ("val", "test")
        for name in ("f_measure", "precision", "recall", "apd", "apd_mm", "dice_ed", "ef_error")
    }
    curves = {
        f"training/agent/{name}"
        for name in ("td_loss", "mean_q", "steps_per_second", "reward/approach", "val/f_measure")
    }
    assert scores | curves | {
        "training/network/loss",
        "test/without_agent/f_measure",
        "test/mean_shape/f_measure",
    } <= set(data.metrics)
    assert data.metrics["headline/f_measure"] == data.metrics["test/f_measure"]
    assert (data.tags["simulated_data"], data.params["seed"], data.params["lv.agent.steps"]) == ("true", "0", "10")
    pictures = {f"pictures/{name}.png" for name in ("traces/epoch_01", "traces/epoch_02", "states_by_q", "test_worst")}
    assert pictures | {"config.yaml", "checkpoints/agent.ckpt", "model/model.json"} <= artifacts(tracer)
    assert store.find_run(tracer).info.status == "FINISHED"


@pytest.mark.parametrize("stop_in", ["network", "agent"])
def test_a_stopped_run_resumes_to_the_same_weights(stop_in, tracer, monkeypatch):
    save = callbacks.Checkpoint.on_train_epoch_end

    def stop_after_first_epoch(self, *arguments):
        save(self, *arguments)
        if self.path.stem == stop_in:
            raise RuntimeError("stopped")

    config = configure(*TWO_EPOCHS, f"experiment={stop_in}")
    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="stopped"):
        patch.setattr(callbacks.Checkpoint, "on_train_epoch_end", stop_after_first_epoch)
        train(config)
    (failed,) = store.connect().search_runs([store.experiment_id(store.connect(), stop_in)])
    assert failed.info.status == "FAILED"

    (checkpoint,) = store.home().rglob(f"stages/*/*/{stop_in}.ckpt")
    whole = checkpoint.read_bytes()
    checkpoint.write_bytes(whole[:1000])
    with pytest.raises(InputError, match="damaged"):
        train(config)
    checkpoint.write_bytes(whole)

    assert train(config) == failed.info.run_id
    assert weights_of(failed.info.run_id) == weights_of(tracer)
    assert data_of(failed.info.run_id).metrics["test/f_measure"] == data_of(tracer).metrics["test/f_measure"]


def test_a_processor_without_bfloat16_trains_in_float32(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    gains_from_bf16.cache_clear()
    try:
        assert data_of(train(configure("lv.network.steps=20"))).metrics["test/without_agent/f_measure"] > 0.8
    finally:
        gains_from_bf16.cache_clear()


def test_a_nan_loss_fails_the_run_in_one_line():
    with pytest.raises(InputError, match="NaN"):
        train(configure("lv.locator.learning_rate=1e30", "experiment=diverged"))
    (run,) = store.connect().search_runs([store.experiment_id(store.connect(), "diverged")])
    assert run.info.status == "FAILED"


def test_the_papers_preset_logs_its_three_rewards():
    assert {f"training/agent/reward/{term}" for term in ("Rd", "Re", "Rp")} <= set(
        data_of(train(configure("preset=paper"))).metrics
    )


def test_fine_tuning_on_own_data_keeps_names_out_of_the_store(own_data, cli, tmp_path):
    full = ["budget=full", "lv.agent.scenes=16", "lv.agent.validation_slices=4"]
    short = [
        f"lv.{stage}.{key}"
        for stage in ("locator", "network", "agent")
        for key in ("steps=1", "epochs=1", "learning_rate=1e-6")
    ]
    run = train(configure(f"data='{own_data}'", "label=1", "init=shipped", *full, *short, "lv.agent.steps=5"))
    assert data_of(run).metrics["test/dice"] > 0.8  # after so few steps, only the first weights can explain this
    stored = [
        store.home() / "mlflow.db",
        *(path for path in (store.home() / "artifacts" / run).rglob("*") if path.is_file()),
    ]
    assert not any(name in path.read_bytes() for path in stored for name in (b"Jane Doe", b"Muster", b"Clinic Smith"))

    assert cli("export", run, "-o", tmp_path / "model").code == 0
    for name, model in (("by id", run), ("by folder", tmp_path / "model")):
        assert cli("segment", own_data / "images/Jane Doe/ed.nii.gz", "-o", tmp_path / name, "--model", model).code == 0
    first, second = result_of(tmp_path / "by id/ed"), result_of(tmp_path / "by folder/ed")
    assert first == second and first["model"]["run_id"] == run and first["mass_g"] is None

    ran = cli("evaluate", run, "--data", own_data, "--label", 1, "--degraded")
    assert "3 patients were in this model's training or validation data; they are left out" in ran.out
    evaluation = data_of(ran.out.split("Run:")[1].split()[0]).metrics
    assert evaluation["test/dice"] == data_of(run).metrics["test/dice"] and evaluation["doubt/results"] == 22


def test_cscr_with_the_papers_preset():
    run = train(configure("task=cscr", "preset=paper", "cscr.ilm.backbone=mobilenet_v1", "cscr.gbcm=true"))
    assert store.find_run(run).info.run_name == "MV1-T50-P11-DuelDDQN-fold1"
    losses = {f"training/ilm/{name}_loss" for name in ("class", "box", "key_point")}
    scores = {
        f"{part}/{name}"
        for part in ("val", "test")
        for name in ("aed", "aed_left", "aed_by_patient", "correction_rate", "diameter_error")
    }
    assert losses | scores | {"training/agent_left/mean_q", "training/agent_right/reward/approach"} <= set(
        data_of(run).metrics
    )
    assert "pictures/test_paths.png" in artifacts(run)


def test_measurements_train_a_model_that_measure_runs(cli, tmp_path):
    scans = write_radial_scans(tmp_path / "eye", 4, 300, 1)
    cli("measure", scans, "-o", tmp_path / "out")
    cli("revise", tmp_path / "out/eye", "--accept")
    run = train(configure("task=cscr", f"data={tmp_path / 'out'}"))
    assert "training/ilm/fluid_loss" in data_of(run).metrics  # one eye leaves none to score on
    assert cli("measure", scans, "-o", tmp_path / "again", "--model", run).code == 0
    assert result_of(tmp_path / "again/eye")["model"]["run_id"] == run


def test_training_says_that_it_is_simulated_and_opens_no_connection(tmp_path):
    script = (
        "import os, runpy, sys\n"
        "def refuse(event, arguments):\n"
        "    if event in ('socket.connect', 'socket.getaddrinfo', 'socket.gethostbyname', 'socket.sendto'):\n"
        "        print('network:', event, arguments, file=sys.stderr, flush=True)\n"
        "        os._exit(3)\n"
        "sys.addaudithook(refuse)\n"
        "runpy.run_module('edgewalk', run_name='__main__')\n"
    )
    # MLflow keeps quiet of its own accord under CI and pytest, which would hide the very thing that is tested.
    plain = {key: os.environ[key] for key in ("PATH", "HOME") if key in os.environ}
    ran = subprocess.run(
        [sys.executable, "-c", script, "train", "budget=smoke", "model=unet"],
        cwd=tmp_path,
        env=plain,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    assert "phantom" in ran.stdout.splitlines()[0] and "make ui" in ran.stdout.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["runs"] and len(
        list(tmp_path.glob("runs/pictures/*/*.png"))
    ) == 1


@pytest.mark.slow
def test_a_locked_store_gets_one_line(tmp_path):
    uri = f"sqlite:///{tmp_path / 'locked.db'}?timeout=0.1"
    store.MlflowClient(uri).create_experiment("x", str(tmp_path))
    with sqlite3.connect(tmp_path / "locked.db") as holder:
        holder.execute("BEGIN IMMEDIATE")
        command = [sys.executable, "-m", "edgewalk", "train", "budget=smoke"]
        ran = subprocess.run(command, env=os.environ | {"MLFLOW_TRACKING_URI": uri}, capture_output=True, text=True)
    assert ran.returncode == 1 and len(ran.stderr.splitlines()) == 1 and "locked" in ran.stderr


def test_fine_tuned_weights_keep_the_terms_and_patients_of_their_first_weights():
    run = train(configure("task=cscr", "init=shipped", "terms='For my own use.'"))
    with store.artifact(run, "model") as folder:
        tuned, shipped = read_description(folder), read_description(SHIPPED / "cscr")
    assert tuned.terms.startswith("For my own use.") and tuned.terms.endswith(shipped.terms)
    assert set(tuned.seen) > set(shipped.seen)
