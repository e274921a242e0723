"""The LightningDataModule for every supervised stage."""

from collections.abc import Iterator

from lightning import LightningDataModule, Trainer
from torch.utils.data import DataLoader, Dataset, Sampler


class StepSampler(Sampler[int]):
    """Numbers samples by the optimiser's step, so that a resumed run sees what an unbroken one would."""

    def __init__(self, trainer: Trainer, batch_size: int, steps: int) -> None:
        self.trainer, self.batch_size, self.steps = trainer, batch_size, steps

    def __len__(self) -> int:
        return self.steps * self.batch_size

    def __iter__(self) -> Iterator[int]:
        ranks = self.trainer.world_size
        start = self.trainer.global_step * self.batch_size * ranks
        return iter(range(start + self.trainer.global_rank, start + len(self) * ranks, ranks))


class SampleDataModule(LightningDataModule):
    """`batch_size` is shared among the processes, so that their number does not change what a step is."""

    def __init__(
        self, train: Dataset, validation: Dataset, batch_size: int, steps_per_epoch: int, workers: int
    ) -> None:
        super().__init__()
        self.train, self.validation = train, validation
        self.batch_size, self.steps_per_epoch, self.workers = batch_size, steps_per_epoch, workers

    def train_dataloader(self) -> DataLoader:
        assert self.trainer
        share = max(1, self.batch_size // self.trainer.world_size)
        return DataLoader(
            self.train,
            share,
            sampler=StepSampler(self.trainer, share, self.steps_per_epoch),
            num_workers=self.workers,
            persistent_workers=self.workers > 0,
            pin_memory=self.trainer.strategy.root_device.type == "cuda",
        )

    def val_dataloader(self) -> DataLoader:
        assert self.trainer
        # Not DistributedSampler, which repeats samples to even out the processes and so bends the scores.
        mine = range(self.trainer.global_rank, len(self.validation), self.trainer.world_size)  # type: ignore[arg-type]
        return DataLoader(self.validation, max(self.batch_size, 8), sampler=mine)
