"""What every supervised stage shares."""

import math
from typing import Any

from lightning import LightningModule
from torch import Tensor, nn
from torch.utils.data import Dataset

from edgewalk.datamodules.loading import SampleDataModule
from edgewalk.lightning_modules.optimisers import build_optimiser
from edgewalk.settings.stages import StageSettings


class SupervisedModule(LightningModule):
    def __init__(self, network: nn.Module, settings: StageSettings) -> None:
        super().__init__()
        self.network, self.settings = network, settings

    def losses(self, batch: Any) -> dict[str, Tensor]:
        """Weighted terms, by name."""
        raise NotImplementedError

    def training_step(self, batch: Any, _: int) -> Tensor:
        losses = self.losses(batch)
        total = sum(losses.values(), start=self.no_loss())
        if (self.global_step + 1) % self.trainer.log_every_n_steps == 0:  # type: ignore[attr-defined]
            self.log_dict({f"{name}_loss": loss for name, loss in losses.items()})
            self.log("loss", total, prog_bar=True)
        return total

    def no_loss(self) -> Tensor:
        return next(self.parameters()).new_zeros(())

    def configure_optimizers(self) -> Any:
        optimiser, schedule = build_optimiser(self.network, self.settings, int(self.trainer.estimated_stepping_batches))
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}


def sample_data(train: Dataset, validation: Dataset, settings: StageSettings, workers: int) -> SampleDataModule:
    """`steps` are spread over the epochs. Without them, an epoch is one pass over the data."""
    batch = settings.batch_size
    steps = settings.steps / settings.epochs if settings.steps else len(train) / batch  # type: ignore[arg-type]
    return SampleDataModule(train, validation, batch, math.ceil(steps), workers)
