"""What Lightning's Trainer is given for each stage: progress lines, checkpoints and a logger."""

import sys
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import MLFlowLogger
from tqdm import tqdm

from edgewalk.console import tell
from edgewalk.errors import InputError, first_line
from edgewalk.files import atomic_write, check_format_version

CHECKPOINT_VERSION = 1


def numpy_scores_allowed() -> AbstractContextManager[None]:
    """Let a `weights_only` load read NumPy floats too, as stored checkpoints hold their best score. It runs no code."""
    rebuild_scalar = np.float64(0).__reduce__()[0]
    return torch.serialization.safe_globals(
        [rebuild_scalar, np.dtype, np.dtypes.Float64DType, np.dtypes.Float32DType]  # type: ignore[list-item]
    )


class Progress(Callback):
    """A bar on a terminal, and a line an epoch everywhere."""

    def __init__(self, stage: str) -> None:
        self.stage = stage

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.started = time.perf_counter()
        self.label = f"{self.stage} {trainer.current_epoch + 1}/{trainer.max_epochs}"
        shown = trainer.is_global_zero and sys.stderr.isatty()
        self.bar = tqdm(total=trainer.num_training_batches, desc=self.label, leave=False, disable=not shown)

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, *_: Any) -> None:
        self.bar.update()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.bar.close()
        del self.bar  # it cannot be sent to another process
        scores = "".join(f"  {name} {value:.4g}" for name, value in trainer.progress_bar_metrics.items())
        if trainer.is_global_zero:
            tell(f"  {self.label}{scores}  ({time.perf_counter() - self.started:.0f} s)")


class Checkpoint(Callback):
    """Keeps the last epoch whose weights are finite."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def to_resume(self) -> Path | None:
        """Give the checkpoint's path if there is one, having checked that it can be read."""
        if not self.path.exists():
            return None
        try:
            with numpy_scores_allowed():
                version = torch.load(self.path, "cpu", weights_only=True)["format_version"]
        except Exception as error:
            cause = first_line(error)[:80]
            raise InputError(f"{self.path}: damaged ({cause}); delete it to train this stage again") from error
        check_format_version(self.path, version, CHECKPOINT_VERSION)
        return self.path

    def on_save_checkpoint(self, trainer: Trainer, module: LightningModule, checkpoint: dict[str, Any]) -> None:
        checkpoint["format_version"] = CHECKPOINT_VERSION

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if not all(parameter.isfinite().all() for parameter in module.parameters()):
            raise InputError("the loss became NaN; lower the learning rate. The last good checkpoint is kept")
        if trainer.is_global_zero:
            with atomic_write(self.path) as partial:
                trainer.save_checkpoint(partial)
        else:  # under DDP every process must take part, though only the first writes
            trainer.save_checkpoint(self.path)


class StageLogger(MLFlowLogger):
    LOGGER_JOIN_CHAR = "/"

    def finalize(self, status: str = "success") -> None:
        """Do nothing: the end of a stage is not the end of the run, whose status `tracked_run` alone sets."""
