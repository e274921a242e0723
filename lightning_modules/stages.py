"""Fitting one network of a model: resumable, and done once for all the runs of a study."""

import logging
import os
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from lightning import Callback, LightningDataModule, LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import nn
from tqdm import tqdm

from datamodules.cache import digest
from imaging.errors import InputError, first_line
from lightning_modules import store
from lightning_modules.tracking import Config, TrackedRun
from networks.blocks import gains_from_bf16

CHECKPOINT_VERSION = 1
Preparation = Callable[[], tuple[LightningModule, LightningDataModule | None]]


class Progress(Callback):
    """A bar on a terminal, and a line an epoch everywhere."""

    def __init__(self, stage: str) -> None:
        self.stage = stage

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.started, self.label = time.perf_counter(), f"{self.stage} {trainer.current_epoch + 1}/{trainer.max_epochs}"
        shown = trainer.is_global_zero and sys.stderr.isatty()
        self.bar = tqdm(total=trainer.num_training_batches, desc=self.label, leave=False, disable=not shown)

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        self.bar.update()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.bar.close()
        del self.bar  # it cannot be sent to another process
        scores = "".join(f"  {name} {value:.4g}" for name, value in trainer.progress_bar_metrics.items())
        if trainer.is_global_zero:
            print(f"  {self.label}{scores}  ({time.perf_counter() - self.started:.0f} s)", flush=True)


class Checkpoint(Callback):
    def __init__(self, path: Path) -> None:
        self.path = path

    def on_save_checkpoint(self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint["format_version"] = CHECKPOINT_VERSION

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if not all(parameter.isfinite().all() for parameter in module.parameters()):
            raise InputError("the loss became NaN; lower the learning rate. The last good checkpoint is kept")
        partial = self.path.with_suffix(".partial")
        trainer.save_checkpoint(partial)
        if trainer.is_global_zero:
            partial.replace(self.path)  # in one move, so that a kill never leaves half a checkpoint


def training_device(accelerator: str) -> torch.device:
    if accelerator not in ("auto", "cpu", "cuda") or (accelerator == "cuda" and not torch.cuda.is_available()):
        raise InputError(f"accelerator={accelerator} is not available here; use auto or cpu")
    return torch.device("cuda" if accelerator != "cpu" and torch.cuda.is_available() else "cpu")


class Stages:
    def __init__(self, config: Config, run: TrackedRun, data_key: str) -> None:
        self.config, self.run, self.data_key = config, run, data_key
        self.device = training_device(config["accelerator"])
        self.scope = digest(config["stage_scope"] or config["parent"] or run.id)
        logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
        logging.getLogger("lightning.fabric").setLevel(logging.ERROR)
        warnings.filterwarnings("ignore", module=r"lightning\.")
        warnings.filterwarnings("ignore", ".*LeafSpec")

    def fit(self, name: str, network: nn.Module, settings: Config, depends_on: object, prepare: Preparation) -> str:
        """Train `network` in place, or load it if the same stage has finished. Returns the stage's key."""
        key = digest(name, settings, depends_on, self.data_key, self.config["seed"], self.config["init"])
        folder = store.home() / "stages" / self.scope / key
        folder.mkdir(parents=True, exist_ok=True)
        with store.lock(f"{self.scope}-{key}"):
            if not (folder / "weights.safetensors").exists():
                self._train(name, network, settings, prepare, folder)
            network.load_state_dict(safetensors.torch.load_file(folder / "weights.safetensors"))
        self.run.log_metrics({f"training/{name}/minutes": float((folder / "seconds").read_text()) / 60})
        network.to(self.device).eval()
        return key

    def _train(self, name: str, network: nn.Module, settings: Config, prepare: Preparation, folder: Path) -> None:
        started, checkpoint = time.perf_counter(), folder / f"{name}.ckpt"
        _check(checkpoint)
        network.to(self.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        module, data = prepare()
        processes = self.config["devices"] if data else 1  # an agent's environments are already one batch
        trainer = Trainer(
            accelerator=self.device.type,
            devices=processes,
            # Spawned processes hand their weights back, so this one owns the run through every stage.
            strategy="ddp_spawn" if processes > 1 else "auto",
            plugins=[LightningEnvironment()],  # a Slurm task is one whole job, not a rank
            precision="bf16-mixed" if settings["mixed_precision"] and gains_from_bf16(self.device.type) else "32-true",
            max_epochs=settings["epochs"],
            logger=self.run.logger(name),
            callbacks=[Progress(name), Checkpoint(checkpoint)],
            log_every_n_steps=max(1, (settings["steps"] or 10_000) // 50) if data else 1,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
            default_root_dir=folder,
        )
        trainer.fit(module, datamodule=data, ckpt_path=checkpoint if checkpoint.exists() else None, weights_only=True)
        self.run.client.log_artifact(self.run.id, os.fspath(checkpoint), "checkpoints")
        (folder / "seconds").write_text(str(time.perf_counter() - started))
        weights = {key: tensor.cpu().contiguous() for key, tensor in network.state_dict().items()}
        safetensors.torch.save_file(weights, folder / "partial")
        (folder / "partial").replace(folder / "weights.safetensors")
        checkpoint.unlink()


def _check(checkpoint: Path) -> None:
    if not checkpoint.exists():
        return
    try:
        newer = torch.load(checkpoint, "cpu", weights_only=True)["format_version"] > CHECKPOINT_VERSION
    except Exception as error:
        cause = first_line(error)[:80]
        raise InputError(f"{checkpoint}: damaged ({cause}); delete it to train this stage again") from error
    if newer:
        raise InputError(f"{checkpoint}: written by a newer edgewalk")
