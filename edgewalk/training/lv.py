"""The LV task: a locator, First-P-Net or a baseline, then the agent."""

from collections.abc import Iterator
from functools import partial

from lightning import LightningDataModule, LightningModule
from torch import nn
from torch.utils.data import DataLoader

from edgewalk.console import tell
from edgewalk.datamodules.copies import check_stated_parts, find_copies, without_copies
from edgewalk.datamodules.loading import worker_options
from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.lv.samples import CropSamples, LocatorSamples
from edgewalk.datamodules.sets import REVIEWED
from edgewalk.datamodules.splits import PARTS, first_patients, small_data_split
from edgewalk.evaluation.lv_pictures import states_picture, traces_picture
from edgewalk.evaluation.lv_scores import PaperCrops, crop_summary
from edgewalk.evaluation.scoring import log_lv_scores
from edgewalk.lightning_modules.dqn import DQNModule
from edgewalk.lightning_modules.segmentation import SegmentationModule
from edgewalk.lightning_modules.supervised import sample_data
from edgewalk.lv.model import LVModel
from edgewalk.lv.tracers import Examples
from edgewalk.settings.lv import SegmenterSettings
from edgewalk.settings.run import RunSettings
from edgewalk.tracking.runs import TrackedRun
from edgewalk.training.calibration import calibrate
from edgewalk.training.pin_agent import pin_agent_stage
from edgewalk.training.reviewed_studies import load_lv_sets
from edgewalk.training.right_agent import right_agent_stage
from edgewalk.training.stages import Stage, StageTrainer
from edgewalk.training.task import Task, note_pseudonyms

PAPER_EPISODE_STEPS = 150  # typical of its tracer; turns epochs into steps
SPLIT_SEED = 0  # not the run's, so that all seeds see the same patients
EXAMPLES_A_BATCH = 64


