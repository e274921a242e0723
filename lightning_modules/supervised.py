"""What every supervised stage shares."""

import math
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor, nn
from torch.utils.data import Dataset

from edgewalk.datamodules.loading import SampleDataModule
from edgewalk.lightning_modules.optimisers import build_optimiser
from edgewalk.settings.stages import StageSettings


class SupervisedModule(LightningModule):
    def __init__(self, network: nn.Module, settings: StageSettings) -> None:
        super().__init__()
        self.network = network
        self.settings = settings

    def losses(self, batch: Any) -> dict[str, Tensor]:
        """Compute the terms of the loss by name, each already weighted."""
        raise NotImplementedError

    def training_step(self, batch: Any, _: int) -> Tensor:
        losses = self.losses(batch)
        total = sum(losses.values(), start=torch.zeros((), device=self.device))
        is_logged_step = (self.global_step + 1) % self.trainer.log_every_n_steps == 0  # type: ignore[attr-defined]
        if is_logged_step:
            self.log_dict({f"{name}_loss": loss for name, loss in losses.items()})
            self.log("loss", total, prog_bar=True)
        return total

    def configure_optimizers(self) -> Any:
        updates = int(self.trainer.estimated_stepping_batches)
        optimiser, schedule = build_optimiser(self.network, self.settings, updates)
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def sample_data(train: Dataset, validation: Dataset, settings: StageSettings, workers: int) -> SampleDataModule:
    """Spread the stage's `steps` over its epochs. Without them, an epoch is one pass over the data."""
    samples = len(train)  # type: ignore[arg-type]
    steps_an_epoch = settings.steps_a_block if settings.steps else math.ceil(samples / settings.batch_size)
    return SampleDataModule(train, validation, settings.batch_size, steps_an_epoch, workers)
