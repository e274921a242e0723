"""Scoring a model on labelled cases, into a run. A training and `edgewalk evaluate` log the same things."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from edgewalk.console import tell
from edgewalk.cscr.model import CscrModel
from edgewalk.datamodules.cscr.data import LabelledScan, seeds_of
from edgewalk.datamodules.cscr.scenes import simulated_scans
from edgewalk.datamodules.cscr.sources import DECOYS
from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.sets import DataSet
from edgewalk.evaluation.cscr_pictures import paths_picture
from edgewalk.evaluation.cscr_scores import aed_by_patient, as_scans, key_point_summary, score_scans
from edgewalk.evaluation.doubt_check import check_flags
from edgewalk.evaluation.ef_scores import by_patient, doubt_summary
from edgewalk.evaluation.lv_pictures import traces_picture
from edgewalk.evaluation.lv_scores import (
    PaperCrops,
    crop_summary,
    mean_shape,
    score_whole_images,
    whole_image_summary,
    without_sizes,
)
from edgewalk.evaluation.other_exports import score_other_exports
from edgewalk.evaluation.registry import DEFAULT_CONVENTION, MEAN_SHAPE, SIMULATED, WITHOUT_AGENT, simulated_lesions_tag
from edgewalk.evaluation.sets import ALL_SETS, set_places, set_tags
from edgewalk.lv.model import LVModel
from edgewalk.tracking.runs import TrackedRun

SIMULATION_SEEDS = {"val": 10**6, "test": 10**6 + 1}  # apart from any training seed
EXPORT_SCORES_SHOWN = ("aed", "within_10px", "unanswered", "outline_dice", "false_alarms_decoys", "sure_alarms_decoys")


def log_lv_scores(
    run: TrackedRun,
    model: LVModel,
    sets: Sequence[DataSet],
    exams: Sequence[Exam],
    part: str,
    training_exams: Sequence[Exam] = (),
    split: str | None = None,
) -> None:
    """Score each set's exams apart. With `training_exams`, also score the mean shape of each set's.

    They are logged under `part`. `split` names the patients for the user, if they are not that part's.
    """
    patients_of = "patients" if split == "all" else f"{split or part} patients"
    patients = []
    for data_set, place in zip(sets, set_places(set_tags(sets)), strict=True):
        if own := data_set.own(exams):
            tell(place.label(f"  scoring {len({exam.patient for exam in own})} {patients_of}"))
            patients.append(_log_lv_set(run, model, data_set, own, place.prefix(part), data_set.own(training_exams)))
    if len(patients) > 1:
        run.log_metrics(doubt_summary(pd.concat(patients, ignore_index=True)), f"{ALL_SETS.prefix(part)}/")


def _log_lv_set(
    run: TrackedRun,
    model: LVModel,
    data_set: DataSet,
    exams: Sequence[Exam],
    prefix: str,
    training_exams: Sequence[Exam],
) -> pd.DataFrame:
    """Score the paper's crops and whole images, in each way of answering. Returns the main way's table of patients."""

    def log(prefix: str, by_slice: pd.DataFrame, by_exam: pd.DataFrame | None = None) -> None:
        for name, table, summary in (("slices", by_slice, crop_summary), ("exams", by_exam, whole_image_summary)):
            if table is not None:
                table = without_sizes(table) if data_set.has_nominal_spacing else table
                run.log_metrics(summary(table), f"{prefix}/")
                run.log_table(table, f"{prefix}/{name}")

    crops = PaperCrops(exams, model)
    traces = crops.trace()
    by_slice = crops.score(traces)
    by_exam = score_whole_images(model, exams)
    log(prefix, by_slice, by_exam)
    stem = prefix.replace("/", "_")
    run.log_picture(traces_picture(crops, traces, by_slice), f"{stem}_traces")
    run.log_picture(traces_picture(crops, traces, by_slice, worst=True), f"{stem}_worst")
    if model.tracer:
        by_slice = crops.score(crops.trace(agent=False))
        log(f"{prefix}/{WITHOUT_AGENT.key}", by_slice, score_whole_images(model, exams, agent=False))
    if training_exams:
        log(f"{prefix}/{MEAN_SHAPE.key}", crops.score([mean_shape(training_exams)] * len(crops.slices)))
    if model.drawing_like(data_set.convention).convention != model.convention:
        as_default = [replace(exam, convention="") for exam in exams]
        crops = PaperCrops(as_default, model)
        log(f"{prefix}/{DEFAULT_CONVENTION.key}", crops.score(crops.trace()), score_whole_images(model, as_default))
    return by_patient(by_exam)


def log_doubt_check(run: TrackedRun, model: LVModel, sets: Sequence[DataSet], exams: Sequence[Exam]) -> None:
    for data_set, place in zip(sets, set_places(set_tags(sets)), strict=True):
        table, rates = check_flags(model.drawing_like(data_set.convention), data_set.own(exams))
        run.log_table(table, place.prefix("doubt"))
        run.log_metrics(rates, place.prefix("doubt") + "/")
        tell(place.label("Doubt flags") + ": " + ", ".join(f"{key} {value:.3g}" for key, value in rates.items()))


def log_cscr_scores(
    run: TrackedRun, model: CscrModel, sets: Sequence[DataSet], scans: list[LabelledScan], part: str, simulated: int
) -> None:
    """Score each set's scans apart."""
    for data_set, place in zip(sets, set_places(set_tags(sets)), strict=True):
        if not (own := data_set.own(scans)):
            continue
        prefix = place.prefix(part)
        if data_set.layout == DECOYS:
            tell(place.label(f"  scoring {len(own)} {part} scans"))
            _log_key_points(run, model, own, prefix)
            continue
        tell(place.label(f"  scoring {len(own)} {part} scans and {simulated} simulated lesions"))
        simulations = as_scans(simulated_scans(seeds_of(own, part), simulated, SIMULATION_SEEDS[part]))
        if any(len(scan.scene.pockets) for scan in own):
            _log_key_points(run, model, own, prefix)
            _log_key_points(run, model, simulations, f"{prefix}/{SIMULATED.key}")
        else:  # lesions that are simulated on its normal scans stand in for real ones
            run.set_tag(simulated_lesions_tag(prefix), "simulated")
            _log_key_points(run, model, simulations + own, prefix)


def log_other_exports(run: TrackedRun, model: CscrModel, sets: Sequence[DataSet], scans: list[LabelledScan]) -> None:
    for data_set, place in zip(sets, set_places(set_tags(sets)), strict=True):
        for name, scores in score_other_exports(model, data_set.own(scans)).items():
            run.log_metrics(scores, f"{place.prefix('test')}/saved_as/{name}/")
            shown = (f"{key} {scores[key]:.3g}" for key in EXPORT_SCORES_SHOWN if key in scores)
            tell(f"{place.label(name)}: {', '.join(shown)}")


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