class LVTask(Task[LVModel, Exam]):
    def __init__(self, settings: RunSettings) -> None:
        lv = settings.lv
        right_ventricle = lv.right_ventricle is not None
        loaded = load_lv_sets(settings.sets, lv.phantoms, right_ventricle)
        copies = find_copies(loaded.exams) if settings.data else []
        check_stated_parts(copies, loaded.stated_parts)
        parts: dict[str, list[Exam]] = {part: [] for part in PARTS}
        for given, data in zip(settings.sets, loaded.data, strict=True):
            with loaded.naming(given):
                if settings.fold:
                    data.split = small_data_split(data.split, settings.fold, lv.folds, lv.fold_patients, SPLIT_SEED)
                if lv.train_patients:
                    data.split["train"] = first_patients(data.split["train"], lv.train_patients, SPLIT_SEED)
                for part, exams in parts.items():
                    if data.split[part] or part != "test" or data.layout != REVIEWED:
                        exams += data.part(part)
        note_pseudonyms(loaded.key, loaded.exams)

        self.settings = settings
        self.sets = loaded.sets
        self.data_key = loaded.key
        self.listing_key = loaded.listing_key
        self.parts = without_copies(parts, copies)
        if right_ventricle and not any(exam.has_right_ventricle for exam in self.parts["train"]):
            tell("No training mask shows a right ventricle, so the model leaves it out; rv_label=N names its value.")
            lv = lv.replace(right_ventricle=None)
        has_walls = any(exam.has_walls for exam in self.parts["train"])
        conventions = loaded.conventions if len(loaded.conventions) > 1 or loaded.has_named_convention else []
        self.model_settings = lv.for_model(settings.model, has_walls, conventions)
        # Two seeds a run: the agent's scenes must not be the crops that First-P-Net learned from.
        self.sample_seed = 2 * settings.seed
        self.scene_seed = self.sample_seed + 1

    @property
    def model_name(self) -> str:
        return self.settings.model

    @property
    def run_name_suffix(self) -> str:
        patients = self.settings.lv.train_patients
        return f"-n{patients}" if patients else ""

    def describe_split(self) -> str:
        return self._describe_sets(
            lambda data_set: ", ".join(f"{self.patient_count(part, data_set)} {part}" for part in PARTS) + " patients"
        )

    def describe_training_data(self) -> str:
        return self._describe_sets(
            lambda data_set: f"{self.patient_count('train', data_set)} patients, {data_set.layout} layout"
        )

    def folds(self) -> list[int]:
        return list(range(1, self.settings.lv.folds + 1))

    def build_model(self) -> LVModel:
        return LVModel(self.model_settings)

    def log_scores(self, model: LVModel, run: TrackedRun, part: str) -> None:
        log_lv_scores(run, model, self.sets, self.parts[part], part, training_exams=self.parts["train"])

    def fit(self, model: LVModel, trainer: StageTrainer) -> None:
        settings = model.settings
        if settings.pins and settings.pins.alone:
            trainer.fit(pin_agent_stage(model, self.parts, None, self.scene_seed, trainer))
            return
        locator = self._supervised_stage("locator", model.locator, settings.locator, LocatorSamples, crop=None)
        network = self._supervised_stage("network", model.network, settings.network, CropSamples, settings.crop.plain())
        # In a parallel study the tracer's job trains the shared locator, while the baselines train their own networks.
        if model.tracer and settings.agent:
            locator_key = trainer.fit(locator)
            network_key = trainer.fit(network)
            prepare = partial(self._prepare_agent, model, trainer)
            trainer.fit(Stage("agent", model.tracer.network, settings.agent, network_key, prepare))
            if model.right_tracer and any(exam.has_right_ventricle for exam in self.parts["train"]):
                trainer.fit(right_agent_stage(model, self.parts, locator_key, self.scene_seed, trainer))
            if model.pin_tracer:
                trainer.fit(pin_agent_stage(model, self.parts, (locator_key, network_key), self.scene_seed, trainer))
        else:
            trainer.fit(network)
            trainer.fit(locator)
        self._calibrate(model)

    def _calibrate(self, model: LVModel) -> None:
        inherited = model.settings.calibration
        if self.settings.lv.calibrate:
            # A reviewed EF began as a model's own, so it would make the range too narrow.
            drawn_apart = [data_set for data_set in self.sets if data_set.layout != REVIEWED]
            calibrate(model, [exam for data_set in drawn_apart for exam in data_set.own(self.parts["val"])])
        if inherited and model.settings.calibration is inherited:
            tell("  the EF's range keeps the first weights' calibration, which was not checked on this data")

    def _supervised_stage(
        self,
        name: str,
        network: nn.Module,
        settings: SegmenterSettings,
        samples: type[LocatorSamples] | type[CropSamples],
        crop: object,
    ) -> Stage:
        def prepare() -> tuple[LightningModule, LightningDataModule]:
            train = samples(self.parts["train"], self.model_settings, augment=settings.augment, seed=self.sample_seed)
            validation = samples(self.parts["val"], self.model_settings, augment=False, seed=self.sample_seed)
            data = sample_data(train, validation, settings, self.settings.workers)
            return SegmentationModule(network, settings), data

        return Stage(name, network, settings, (crop, self.model_settings.neighbours), prepare)

    def _prepare_agent(self, model: LVModel, trainer: StageTrainer) -> tuple[LightningModule, None]:
        tracer = model.tracer
        settings = model.settings.agent
        assert tracer and settings
        # Fresh augmentations, on which First-P-Net errs more, as it will on new patients.
        augment = model.settings.network.augment
        samples = CropSamples(self.parts["train"], model.settings, augment=augment, seed=self.scene_seed)
        loader = DataLoader(
            samples,
            EXAMPLES_A_BATCH,
            sampler=range(settings.scenes or len(samples)),
            **worker_options(self.settings.workers),
        )

        def examples() -> Iterator[Examples]:
            for crops, masks, _ in loader:
                crops = crops.to(trainer.device).permute(0, 3, 1, 2)
                masks = masks.to(trainer.device).permute(0, 3, 1, 2)
                yield Examples(crops, model.maps(crops), masks)

        env = tracer.training_environment(examples())
        validation_crops = PaperCrops(self.parts["val"], model, settings.validation_slices)

        def validate(epoch: int) -> dict[str, float]:
            traces = validation_crops.trace()
            table = validation_crops.score(traces)
            trainer.run.log_picture(traces_picture(validation_crops, traces, table), f"traces/epoch_{epoch:02}")
            if epoch == settings.epochs:
                trainer.run.log_picture(states_picture(tracer.network, env), "states_by_q")
            return {"one_minus_f": 1 - table.f_measure.mean()} | crop_summary(table)

        episodes = settings.epochs * len(samples)
        steps = settings.steps or max(1, episodes * PAPER_EPISODE_STEPS // settings.environments)
        return DQNModule(tracer.network, env, settings.replace(steps=steps), self.settings.seed, validate), None
