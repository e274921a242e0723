"""A CSCR training from data to scores: the ILM, then its agents."""

import itertools
import time
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from lightning import LightningDataModule, LightningModule

from datamodules.oct_data import LabelledScan, OctData, load_oct_data, seeds_of
from datamodules.oct_samples import AnchorSamples, DenseSamples, SceneSource, simulated_scans
from lightning_modules import runs, store
from lightning_modules.cscr_scoring import aed_by_patient, as_scans, key_point_summary, paths_picture, score_scans
from lightning_modules.dqn import DQNModule
from lightning_modules.ilm import AnchorIlmModule, DenseIlmModule
from lightning_modules.stages import Stages
from lightning_modules.supervised import sample_data
from lightning_modules.tracking import Config, TrackedRun, tracked_run
from networks.backbones import SHORT_NAMES
from pipelines.cscr import CscrModel
from pipelines.lesions import SIDES
from rl.key_points import VALIDATION_OFFSETS, WINDOW, KeyPointSearch

SCORING_SEEDS = {"val": 10**6, "test": 10**6 + 1}  # apart from any training seed


def load_data(config: Config) -> OctData:
    cscr, root = config["cscr"], Path(config["data"]) if config["data"] else None
    data = load_oct_data(root, store.home() / "cache", config["label"], cscr["denoise"], cscr["drawn_retinas"])
    runs.note_pseudonyms(data.key, {scan.pseudonym: scan.patient for scan in data.scans})
    return data


def model_settings(cscr: Config) -> Config:
    gbcm = cscr["gbcm_settings"][cscr["ilm"]["backbone"] or "resnet18"] if cscr["gbcm"] else None
    return {
        "denoise": cscr["denoise"],
        "ilm": cscr["ilm"],
        "gbcm": gbcm,
        "agent": cscr["agent"] if cscr["agents"] else None,
    }


def system_name(settings: Config) -> str:
    """As the paper names them: R18-Base, R18-DuelDDQN, R18-T30-P9-DQN."""
    gbcm, agent = settings["gbcm"], settings["agent"]
    corrections = [f"T{gbcm['threshold']}-P{gbcm['patch']}"] if gbcm else []
    corrections += ["Duel" * agent["dueling"] + "D" * agent["double"] + "DQN"] if agent else []
    return "-".join([SHORT_NAMES.get(settings["ilm"]["backbone"], "Dense"), *(corrections or ["Base"])])


def train_cscr(config: Config, init: Path | None) -> TrackedRun:
    data, cscr = load_data(config), config["cscr"]
    if config["fold"] is None:
        folds = {scan.fold for scan in data.scans}
        config = config | {"fold": min(folds) if len(folds) > 1 else 0}
    parts = data.split(config["fold"], cscr["lesions_aside"])
    torch.manual_seed(config["seed"])
    model = CscrModel(model_settings(cscr))
    if init:
        runs.start_from(model, init)
    name, tags = runs.describe(config, system_name(model.settings), data.layout, simulated=not config["data"])
    with tracked_run(config, data.key, name, tags) as run:
        if run.finished:
            return run
        print(f"{name}: " + ", ".join(f"{len(scans)} {part}" for part, scans in parts.items()) + " scans")
        CscrStages(config, run, data.key, model, parts).fit_all()
        trained_on = (
            f"{len(parts['train'])} scans and lesions simulated on them" if config["data"] else "simulated scans"
        )
        identity = {
            "name": f"cscr-{name}",
            "trained_on": trained_on,
            "terms": config["terms"] or "Its terms are those of its training data.",
        }
        identity["seen"] = runs.seen_patients([scan.pseudonym for scan in parts["train"] + parts["val"]], init)
        stored = runs.keep(run, model, identity, str(tags["device"]))
        for part in ("val", "test")[: 2 if parts["test"] else 1]:
            report(run, stored, parts[part], part, cscr["simulated_scans"][part])
    return run


