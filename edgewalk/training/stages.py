"""Fitting one network of a model: resumable, and done once for all the runs of a study."""

import logging
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from lightning import LightningDataModule, LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import nn

from edgewalk.files import atomic_write, fingerprint
from edgewalk.networks.blocks import gains_from_bf16
from edgewalk.settings.run import RunSettings
from edgewalk.settings.stages import StageSettings
from edgewalk.tracking import store
from edgewalk.tracking.runs import TrackedRun
from edgewalk.training.callbacks import Checkpoint, Progress, StageLogger, numpy_scores_allowed

POINTS_A_CURVE = 50
ASSUMED_STEPS = 10_000  # spaces the curves' points where a stage counts epochs alone


@dataclass(frozen=True)
class Stage:
    name: str
    network: nn.Module
    settings: StageSettings
    depends_on: object  # plain values outside `settings` that change what it learns
    # Called only if the stage has to be trained. An agent has no data module: it makes its own experience.
    prepare: Callable[[], tuple[LightningModule, LightningDataModule | None]]


class StageTrainer:
    """Fits the stages of one run. `data_key` tells its training data from any other."""

    def __init__(self, settings: RunSettings, run: TrackedRun, data_key: str, device: torch.device) -> None:
        self.settings = settings
        self.run = run
        self.data_key = data_key
        self.device = device
        self.scope = fingerprint(settings.stage_scope or settings.parent or run.id)
        _quieten_lightning()

    def fit(self, stage: Stage) -> str:
        """Train the stage's network in place, or load it if the same stage has finished. Returns the stage's key."""
        settings = self.settings
        key = fingerprint(
            stage.name, stage.settings.plain(), stage.depends_on, self.data_key, settings.seed, settings.init
        )
        folder = store.home() / "stages" / self.scope / key
        folder.mkdir(parents=True, exist_ok=True)
        with store.lock(f"{self.scope}-{key}"):
            if not (folder / "weights.safetensors").exists():
                self._train(stage, folder)
            stage.network.load_state_dict(safetensors.torch.load_file(folder / "weights.safetensors"))
        seconds = float((folder / "seconds").read_text())
        self.run.log_metrics({f"training/{stage.name}/minutes": seconds / 60})
        if stage.settings.steps:
            self.run.log_metrics({f"training/{stage.name}/steps_taken": stage.settings.steps_taken})
        stage.network.to(self.device).eval()
        return key

    def _train(self, stage: Stage, folder: Path) -> None:
        started = time.perf_counter()
        checkpoint = Checkpoint(folder / f"{stage.name}.ckpt")
        resume_from = checkpoint.to_resume()
        stage.network.to(self.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        module, data = stage.prepare()
        trainer = self._trainer(stage, checkpoint, supervised=data is not None)
        with numpy_scores_allowed():
            trainer.fit(module, datamodule=data, ckpt_path=resume_from, weights_only=True)
        self.run.log_file(checkpoint.path, "checkpoints")
        (folder / "seconds").write_text(str(time.perf_counter() - started))
        weights = {key: tensor.cpu().contiguous() for key, tensor in stage.network.state_dict().items()}
        with atomic_write(folder / "weights.safetensors") as partial:
            safetensors.torch.save_file(weights, partial)
        checkpoint.path.unlink()

    def _trainer(self, stage: Stage, checkpoint: Checkpoint, supervised: bool) -> Trainer:
        processes = self.settings.devices if supervised else 1  # an agent's environments are already one batch
        use_bf16 = stage.settings.mixed_precision and gains_from_bf16(self.device.type)
        log_every = max(1, (stage.settings.steps or ASSUMED_STEPS) // POINTS_A_CURVE) if supervised else 1
        return Trainer(
            accelerator=self.device.type,
            devices=processes,
            # Spawned processes hand their weights back, so this one owns the run through every stage.
            strategy="ddp_spawn" if processes > 1 else "auto",
            plugins=[LightningEnvironment()],  # a Slurm task is one whole job, not a rank
            precision="bf16-mixed" if use_bf16 else "32-true",
            max_epochs=stage.settings.epochs,
            # MLflow lists metrics by name, and with this prefix the test scores come before the curves.
            logger=StageLogger(tracking_uri=store.tracking_uri(), run_id=self.run.id, prefix=f"training/{stage.name}"),
            callbacks=[Progress(stage.name), checkpoint],
            log_every_n_steps=log_every,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
            default_root_dir=checkpoint.path.parent,
        )


def _quieten_lightning() -> None:
    """Hide Lightning's notices and warnings, which question deliberate choices and would repeat for every stage."""
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    logging.getLogger("lightning.fabric").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", module=r"lightning\.")
    warnings.filterwarnings("ignore", ".*LeafSpec")
