"""Scoring a model on labelled cases, into a run. A training and `edgewalk evaluate` log the same things."""

import time
from collections.abc import Sequence

import numpy as np

from edgewalk.console import tell
from edgewalk.cscr.model import CscrModel
from edgewalk.datamodules.cscr.data import LabelledScan, seeds_of
from edgewalk.datamodules.cscr.scenes import simulated_scans
from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.sets import DataSet
from edgewalk.evaluation.cscr_pictures import paths_picture
from edgewalk.evaluation.cscr_scores import aed_by_patient, as_scans, key_point_summary, score_scans
from edgewalk.evaluation.doubt_check import check_flags
from edgewalk.evaluation.lv_pictures import traces_picture
from edgewalk.evaluation.lv_scores import PaperCrops, crop_summary, mean_shape, score_whole_images, whole_image_summary
from edgewalk.evaluation.registry import MEAN_SHAPE, SIMULATED, WITHOUT_AGENT, simulated_lesions_tag
from edgewalk.evaluation.sets import set_places, set_tags
from edgewalk.lv.model import LVModel
from edgewalk.tracking.runs import TrackedRun

SIMULATION_SEEDS = {"val": 10**6, "test": 10**6 + 1}  # apart from any training seed


def log_lv_scores(
    run: TrackedRun,
    model: LVModel,
    sets: Sequence[DataSet],
    exams: Sequence[Exam],
    part: str,
    training_exams: Sequence[Exam] = (),
) -> None:
    """Score each set's exams apart. With `training_exams`, also score the mean shape of each set's."""
    for data_set, place in zip(sets, set_places(set_tags(sets)), strict=True):
        if own := data_set.own(exams):
            tell(place.label(f"  scoring {len({exam.patient for exam in own})} {part} patients"))
            _log_lv_set(run, model, own, place.prefix(part), data_set.own(training_exams))


def _log_lv_set(
    run: TrackedRun, model: LVModel, exams: Sequence[Exam], part: str, training_exams: Sequence[Exam]
) -> None:
    """Score the paper's crops and whole images."""
    stem = part.replace("/", "_")
    crops = PaperCrops(exams, model)
    agent_by_prefix = {part: True}
    if model.tracer:
        agent_by_prefix[f"{part}/{WITHOUT_AGENT.key}"] = False
    for prefix, agent in agent_by_prefix.items():
        traces = crops.trace(agent)
        by_slice = crops.score(traces)
        by_exam = score_whole_images(model, exams, agent)
        run.log_metrics(crop_summary(by_slice) | whole_image_summary(by_exam), f"{prefix}/")
        run.log_table(by_slice, f"{prefix}/slices")
        run.log_table(by_exam, f"{prefix}/exams")
        if agent:
            run.log_picture(traces_picture(crops, traces, by_slice), f"{stem}_traces")
            run.log_picture(traces_picture(crops, traces, by_slice, worst=True), f"{stem}_worst")
    if training_exams:
        by_slice = crops.score([mean_shape(training_exams)] * len(crops.slices))
        run.log_metrics(crop_summary(by_slice), f"{part}/{MEAN_SHAPE.key}/")
        run.log_table(by_slice, f"{part}/{MEAN_SHAPE.key}/slices")


def log_doubt_check(run: TrackedRun, model: LVModel, sets: Sequence[DataSet], exams: Sequence[Exam]) -> None:
    for data_set, place in zip(sets, set_places(set_tags(sets)), strict=True):
        table, rates = check_flags(model, data_set.own(exams))
        run.log_table(table, place.prefix("doubt"))
        run.log_metrics(rates, place.prefix("doubt") + "/")
        tell(place.label("Doubt flags") + ": " + ", ".join(f"{key} {value:.3g}" for key, value in rates.items()))


def log_cscr_scores(run: TrackedRun, model: CscrModel, scans: list[LabelledScan], part: str, simulated: int) -> None:
    """Score the scans, and lesions simulated on their normal ones. With no real lesion, those stand for both."""
    tell(f"  scoring {len(scans)} {part} scans and {simulated} simulated lesions")
    simulations = as_scans(simulated_scans(seeds_of(scans, part), simulated, SIMULATION_SEEDS[part]))
    if any(len(scan.scene.pockets) for scan in scans):
        _log_key_points(run, model, scans, part)
        _log_key_points(run, model, simulations, f"{part}/{SIMULATED.key}")
    else:
        run.set_tag(simulated_lesions_tag(part), "simulated")
        _log_key_points(run, model, simulations + scans, part)


def _log_key_points(run: TrackedRun, model: CscrModel, scans: Sequence[LabelledScan], prefix: str) -> None:
    started = time.perf_counter()
    findings = model.find([scan.scene.image for scan in scans])
    milliseconds = 1000 * (time.perf_counter() - started) / len(scans)
    table = score_scans(scans, findings)
    run.log_metrics(key_point_summary(table) | {"ms_per_scan": milliseconds}, f"{prefix}/")
    run.log_table(table, f"{prefix}/scans")
    run.log_table(aed_by_patient(table).rename("aed").reset_index(), f"{prefix}/patients")
    if model.agents and not model.settings.gbcm:  # the agents then start from the ILM's own tips
        ilm_alone = table.assign(
            left_error=table.left_start_error, right_error=table.right_start_error, diameter_error=np.nan
        )
        run.log_metrics(key_point_summary(ilm_alone), f"{prefix}/{WITHOUT_AGENT.key}/")
    stem = prefix.replace("/", "_")
    run.log_picture(paths_picture(scans, findings, table, worst=False), f"{stem}_paths")
    run.log_picture(paths_picture(scans, findings, table, worst=True), f"{stem}_worst")
