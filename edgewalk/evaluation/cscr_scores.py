"""Scoring a CSCR model, in pixels of a scan 750 wide."""

from collections.abc import Sequence

import cv2
import numpy as np
import pandas as pd

from edgewalk.cscr.lesions import SIDES, Finding, judge
from edgewalk.datamodules.cscr.data import LabelledScan
from edgewalk.datamodules.simulation.lesions import Scene
from edgewalk.imaging import drawing
from edgewalk.imaging.contours import rescale
from edgewalk.results.doubt import DOUBTFUL_BELOW

NEAR_PIXELS = 10


def as_scans(scenes: Sequence[Scene]) -> list[LabelledScan]:
    return [LabelledScan("", f"simulated{number}", 0, scene, normal=False) for number, scene in enumerate(scenes)]


def score_scans(scans: Sequence[LabelledScan], findings: Sequence[Finding]) -> pd.DataFrame:
    """A row a scan. An error is empty where the tip has no label or got no answer."""
    rows = []
    for scan, finding in zip(scans, findings, strict=True):
        truth = scan.scene.pockets[0] if len(scan.scene.pockets) else np.full((2, 2), np.nan)
        kind = "lesion" if len(scan.scene.pockets) else "normal" if scan.normal else "without_fluid"
        row = {"patient": scan.pseudonym, "kind": kind, "found": finding.found, "certainty": finding.certainty}
        row["doubtful"] = judge(finding)[0] < DOUBTFUL_BELOW
        for side, name in enumerate(SIDES):
            row[f"{name}_labelled"] = bool(np.isfinite(truth[side, 0]))
            row[f"{name}_error"] = np.linalg.norm(finding.tips[side] - truth[side])
            row[f"{name}_start_error"] = np.linalg.norm(finding.starts[side] - truth[side])
            row[f"{name}_spread"] = finding.spread[side]
        diameter, true_diameter = (np.linalg.norm(tips[1] - tips[0]) for tips in (finding.tips, truth))
        rows.append(row | {"diameter_error": abs(diameter - true_diameter)})
    return pd.DataFrame(rows)


def _both(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table[[f"{name}_{column}" for name in SIDES]]


def aed_by_patient(table: pd.DataFrame) -> pd.Series:
    return _both(table, "error").set_index(table.patient).stack().groupby(level=0).mean().dropna()


def key_point_summary(table: pd.DataFrame) -> dict[str, float]:
    errors, starts, labelled = _both(table, "error"), _both(table, "start_error"), _both(table, "labelled").to_numpy()
    of_labelled = pd.Series(errors.to_numpy(float)[labelled])
    scores = {
        "aed": of_labelled.mean(),
        "aed_median": of_labelled.dropna().median(),
        "within_10px": (of_labelled <= NEAR_PIXELS).mean(),
        "unanswered": of_labelled.isna().mean(),
        "aed_left": table.left_error.mean(),
        "aed_right": table.right_error.mean(),
        "aed_by_patient": aed_by_patient(table).mean(),
        "diameter_error": table.diameter_error.mean(),
        "scans_flagged": table.doubtful.mean(),
        "lesion_scans_flagged": table.doubtful[table.kind == "lesion"].mean(),
        # By tip: far from its label, or unanswered.
        "errors_flagged": table.doubtful.repeat(2)[(labelled & ~(errors <= NEAR_PIXELS).to_numpy()).ravel()].mean(),
    }
    if not np.array_equal(errors, starts, equal_nan=True):
        scores["correction_rate"] = (errors.mean(axis=1) < starts.mean(axis=1))[labelled.any(1)].mean()
    for kind in ("normal", "without_fluid"):
        scores[f"false_alarms_{kind}"] = table.found[table.kind == kind].mean()
    return {name: float(value) for name, value in scores.items() if np.isfinite(value)}


def paths_picture(
    scans: Sequence[LabelledScan], findings: Sequence[Finding], table: pd.DataFrame, worst: bool
) -> np.ndarray:
    """Whole scans with a close-up of each tip: green is the label, yellow the start, orange the path and its end."""
    badness = _both(table, "error").max(axis=1).fillna(99.0 * (table.found != (table.kind == "lesion")))
    order = badness.sort_values(ascending=False).index if worst else (table.kind != "lesion").argsort(kind="stable")
    tiles = []
    for index in list(order)[:8]:
        scan, finding = scans[index], findings[index]
        image, truth = scan.scene.image, scan.scene.pockets[0] if len(scan.scene.pockets) else np.full((2, 2), np.nan)
        views = [(np.array([374.5, scan.scene.band.mean() - 30]), (750, 360), 0.5)]
        views += [
            (np.nan_to_num(np.where(np.isnan(tip), guess, tip)), (60, 60), 3.0)
            for tip, guess in zip(truth, finding.tips, strict=True)
        ]
        cells = []
        for centre, size, zoom in views:
            cell = drawing.canvas(
                cv2.resize(cv2.getRectSubPix(image, size, tuple(centre)), None, fx=zoom, fy=zoom) / 255
            )
            corner = centre - (np.array(size) - 1) / 2
            for points, colour in (
                (truth, drawing.TRUTH),
                (finding.starts, drawing.START),
                (finding.tips, drawing.ANSWER),
            ):
                for point in points[np.isfinite(points[:, 0])]:
                    drawing.draw_ring(cell, rescale(point - corner, zoom), colour)
            for path in finding.paths:
                drawing.draw_line(cell, rescale(path - corner, zoom), drawing.ANSWER, closed=False)
            cells.append(cell * bool(np.any(centre)))  # blank where there is no tip
        row = table.iloc[index]
        tiles.append(
            drawing.caption(np.hstack(cells), f"{row.patient} {row.kind} {row.left_error:.1f} {row.right_error:.1f} px")
        )
    return drawing.tile(tiles, 2)
