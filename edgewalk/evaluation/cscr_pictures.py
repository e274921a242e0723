"""Pictures of a CSCR model's tips and its agents' paths, beside the labels."""

from collections.abc import Sequence

import cv2
import numpy as np
import pandas as pd

from edgewalk.cscr.finding import Finding
from edgewalk.datamodules.cscr.data import LabelledScan
from edgewalk.evaluation.cscr_scores import both_sides, labelled_tips
from edgewalk.imaging import drawing
from edgewalk.imaging.contours import rescale
from edgewalk.imaging.oct.bscans import WIDTH

SCANS_SHOWN = 8
VIEW_HEIGHT = 180  # of every view once it is zoomed, so that they line up
OVERVIEW_SIZE = (WIDTH, 360)  # scan pixels
OVERVIEW_RAISED_BY = 30  # rows above the outer retina, where fluid and the rest of the retina lie
CLOSE_UP_SIZE = (60, 60)
WRONG_VERDICT_ERROR = 99.0  # a missed lesion or a false alarm ranks with a tip that is this many pixels off


def paths_picture(
    scans: Sequence[LabelledScan], findings: Sequence[Finding], table: pd.DataFrame, worst: bool
) -> np.ndarray:
    """Draw scans with a close-up of each tip: green is the label, yellow the start, orange the path and its end."""
    order = _worst_first(table) if worst else _lesions_first(table)
    strips = []
    for index in order[:SCANS_SHOWN]:
        row = table.iloc[index]
        caption = f"{row.patient} {row.kind} {row.left_error:.1f} {row.right_error:.1f} px"
        strips.append(drawing.caption(_strip(scans[index], findings[index]), caption))
    return drawing.tile(strips, columns=2)


def _worst_first(table: pd.DataFrame) -> list[int]:
    wrong_verdict = table.found != (table.kind == "lesion")
    stand_in_error = wrong_verdict.map({True: WRONG_VERDICT_ERROR, False: 0.0})
    largest_error = both_sides(table, "error").max(axis=1).fillna(stand_in_error)
    return list(largest_error.sort_values(ascending=False).index)


def _lesions_first(table: pd.DataFrame) -> list[int]:
    return list((table.kind != "lesion").argsort(kind="stable"))


def _strip(scan: LabelledScan, finding: Finding) -> np.ndarray:
    """Put the whole scan and a close-up of each tip side by side."""
    retina_centre = np.array([(WIDTH - 1) / 2, scan.scene.band.mean() - OVERVIEW_RAISED_BY])
    views = [_view(scan, finding, retina_centre, OVERVIEW_SIZE)]
    for label, answer in zip(labelled_tips(scan), finding.tips, strict=True):
        centre = np.nan_to_num(np.where(np.isnan(label), answer, label))
        if centre.any():
            views.append(_view(scan, finding, centre, CLOSE_UP_SIZE))
        else:  # there is neither a label nor an answer to look at
            views.append(np.zeros((VIEW_HEIGHT, VIEW_HEIGHT, 3), np.uint8))
    return np.hstack(views)


def _view(scan: LabelledScan, finding: Finding, centre: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Cut out a part of the scan, and draw the points and paths on it."""
    _, height = size
    zoom = VIEW_HEIGHT / height
    corner = centre - (np.array(size) - 1) / 2
    cut = cv2.getRectSubPix(scan.scene.image, size, tuple(centre))
    view = drawing.canvas(cv2.resize(cut, None, fx=zoom, fy=zoom) / 255)
    rings = [(labelled_tips(scan), drawing.TRUTH), (finding.starts, drawing.START), (finding.tips, drawing.ANSWER)]
    for points, colour in rings:
        for point in points:
            if np.isfinite(point).all():
                drawing.draw_ring(view, rescale(point - corner, zoom), colour)
    for path in finding.paths:
        drawing.draw_line(view, rescale(path - corner, zoom), drawing.ANSWER, closed=False)
    return view
