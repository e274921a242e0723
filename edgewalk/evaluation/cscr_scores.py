"""Scoring a CSCR model, in pixels of a scan 750 wide. AED is the average Euclidean distance from tip to label."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from edgewalk.cscr.doubt import judge
from edgewalk.cscr.finding import SIDES, Finding, no_points
from edgewalk.datamodules.cscr.data import LabelledScan
from edgewalk.datamodules.simulation.lesions import Scene
from edgewalk.flags import DOUBTFUL_BELOW
from edgewalk.imaging.contours import polygon_area, rasterise

NEAR_PIXELS = 10  # a judgement of where an imprecise tip becomes a wrong one; the paper has no such score


def as_scans(scenes: Sequence[Scene]) -> list[LabelledScan]:
    """Make each simulated lesion a patient of its own."""
    return [
        LabelledScan(patient="", pseudonym=f"simulated{number}", fold=0, scene=scene, normal=False)
        for number, scene in enumerate(scenes)
    ]


def labelled_tips(scan: LabelledScan) -> np.ndarray:
    """Give the tips of the widest lesion, which is the one that is measured. They are NaN where there is none."""
    lesions = scan.scene.lesions
    return lesions[0] if len(lesions) else no_points()


def score_scans(scans: Sequence[LabelledScan], findings: Sequence[Finding]) -> pd.DataFrame:
    """Make a table with a row for each scan. An error is empty where the tip has no label or got no answer."""
    return pd.DataFrame([_score_scan(scan, finding) for scan, finding in zip(scans, findings, strict=True)])


def _score_scan(scan: LabelledScan, finding: Finding) -> dict[str, object]:
    square = np.array([1, scan.row_height])  # errors are those of the picture's own proportions
    truth, tips, starts = (points * square for points in (labelled_tips(scan), finding.tips, finding.starts))
    confidence, _ = judge(finding)
    row: dict[str, object] = {
        "patient": scan.pseudonym,
        "kind": _kind(scan),
        "retina": finding.is_retina,
        "found": finding.found,
        "certainty": finding.certainty,
        "doubtful": confidence < DOUBTFUL_BELOW,
    }
    for side, name in enumerate(SIDES):
        row[f"{name}_labelled"] = bool(np.isfinite(truth[side, 0]))
        row[f"{name}_error"] = np.linalg.norm(tips[side] - truth[side])
        row[f"{name}_start_error"] = np.linalg.norm(starts[side] - truth[side])
        row[f"{name}_spread"] = finding.spread[side]
    row["diameter_error"] = abs(_diameter(tips) - _diameter(truth))
    row["outline_dice"], row["area_error"] = _outline_scores(scan.scene, finding)
    return row


def _outline_scores(scene: Scene, finding: Finding) -> tuple[float, float]:
    """Give the Dice over all pockets, and the area's error as a share. Fluid that was missed scores 0 and 1."""
    if scene.fluid is None or not len(scene.pockets) or finding.outlines is None:
        return np.nan, np.nan
    true = scene.fluid > 127
    if not true.any():
        return np.nan, np.nan
    found = np.zeros_like(true)
    for outline in finding.outlines:
        found |= rasterise(outline, true.shape)
    dice = 2 * (found & true).sum() / (found.sum() + true.sum())
    return dice, abs(sum(map(polygon_area, finding.outlines)) / true.sum() - 1)


def _kind(scan: LabelledScan) -> str:
    if len(scan.scene.pockets):
        return "lesion"
    if scan.scene.is_decoy:
        return "decoy"
    return "normal" if scan.normal else "without_fluid"


def _diameter(tips: np.ndarray) -> np.floating:
    left, right = tips
    return np.linalg.norm(right - left)


def both_sides(table: pd.DataFrame, column: str) -> pd.DataFrame:
    """Select the left and the right column of a kind, such as `error`."""
    return table[[f"{name}_{column}" for name in SIDES]]


def aed_by_patient(table: pd.DataFrame) -> pd.Series:
    """Give the AED of each patient who has a labelled tip that got an answer."""
    tip_errors = both_sides(table, "error").set_index(table.patient).stack()
    return tip_errors.groupby("patient").mean().dropna()


def key_point_summary(table: pd.DataFrame) -> dict[str, float]:
    """Reduce a table of scans to the registry's scores, leaving out those for which it has no case."""
    labelled = both_sides(table, "labelled").to_numpy()
    # One for each labelled tip. An unanswered tip is NaN, which means skip and which is not near.
    tip_errors = pd.Series(both_sides(table, "error").to_numpy(float)[labelled])
    is_decoy = table.kind == "decoy"
    is_good = (table.kind == "lesion") & table.found & (_wrong_tips(table) == 0)
    scores = {
        "aed": tip_errors.mean(),
        "aed_median": tip_errors.dropna().median(),
        "within_10px": (tip_errors <= NEAR_PIXELS).mean(),
        "unanswered": tip_errors.isna().mean(),
        "aed_left": table.left_error.mean(),
        "aed_right": table.right_error.mean(),
        "aed_by_patient": aed_by_patient(table).mean(),
        "diameter_error": table.diameter_error.mean(),
        "scans_flagged": table.doubtful.mean(),
        "lesion_scans_flagged": table.doubtful[table.kind == "lesion"].mean(),
        "errors_flagged": table.doubtful.repeat(_wrong_tips(table)).mean(),
        "correction_rate": _correction_rate(table),
        "false_alarms_normal": table.found[table.kind == "normal"].mean(),
        "false_alarms_without_fluid": table.found[table.kind == "without_fluid"].mean(),
        "false_alarms_decoys": table.found[is_decoy].mean(),
        "sure_alarms_decoys": (table.found & ~table.doubtful)[is_decoy].mean(),
        "good_scans_flagged": table.doubtful[is_good].mean(),
    }
    if "outline_dice" in table:  # the tables of older runs lack these
        scores["outline_dice"] = table.outline_dice.mean()
        scores["area_error"] = table.area_error.dropna().median()
        scores["no_retina"] = 1 - table.retina.mean()
    return {name: float(value) for name, value in scores.items() if np.isfinite(value)}


def _wrong_tips(table: pd.DataFrame) -> np.ndarray:
    """Count each scan's labelled tips that are unanswered, or far from their label."""
    labelled = both_sides(table, "labelled").to_numpy()
    near = (both_sides(table, "error") <= NEAR_PIXELS).to_numpy()
    return (labelled & ~near).sum(axis=1)


def _correction_rate(table: pd.DataFrame) -> float:
    """Give the share of labelled scans whose tips ended nearer, on average, than they started."""
    errors = both_sides(table, "error")
    start_errors = both_sides(table, "start_error")
    if np.array_equal(errors, start_errors, equal_nan=True):
        return np.nan  # nothing corrects this model's tips
    ended_nearer = errors.mean(axis=1) < start_errors.mean(axis=1)
    return ended_nearer[both_sides(table, "labelled").any(axis=1)].mean()
