"""The CSCR task: an initial location module (ILM), then its agents."""

import itertools
from functools import cached_property, partial

import numpy as np
import torch
from lightning import LightningDataModule, LightningModule
from torch import Tensor

from edgewalk.cscr.finding import SIDES
from edgewalk.cscr.model import CscrModel
from edgewalk.datamodules.cscr.data import NO_TEST_FOLD, LabelledScan, seeds_of
from edgewalk.datamodules.cscr.samples import AnchorSamples, DenseSamples
from edgewalk.datamodules.cscr.scenes import SceneSource
from edgewalk.datamodules.sets import DataSet
from edgewalk.evaluation.scoring import SIMULATION_SEEDS, log_cscr_scores
from edgewalk.lightning_modules.dqn import DQNModule
from edgewalk.lightning_modules.ilm import AnchorIlmModule, DenseIlmModule
from edgewalk.lightning_modules.supervised import sample_data
from edgewalk.rl.key_points import VALIDATION_OFFSETS, WINDOW, KeyPointSearch
from edgewalk.settings.run import RunSettings
from edgewalk.tracking.runs import TrackedRun
from edgewalk.training.oct_folders import check_oct_folders
from edgewalk.training.reviewed_scans import load_oct_sets
from edgewalk.training.stages import Stage, StageTrainer
from edgewalk.training.task import Task, note_pseudonyms


class CscrTask(Task[CscrModel, LabelledScan]):
    def __init__(self, settings: RunSettings) -> None:
        cscr = settings.cscr
        loaded = load_oct_sets(settings.sets, cscr.denoise, cscr.standard_height, cscr.drawn_retinas)
        check_oct_folders(settings.data_folders, loaded.data)
        self._folds = loaded.folds or [NO_TEST_FOLD]
        fold = settings.fold
        if fold is None:
            fold = self._folds[0] if len(self._folds) > 1 else NO_TEST_FOLD
        self.parts = loaded.split(fold, cscr.lesions_aside)
        note_pseudonyms(loaded.key, loaded.scans)

        self.settings = settings.replace(fold=fold)
        self.sets = loaded.sets
        self.data_key = loaded.key
        self.listing_key = loaded.listing_key
        self.model_settings = cscr.for_model()

    @property
    def model_name(self) -> str:
        return self.model_settings.system_name

    def describe_split(self) -> str:
        def counts(data_set: DataSet) -> str:
            return ", ".join(f"{len(data_set.own(scans))} {part}" for part, scans in self.parts.items()) + " scans"

        return self._describe_sets(counts)

    def describe_training_data(self) -> str:
        scans = self._describe_sets(lambda data_set: f"{len(data_set.own(self.parts['train']))} scans")
        return f"{scans} and lesions simulated on them"

    def folds(self) -> list[int]:
        return self._folds

    def build_model(self) -> CscrModel:
        return CscrModel(self.model_settings)

    def log_scores(self, model: CscrModel, run: TrackedRun, part: str) -> None:
        counts = self.settings.cscr.simulated_scans
        log_cscr_scores(run, model, self.sets, self.parts[part], part, counts.val if part == "val" else counts.test)

    def fit(self, model: CscrModel, trainer: StageTrainer) -> None:
        cscr = self.settings.cscr
        scenes = [cscr.real_share, "complications"] if cscr.complications else cscr.real_share
        trainer.fit(Stage("ilm", model.ilm, model.settings.ilm, scenes, partial(self._prepare_ilm, model)))
        if model.settings.agent is None:
            return
        # Agents start from offsets round the true tip, so they do not depend on the ILM.
        for name, agent in model.agents.items():
            prepare = partial(self._prepare_agent, model, name, trainer.device)
            trainer.fit(Stage(f"agent_{name}", agent, model.settings.agent, scenes, prepare))

    @cached_property
    def _training_scenes(self) -> SceneSource:
        return self._scene_source("train", self.settings.seed, reuse=True)

    @cached_property
    def _validation_scenes(self) -> SceneSource:
        return self._scene_source("val", SIMULATION_SEEDS["val"], reuse=False)

    def _scene_source(self, part: str, seed: int, reuse: bool) -> SceneSource:
        scans = self.parts[part]
        by_set = [[scan.scene for scan in data_set.own(scans)] for data_set in self.sets]
        cscr = self.settings.cscr
        return SceneSource(by_set, seeds_of(scans, part), cscr.real_share, seed, reuse, cscr.complications)

    def _prepare_ilm(self, model: CscrModel) -> tuple[LightningModule, LightningDataModule]:
        settings = model.settings.ilm
        samples = AnchorSamples if settings.backbone else DenseSamples
        module = AnchorIlmModule if settings.backbone else DenseIlmModule
        train = samples(self._training_scenes, settings, settings.samples.train)
        validation = samples(self._validation_scenes, settings, settings.samples.val)
        return module(model.ilm, settings), sample_data(train, validation, settings, self.settings.workers)

    def _prepare_agent(self, model: CscrModel, name: str, device: torch.device) -> tuple[LightningModule, None]:
        agent = model.agents[name]
        settings = model.settings.agent
        assert settings
        side = SIDES.index(name) if name in SIDES else None  # a shared agent learns both
        windows, tips = _tip_windows(self._validation_scenes, side, settings.scenes.val, device)
        # As in the paper, each validation tip is approached from a grid of 16 starts.
        along_an_axis = torch.tensor(VALIDATION_OFFSETS, device=device)
        offsets = torch.cartesian_prod(along_an_axis, along_an_axis)
        scenes = torch.arange(len(windows), device=device).repeat_interleave(len(offsets))

        def validate(_epoch: int) -> dict[str, float]:
            paths, lengths = model.walk(agent, windows, scenes, offsets.repeat(len(windows), 1))
            errors = (paths[:, -1] - tips[scenes]).norm(dim=1)
            return {"aed": errors.mean().item(), "steps": lengths.float().mean().item()}

        env = KeyPointSearch(settings.rules, *_tip_windows(self._training_scenes, side, settings.scenes.train, device))
        return DQNModule(agent, env, settings, self.settings.seed, validate), None


def _tip_windows(source: SceneSource, side: int | None, count: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """Cut windows round `count` tips. Returns them, and the tip's place in each."""
    by_scene = (source.tip_windows(number, side, WINDOW) for number in itertools.count())
    windows, tips = zip(*itertools.islice(itertools.chain.from_iterable(by_scene), count), strict=True)
    return torch.from_numpy(np.stack(windows)).to(device), torch.from_numpy(np.stack(tips)).float().to(device)
