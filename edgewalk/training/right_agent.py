"""The stage in which an agent learns to walk round the right ventricle, on the locator's maps."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from lightning import LightningModule
from torch.utils.data import DataLoader

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.lv.samples import LocatorSamples
from edgewalk.errors import InputError
from edgewalk.imaging.contours import largest_contour, rasterise
from edgewalk.lightning_modules.dqn import DQNModule
from edgewalk.lightning_modules.metrics import dice
from edgewalk.lv.maps import OWN_SLICE, as_batch
from edgewalk.lv.model import LVModel
from edgewalk.lv.right_ventricle import as_crops_and_maps, cut_right, right_planes, right_window
from edgewalk.lv.tracers import Examples
from edgewalk.networks.blocks import device_of
from edgewalk.networks.unet import RIGHT_MAP
from edgewalk.training.stages import Stage, StageTrainer

PATCHES_A_BATCH = 64
LEAST_OVERLAP = 0.5  # Dice; where the locator is further off, the crop is cut round the label


class RightExample(NamedTuple):
    planes: np.ndarray  # (y, x, 3)
    mask: np.ndarray  # (y, x), soft


def right_agent_stage(
    model: LVModel, parts: Mapping[str, Sequence[Exam]], locator_key: str, seed: int, trainer: StageTrainer
) -> Stage:
    tracer = model.right_tracer
    assert tracer and model.settings.agent and model.settings.right_ventricle
    settings = model.settings.right_ventricle.agent_like(model.settings.agent)

    def prepare() -> tuple[LightningModule, None]:
        samples = LocatorSamples(parts["train"], model.settings, model.settings.locator.augment, seed)
        examples = right_examples(model, samples, range(settings.scenes or len(samples)))
        env = tracer.training_environment(in_batches(examples, trainer.device))
        samples = LocatorSamples(parts["val"], model.settings, augment=False, seed=seed)
        validation = list(islice(right_examples(model, samples, range(len(samples))), settings.validation_slices))

        def validate(_epoch: int) -> dict[str, float]:
            outlines = model.trace_right([example.planes for example in validation])
            scores = [
                dice(rasterise(outline, example.mask.shape), example.mask > 0.5)
                for outline, example in zip(outlines, validation, strict=True)
            ]
            return {"one_minus_f": 1 - sum(scores) / max(len(scores), 1)}

        return DQNModule(tracer.network, env, settings, trainer.settings.seed, validate), None

    return Stage("right_agent", tracer.network, settings, locator_key, prepare)


def right_examples(model: LVModel, samples: LocatorSamples, numbers: Sequence[int]) -> Iterator[RightExample]:
    """Cut the agent's crop from each of these samples that shows a right ventricle, as inference would."""
    for images, masks, _ in DataLoader(samples, PATCHES_A_BATCH, sampler=numbers):
        batch = as_batch(images.numpy(), device_of(model))
        probabilities = model.coarse_maps(batch, model.settings.locator.views).cpu().numpy()
        greys = (images[..., OWN_SLICE].numpy() + 1) / 2
        for grey, maps, mask in zip(greys, probabilities, masks[..., RIGHT_MAP].numpy(), strict=True):
            if (mask > 0.5).any():
                is_found = dice(maps[RIGHT_MAP] > 0.5, mask > 0.5) >= LEAST_OVERLAP
                window = right_window(largest_contour(maps[RIGHT_MAP] if is_found else mask))
                yield RightExample(cut_right(right_planes(grey, maps), window), window.cut(np.ascontiguousarray(mask)))


def in_batches(examples: Iterator[RightExample], device: torch.device) -> Iterator[Examples]:
    batch = list(islice(examples, PATCHES_A_BATCH))
    if not batch:
        raise InputError("too few training slices show a right ventricle; check rv_label=, or raise lv.agent.scenes")
    while batch:
        crops, maps = as_crops_and_maps(as_batch(np.stack([example.planes for example in batch]), device))
        masks = torch.from_numpy(np.stack([example.mask for example in batch])).to(device)
        yield Examples(crops, maps, torch.stack([masks, torch.zeros_like(masks)], dim=1))  # it has no outer contour
        batch = list(islice(examples, PATCHES_A_BATCH))
