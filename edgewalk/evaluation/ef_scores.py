"""Scoring ejection fractions, their ranges and the doubt that goes with them, patient by patient."""

import numpy as np
import pandas as pd

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.imaging.mri.stacks import CAVITY, RIGHT_VENTRICLE
from edgewalk.lv.ef_range import LARGE_ERROR
from edgewalk.lv.result import Study

# Of the table of exams. They are a pair's, and so stand in the rows of both its phases.
PAIR_COLUMNS = ["ef", "true_ef", "ef_low", "ef_high", "rv_ef", "true_rv_ef"]


def pair_figures(result: Study, ed: Exam, es: Exam, right_ventricle: bool) -> dict[str, float | None]:
    """Give the figures that a user would read, and the true ones. An EF that is not given counts as one of 0."""
    figures = {
        "ef": result.ef_percent or 0,
        "true_ef": true_ef(ed, es, CAVITY),
        "ef_low": result.ef_low_percent,
        "ef_high": result.ef_high_percent,
    }
    if right_ventricle and ed.has_right_ventricle:
        figures |= {"rv_ef": result.rv_ef_percent or 0, "true_rv_ef": true_ef(ed, es, RIGHT_VENTRICLE)}
    return figures


def true_ef(ed: Exam, es: Exam, label: int) -> float:
    full, empty = ((exam.labels == label).sum() for exam in (ed, es))
    return 100 * (1 - empty / full) if full else np.nan


def by_patient(exams: pd.DataFrame) -> pd.DataFrame:
    """Turn the table of `score_whole_images` into one with a row a patient.

    Phases that were segmented apart get their EF from the two volumes, and are doubtful if either is.
    """
    grouped = exams.reindex(columns=["patient", *PAIR_COLUMNS, "doubtful"]).groupby("patient")
    patients = grouped[PAIR_COLUMNS].first().astype(float)
    patients["doubtful"] = grouped.doubtful.any()
    ed, es = (
        exams[exams.phase == phase].groupby("patient")[["volume_ml", "true_volume_ml"]].mean().reindex(patients.index)
        for phase in ("ed", "es")
    )
    ef = (100 * (1 - es.volume_ml / ed.volume_ml)).where((ed.volume_ml > 0) & (es.volume_ml > 0), 0)
    patients["true_ef"] = patients.true_ef.fillna(100 * (1 - es.true_volume_ml / ed.true_volume_ml))
    patients["ef"] = patients.ef.fillna(ef).where(patients.true_ef.notna())
    patients["ef_error"] = (patients.ef - patients.true_ef).abs()
    return patients


def ef_summary(patients: pd.DataFrame) -> dict[str, float]:
    """Average the table of `by_patient`. A score that no patient has is NaN."""
    return {
        "ef_error": patients.ef_error.mean(),
        "ef_bias": (patients.ef - patients.true_ef).mean(),
        "rv_ef_error": (patients.rv_ef - patients.true_rv_ef).abs().mean(),
        **doubt_summary(patients),
    }


def doubt_summary(patients: pd.DataFrame) -> dict[str, float]:
    """Score the ranges and the doubt. Where any result has a range, one that has none is a miss."""
    with_ef = patients.dropna(subset="true_ef")
    widths = (with_ef.ef_high - with_ef.ef_low).dropna()
    scores = {
        "ef_errors_doubtful": with_ef.doubtful[with_ef.ef_error > LARGE_ERROR].mean(),
        "doubtful": patients.doubtful.mean(),
    }
    if len(widths):
        scores["ef_in_range"] = with_ef.true_ef.between(with_ef.ef_low, with_ef.ef_high).mean()
        scores["ef_range_width"] = widths.median()
    return scores
