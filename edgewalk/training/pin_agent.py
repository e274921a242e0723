"""The stage in which an agent learns to retrace through pins, from the errors of the other stages' networks."""

from collections.abc import Iterator, Mapping, Sequence

import torch
from lightning import LightningModule
from torch.utils.data import DataLoader

from edgewalk.datamodules.loading import worker_options
from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.lv.pin_samples import HardCropSamples, HardRightSamples
from edgewalk.lightning_modules.dqn import DQNModule
from edgewalk.lv.maps import predict_maps
from edgewalk.lv.model import LVModel
from edgewalk.lv.pin_scenes import Contours, shortfalls_removed, traced_contours, training_environment
from edgewalk.lv.pin_tracer import CAVITY_KIND, OUTER_KIND, RIGHT_KIND
from edgewalk.lv.tracers import Examples
from edgewalk.networks.blocks import device_of
from edgewalk.training.right_agent import in_batches, right_examples
from edgewalk.training.stages import Stage, StageTrainer

CROPS_A_BATCH = 128
RIGHT_SHARE = 0.25  # of the scenes, for a model that traces the right ventricle
VALIDATION_SHARE = 0.1  # as many validation scenes, for each training scene


def pin_agent_stage(
    model: LVModel, parts: Mapping[str, Sequence[Exam]], networks_key: object, seed: int, trainer: StageTrainer
) -> Stage:
    tracer = model.pin_tracer
    settings = model.settings.pins
    assert tracer and settings

    def prepare() -> tuple[LightningModule, None]:
        workers = trainer.settings.workers
        generator = torch.Generator(trainer.device).manual_seed(seed)
        batches = erring_contours(model, parts["train"], settings.scenes, seed, workers)
        env = training_environment(settings.rules, batches, generator)
        count = max(CROPS_A_BATCH // 8, round(VALIDATION_SHARE * settings.scenes))
        validation = list(erring_contours(model, parts["val"], count, seed, workers))

        def validate(_epoch: int) -> dict[str, float]:
            return shortfalls_removed(tracer, validation)

        return DQNModule(tracer.network, env, settings, trainer.settings.seed, validate), None

    return Stage("pin_agent", tracer.network, settings, networks_key, prepare)


def erring_contours(model: LVModel, exams: Sequence[Exam], scenes: int, seed: int, workers: int) -> Iterator[Contours]:
    """Have the networks draw in about so many augmented slices, and set each contour beside the true one."""
    assert model.settings.pins
    rays = model.settings.pins.rules.rays
    device = device_of(model)
    with_right = [exam for exam in exams if exam.has_right_ventricle] if model.settings.right_ventricle else []
    right_scenes = round(RIGHT_SHARE * scenes) if with_right else 0

    samples = HardCropSamples(exams, model.settings, seed)
    for crops, masks, _ in DataLoader(
        samples, CROPS_A_BATCH, sampler=range(scenes - right_scenes), **worker_options(workers)
    ):
        crops, masks = (images.to(device).permute(0, 3, 1, 2) for images in (crops, masks))
        examples = Examples(crops, predict_maps(model.network, crops), masks)
        yield traced_contours(examples, CAVITY_KIND, rays)
        if model.settings.walls:
            yield traced_contours(examples, OUTER_KIND, rays)
    if right_scenes:
        patches = HardRightSamples(with_right, model.settings, seed)
        for examples in in_batches(right_examples(model, patches, range(right_scenes)), device):
            yield traced_contours(examples, RIGHT_KIND, rays)
