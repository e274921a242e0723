"""The LightningDataModule for every supervised stage."""

import sys
from collections.abc import Iterator
from typing import Any

from lightning import LightningDataModule, Trainer
from torch.utils.data import DataLoader, Dataset, Sampler

SMALLEST_VALIDATION_BATCH = 8  # for speed, where training takes one image at a time


def worker_options(workers: int) -> dict[str, Any]:
    """Give a DataLoader its processes. On Linux they are forked, or each would be sent a copy of the whole data set."""
    is_forked = workers and sys.platform == "linux"
    return {"num_workers": workers, "multiprocessing_context": "fork" if is_forked else None}


class StepSampler(Sampler[int]):
    """Numbers samples by the optimiser's step, so that a resumed run sees what an unbroken one would."""

    def __init__(self, trainer: Trainer, batch_size: int, steps: int) -> None:
        self.trainer = trainer
        self.batch_size = batch_size
        self.steps = steps

    def __len__(self) -> int:
        return self.steps * self.batch_size

    def __iter__(self) -> Iterator[int]:
        processes = self.trainer.world_size
        start = self.trainer.global_step * self.batch_size * processes
        stop = start + len(self) * processes
        return iter(range(start + self.trainer.global_rank, stop, processes))


class SampleDataModule(LightningDataModule):
    """Shares each batch among the processes, so that their number does not change what a step is."""

    def __init__(
        self, train: Dataset, validation: Dataset, batch_size: int, steps_per_epoch: int, workers: int
    ) -> None:
        super().__init__()
        self.train = train
        self.validation = validation
        self.batch_size = batch_size
        self.steps_per_epoch = steps_per_epoch
        self.workers = workers

    def train_dataloader(self) -> DataLoader:
        assert self.trainer
        own_batch_size = max(1, self.batch_size // self.trainer.world_size)
        return DataLoader(
            self.train,
            batch_size=own_batch_size,
            sampler=StepSampler(self.trainer, own_batch_size, self.steps_per_epoch),
            **worker_options(self.workers),
            persistent_workers=self.workers > 0,
            pin_memory=self.trainer.strategy.root_device.type == "cuda",
        )

    def val_dataloader(self) -> DataLoader:
        assert self.trainer
        count = len(self.validation)  # type: ignore[arg-type]
        # Not DistributedSampler, which repeats samples to even out the processes and so bends the scores.
        own_samples = range(self.trainer.global_rank, count, self.trainer.world_size)
        batch_size = max(self.batch_size, SMALLEST_VALIDATION_BATCH)
        return DataLoader(self.validation, batch_size=batch_size, sampler=own_samples)