class CscrStages(Stages):
    def __init__(
        self, config: Config, run: TrackedRun, data_key: str, model: CscrModel, parts: dict[str, list[LabelledScan]]
    ) -> None:
        super().__init__(config, run, data_key + "".join(scan.pseudonym for scan in parts["train"]))
        self.model, self.parts = model, parts

    @cached_property
    def sources(self) -> dict[str, SceneSource]:
        share, seeds = self.config["cscr"]["real_share"], {"train": self.config["seed"], "val": SCORING_SEEDS["val"]}
        return {
            part: SceneSource(
                [scan.scene for scan in scans], seeds_of(scans, part), share, seeds[part], part == "train"
            )
            for part, scans in self.parts.items()
            if part in seeds
        }

    def fit_all(self) -> None:
        settings, share = self.model.to(self.device).settings, self.config["cscr"]["real_share"]
        self.fit("ilm", self.model.ilm, settings["ilm"], share, self.prepare_ilm)
        # Agents start from offsets round the true tip, so they do not depend on the ILM.
        for name, agent in self.model.agents.items():
            self.fit(f"agent_{name}", agent, settings["agent"], share, partial(self.prepare_agent, name))

    def prepare_ilm(self) -> tuple[LightningModule, LightningDataModule]:
        settings = self.model.settings["ilm"]
        samples, module = (AnchorSamples, AnchorIlmModule) if settings["backbone"] else (DenseSamples, DenseIlmModule)
        train, validation = (
            samples(self.sources[part], settings, settings["samples"][part]) for part in ("train", "val")
        )
        return module(self.model.ilm, settings), sample_data(train, validation, settings, self.config["workers"])

    def tip_windows(self, part: str, name: str) -> tuple[torch.Tensor, torch.Tensor]:
        side, count = SIDES.index(name) if name in SIDES else None, self.model.settings["agent"]["scenes"][part]
        stream = itertools.chain.from_iterable(
            self.sources[part].tip_windows(n, side, WINDOW) for n in itertools.count()
        )
        windows, tips = (
            torch.from_numpy(np.stack(some)) for some in zip(*itertools.islice(stream, count), strict=True)
        )
        return windows.to(self.device), tips.float().to(self.device)

    def prepare_agent(self, name: str) -> tuple[LightningModule, None]:
        agent, (windows, tips) = self.model.agents[name], self.tip_windows("val", name)
        offsets = torch.cartesian_prod(*[torch.tensor(VALIDATION_OFFSETS, device=self.device)] * 2)
        scenes = torch.arange(len(windows), device=self.device).repeat_interleave(len(offsets))

        def validate(_: int) -> dict[str, float]:
            paths, lengths = self.model.walk(agent, windows, scenes, offsets.repeat(len(windows), 1))
            return {
                "aed": (paths[:, -1] - tips[scenes]).norm(dim=1).mean().item(),
                "steps": lengths.float().mean().item(),
            }

        world = KeyPointSearch(self.model.rules, *self.tip_windows("train", name))
        return DQNModule(agent, world, self.model.settings["agent"], self.config["seed"], validate), None


def report(run: TrackedRun, model: CscrModel, scans: Sequence[LabelledScan], part: str, simulated: int) -> None:
    """Scores on the scans, and on lesions simulated on their normal ones. With no real lesion, those stand for both."""
    print(f"  scoring {len(scans)} {part} scans and {simulated} simulated lesions", flush=True)
    made = as_scans(simulated_scans(seeds_of(list(scans), part), simulated, SCORING_SEEDS[part]))
    sets = {part: list(scans), f"{part}/simulated": made}
    if not any(len(scan.scene.pockets) for scan in scans):
        sets = {part: [*made, *scans]}
        run.client.set_tag(run.id, f"{part}_lesions", "simulated")
    for prefix, some in sets.items():
        started = time.perf_counter()
        findings = model.find([scan.scene.image for scan in some])
        milliseconds = 1000 * (time.perf_counter() - started) / len(some)
        table = score_scans(some, findings)
        run.log_metrics(key_point_summary(table) | {"ms_per_scan": milliseconds}, f"{prefix}/")
        run.log_table(table, f"{prefix}/scans")
        run.log_table(aed_by_patient(table).rename("aed").reset_index(), f"{prefix}/patients")
        if not model.settings["gbcm"] and model.agents:
            alone = table.assign(
                left_error=table.left_start_error, right_error=table.right_start_error, diameter_error=np.nan
            )
            run.log_metrics(key_point_summary(alone), f"{prefix}/without_agent/")
        for name in ("paths", "worst"):
            run.log_picture(paths_picture(some, findings, table, name == "worst"), f"{prefix.replace('/', '_')}_{name}")
