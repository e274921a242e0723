"""Stopped runs go on: with every preset and task, from their data's folder, and on other hardware."""

import shutil

import numpy as np
import pytest
import torch
from support import configure
from support.datasets import write_acdc

from edgewalk.errors import InputError
from edgewalk.tracking import store
from edgewalk.training import callbacks
from edgewalk.training.procedure import train

CUDA_GENERATOR_STATE = torch.zeros(16, dtype=torch.uint8)  # a seed and an offset
SHORT_WALKS = ["lv.agent.grid.max_steps=10", "lv.agent.grid.homing_after=5"]
TINY = ["lv.locator.widths=[8,8]", "lv.locator.steps=1", "lv.network.steps=1"]


class Stopped(Exception):
    pass


def stop_in_the_agent(settings, monkeypatch):
    save = callbacks.Checkpoint.on_train_epoch_end
    paths = []

    def save_and_stop(self, *arguments):
        save(self, *arguments)
        if self.path.stem.startswith("agent"):
            paths.append(self.path)
            raise Stopped

    with monkeypatch.context() as patch, pytest.raises(Stopped):
        patch.setattr(callbacks.Checkpoint, "on_train_epoch_end", save_and_stop)
        train(settings)
    return paths[0]


def weights_of(run_id):
    with store.artifact(run_id, "model/weights.safetensors") as path:
        return path.read_bytes()


def test_a_numpy_score_from_a_gpu_with_the_runs_inside_the_data(tmp_path, cine, monkeypatch, capsys, home):
    data = write_acdc(tmp_path / "acdc", cine)
    store.connect()
    (data / "runs").mkdir()
    shutil.copy(home / "mlflow.db", data / "runs")  # making a store takes seconds
    monkeypatch.chdir(data)
    monkeypatch.delenv("EDGEWALK_HOME")
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    overrides = ["preset=paper", "data=.", "lv.agent.epochs=2", *SHORT_WALKS, *TINY]
    path = stop_in_the_agent(configure(*overrides, "accelerator=auto"), monkeypatch)

    checkpoint = torch.load(path, weights_only=True)
    checkpoint["loop"]["best"]["score"] = np.float64(checkpoint["loop"]["best"]["score"])
    checkpoint["random"] = CUDA_GENERATOR_STATE
    with monkeypatch.context() as patch:
        patch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
        torch.save(checkpoint, path)
    (data / "train.log").write_text(capsys.readouterr().out)

    train(configure(*overrides))
    output = capsys.readouterr().out
    assert "Continuing run" in output and "agent 2/2" in output and "agent 1/2" not in output


def test_a_checkpoint_may_hold_no_other_object(tmp_path):
    torch.save({"format_version": 1, "score": np.array([print], object)}, tmp_path / "agent.ckpt")
    with pytest.raises(InputError, match="damaged"):
        callbacks.Checkpoint(tmp_path / "agent.ckpt").to_resume()


@pytest.mark.slow
@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("task", ["lv", "cscr"])
def test_every_preset_and_task_ends_as_if_unbroken(task, preset, monkeypatch, capsys):
    overrides = [f"task={task}", f"preset={preset}", f"{task}.agent.epochs=2", *(TINY if task == "lv" else [])]
    settings = configure(*overrides, "experiment=resumed")
    stop_in_the_agent(settings, monkeypatch)
    resumed = train(settings)
    assert f"Continuing run {resumed}" in capsys.readouterr().out
    assert weights_of(resumed) == weights_of(train(configure(*overrides, "experiment=unbroken")))
