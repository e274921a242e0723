"""Means, spreads and paired differences of a comparison's rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from edgewalk.evaluation.comparison.query import Comparison, Row
from edgewalk.evaluation.cscr_scores import key_point_summary
from edgewalk.evaluation.registry import MAIN_SCORE, PARAMETERS, SCORES, TRAINING_TIME
from edgewalk.evaluation.sets import ALL_SETS

RESAMPLES = 10_000
INTERVAL_PERCENTILES = (2.5, 97.5)


class Difference(NamedTuple):
    """The field names are columns of the comparison's CSV."""

    difference: float
    difference_low: float
    difference_high: float


def paired_difference(scores: pd.Series, reference: pd.Series) -> Difference | None:
    """Take the mean difference on shared cases, with a 95% interval by bootstrap over patients (the first index)."""
    by_patient = (scores - reference).dropna().groupby(level=0)
    sums = by_patient.sum().to_numpy()
    counts = by_patient.count().to_numpy()
    patients = len(sums)
    if patients < 2:
        return None
    times_drawn = np.random.default_rng(0).multinomial(patients, np.ones(patients) / patients, RESAMPLES)
    low, high = np.percentile((times_drawn @ sums) / (times_drawn @ counts), INTERVAL_PERCENTILES)
    return Difference(sums.sum() / counts.sum(), low, high)


def main_score_by_case(row: Row) -> pd.Series:
    """Give the F of each slice or the error of each tip, indexed by patient and case."""
    cases = row.cases("slices" if row.task == "lv" else "scans")
    cases = cases.set_index(["patient", cases.groupby("patient").cumcount()])
    if row.task == "lv":
        return cases.f_measure
    return cases[["left_error", "right_error"]].stack().dropna()


def scores_by_fold(row: Row) -> pd.DataFrame:
    keys = [score.key for score in SCORES[row.task] if score.in_comparison]
    folds = []
    for run in row.runs:
        metrics = run.data.metrics
        fold = {key: metrics.get(f"{row.prefix}/{key}") for key in keys}
        if row.variant is None and row.place != ALL_SETS:
            # The locator is common to all models, so its time is left out.
            minutes = sum(value for key, value in metrics.items() if key.endswith("/minutes") and "locator" not in key)
            fold[PARAMETERS.key] = metrics.get("parameters", np.nan) / 1e6
            fold[TRAINING_TIME.key] = minutes or None
        folds.append(fold)
    return pd.DataFrame(folds, dtype=float)


def overall_scores(row: Row) -> dict[str, float]:
    """Average LV scores over folds, as the paper does. Pool all folds' scans for CSCR, since a fold has few."""
    scores = scores_by_fold(row).mean().dropna().to_dict()
    if row.task == "cscr":
        scores |= key_point_summary(row.cases("scans"))
    return scores


def score_table(comparison: Comparison) -> pd.DataFrame:
    """Make a line for each row, without the columns that none of them has."""
    lines = []
    for row in comparison.rows:
        scores = overall_scores(row)
        line: dict[str, object] = {"model": row.name}
        line |= {score.key: scores.get(score.key) for score in comparison.columns}
        line |= dict.fromkeys(Difference._fields)
        reference = comparison.reference_for(row)
        if reference is not row:
            difference = paired_difference(main_score_by_case(row), main_score_by_case(reference))
            line |= difference._asdict() if difference else {}
        line["spread"] = scores_by_fold(row)[MAIN_SCORE[row.task].key].std()
        line["published"] = row.published
        lines.append(line)
    lines += [{"model": row.name, **overall_scores(row)} for row in comparison.pooled]
    return pd.DataFrame(lines).dropna(axis=1, how="all")


def means_and_spreads(comparison: Comparison) -> dict[str, float]:
    """Give each row's mean and standard deviation over folds, as metrics for a study's run."""
    metrics: dict[str, float] = {}
    for row in comparison.rows:
        name = row.name.replace(",", "").replace(" ", "_")
        folds = scores_by_fold(row)
        for statistic, values in (("mean", folds.mean()), ("std", folds.std())):
            metrics |= {f"{name}/{row.split}/{key}_{statistic}": value for key, value in values.dropna().items()}
    return metrics
