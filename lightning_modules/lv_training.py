"""An LV training from data to scores: locator, First-P-Net or a baseline, then the agent."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import torch
from lightning import LightningDataModule, LightningModule
from torch import nn
from torch.utils.data import DataLoader

from datamodules.exams import Exam
from datamodules.lv_data import LVData, load_lv_data
from datamodules.lv_samples import CropSamples, LocatorSamples, SliceSamples
from datamodules.splits import first_patients, small_data_split
from imaging.errors import InputError
from lightning_modules import lv_scoring, runs, store
from lightning_modules.dqn import DQNModule
from lightning_modules.lv_pictures import states_picture, traces_picture
from lightning_modules.lv_scoring import PaperCrops, crop_summary, score_whole_images, whole_image_summary
from lightning_modules.segmentation import SegmentationModule
from lightning_modules.stages import Stages
from lightning_modules.supervised import sample_data
from lightning_modules.tracking import Config, TrackedRun, tracked_run
from pipelines.lv_model import LVModel
from pipelines.tracers import Examples

ACDC_TERMS = "Trained on ACDC (Bernard et al., IEEE TMI 37(11), 2018): CC BY-NC-SA 4.0, non-commercial research only."
PAPER_EPISODE_STEPS = 150  # typical of its tracer; turns epochs into steps


def load_data(config: Config) -> LVData:
    lv, root = config["lv"], Path(config["data"]) if config["data"] else None
    data = load_lv_data(root, store.home() / "cache", config["label"], config["wall_label"], lv["phantoms"])
    if config["fold"]:
        data = replace(data, split=small_data_split(data.split, config["fold"], lv["folds"], lv["fold_patients"], 0))
    if lv["train_patients"]:
        data = replace(data, split=data.split | {"train": first_patients(data.split["train"], lv["train_patients"], 0)})
    runs.note_pseudonyms(data.key, {exam.pseudonym: exam.patient for exam in data.exams})
    return data


def model_settings(config: Config, has_walls: bool) -> Config:
    lv, name = config["lv"], config["model"]
    settings = {key: lv[key] for key in ("neighbours", "crop", "locator", "network", "agent")}
    if name != "tracer":
        if name not in lv["baselines"]:
            raise InputError(f"model={name} is not one of tracer, {', '.join(lv['baselines'])}")
        network = lv["network"] | lv["baselines"][name]
        # Slower networks take fewer steps, so that all train for as long as the tracer does.
        steps = network["steps"] and max(network["epochs"], round(network["steps"] * network["step_share"]))
        settings |= {"network": network | {"architecture": name, "steps": steps}, "agent": None}
    grid = settings["agent"] and settings["agent"]["walk"] == "grid"
    return settings | {"walls": has_walls and not grid}


def train_lv(config: Config, init: Path | None) -> TrackedRun:
    data = load_data(config)
    train, validation, _ = (data.part(name) for name in ("train", "val", "test"))
    torch.manual_seed(config["seed"])
    model = LVModel(model_settings(config, all(exam.has_walls for exam in train)))
    if init:
        runs.start_from(model, init)
    name, tags = runs.describe(config, config["model"], data.layout, simulated=not config["data"])
    with tracked_run(config, data.key, name, tags) as run:
        if run.finished:
            return run
        print(
            f"{name}: "
            + ", ".join(f"{len(data.split[part])} {part}" for part in ("train", "val", "test"))
            + " patients"
        )
        LVStages(config, run, data.key, model, train, validation).fit_all()
        terms = config["terms"] or (
            ACDC_TERMS if data.layout == "acdc" else "Its terms are those of its training data."
        )
        trained_on = (
            f"{len(data.split['train'])} patients, {data.layout} layout" if config["data"] else "simulated scans"
        )
        identity: Config = {
            "name": f"lv-{name}",
            "trained_on": trained_on,
            "terms": terms + " Also those of its first weights." * bool(init),
        }
        identity["seen"] = runs.seen_patients([exam.pseudonym for exam in train + validation], init)
        stored = runs.keep(run, model, identity, str(tags["device"]))
        for part in ("val", "test"):
            report(run, stored, data.part(part), part, train)
    return run


class LVStages(Stages):
    def __init__(
        self, config: Config, run: TrackedRun, data_key: str, model: LVModel, train: list[Exam], validation: list[Exam]
    ) -> None:
        super().__init__(config, run, data_key + "".join(exam.pseudonym for exam in train))
        self.model, self.train, self.validation = model, train, validation

    def fit_all(self) -> None:
        self.model.to(self.device)
        # In a parallel study the tracer's job trains the shared locator, while the others train their own.
        if self.model.tracer:
            self.fit_maps("locator", self.model.locator, LocatorSamples, None)
        network = self.fit_maps("network", self.model.network, CropSamples, self.model.settings["crop"])
        if self.model.tracer:
            self.fit("agent", self.model.tracer.network, self.model.settings["agent"], network, self.prepare_agent)
        else:
            self.fit_maps("locator", self.model.locator, LocatorSamples, None)

    def samples(self, kind: type[SliceSamples], exams: list[Exam], augment: bool, seed: int = 0) -> SliceSamples:
        return kind(exams, self.model.settings, augment, 2 * self.config["seed"] + seed)  # type: ignore[arg-type]

    def fit_maps(self, name: str, network: nn.Module, kind: type[SliceSamples], depends_on: object) -> str:
        settings = self.model.settings[name]

        def prepare() -> tuple[LightningModule, LightningDataModule]:
            train, validation = (
                self.samples(kind, self.train, settings["augment"]),
                self.samples(kind, self.validation, False),
            )
            return SegmentationModule(network, settings), sample_data(
                train, validation, settings, self.config["workers"]
            )

        return self.fit(name, network, settings, (depends_on, self.model.settings["neighbours"]), prepare)

    def examples(self) -> Iterator[Examples]:
        """Fresh augmentations, on which First-P-Net errs more as it will on new patients."""
        samples = self.samples(CropSamples, self.train, self.model.settings["network"]["augment"], seed=1)
        count = self.model.settings["agent"]["scenes"] or len(samples)
        for crops, masks, _ in DataLoader(samples, 64, sampler=range(count), num_workers=self.config["workers"]):
            crops, masks = (tensor.to(self.device).permute(0, 3, 1, 2) for tensor in (crops, masks))
            yield Examples(crops, self.model.maps(crops), masks)

    def prepare_agent(self) -> tuple[LightningModule, None]:
        tracer, settings = self.model.tracer, self.model.settings["agent"]
        assert tracer
        environment = tracer.training_environment(self.examples())
        crops = PaperCrops(self.validation, self.model, settings["validation_slices"])

        def validate(epoch: int) -> dict[str, float]:
            table = crops.score(traces := crops.trace())
            self.run.log_picture(traces_picture(crops, traces, table), f"traces/epoch_{epoch:02}")
            if epoch == settings["epochs"]:
                self.run.log_picture(states_picture(tracer.network, environment), "states_by_q")
            return {"one_minus_f": 1 - table.f_measure.mean()} | crop_summary(table)

        episodes = settings["epochs"] * len(self.samples(CropSamples, self.train, False))
        steps = settings["steps"] or episodes * PAPER_EPISODE_STEPS // settings["environments"]
        return DQNModule(tracer.network, environment, settings | {"steps": steps}, self.config["seed"], validate), None


def report(run: TrackedRun, model: LVModel, exams: Sequence[Exam], part: str, train: Sequence[Exam] = ()) -> None:
    print(f"  scoring {len({exam.patient for exam in exams})} {part} patients", flush=True)
    crops = PaperCrops(exams, model)
    for agent, prefix in [(True, part), (False, f"{part}/without_agent")][: 2 if model.tracer else 1]:
        traces = crops.trace(agent)
        by_slice, by_exam = crops.score(traces), score_whole_images(model, exams, agent)
        run.log_metrics(crop_summary(by_slice) | whole_image_summary(by_exam), f"{prefix}/")
        run.log_table(by_slice, f"{prefix}/slices")
        run.log_table(by_exam, f"{prefix}/exams")
        if agent:
            run.log_picture(traces_picture(crops, traces, by_slice), f"{part}_traces")
            run.log_picture(traces_picture(crops, traces, by_slice, worst=True), f"{part}_worst")
    if train:
        by_slice = crops.score([lv_scoring.mean_shape(train)] * len(crops.slices))
        run.log_metrics(crop_summary(by_slice), f"{part}/mean_shape/")
        run.log_table(by_slice, f"{part}/mean_shape/slices")
