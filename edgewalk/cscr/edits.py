"""From a row of `measurements.csv` as a user has typed it to a correction of its scan."""

from collections.abc import Mapping

import numpy as np

from edgewalk.cscr.answer import Measurement, Point
from edgewalk.cscr.corrections import ScanCorrection, SetTips, is_same_tip, status_of
from edgewalk.cscr.result import Examination
from edgewalk.errors import InputError
from edgewalk.imaging.oct.tip_tables import read_tips
from edgewalk.results.job import Row
from edgewalk.results.record import Correction


def tip_edits(typed: Mapping[str, str], shown: Row, examination: Examination) -> list[Correction]:
    """Changed tips decide the status. Changing the status alone to `none` clears them, and back again restores them."""
    correction = _asked_for(typed, shown, examination)
    if correction is None:
        return []
    scan = examination.scans[correction.scan]
    is_so_already = is_same_tip(correction.left, scan.left) and is_same_tip(correction.right, scan.right)
    return [] if is_so_already and correction.status == scan.status else [correction]


def _asked_for(typed: Mapping[str, str], shown: Row, examination: Examination) -> SetTips | None:
    index = shown["scan"]
    scan = examination.scans[index]
    status = typed["status"].lower() or shown["status"]
    new_status = status if status != shown["status"] else None
    if scan.status == "error":
        if new_status or typed["left_x"] or typed["right_x"]:
            raise InputError("this file could not be read, so it takes no tips")
        return None
    if new_status == "none":
        return SetTips(scan=index, status="none", left=None, right=None)

    tips = read_tips({**typed, "status": new_status or ""}, tuple(scan.size))
    left, right = (None, None) if tips is None else map(_point, tips)
    left_moved = not is_same_tip(left, _shown_tip(shown, "left"))
    right_moved = not is_same_tip(right, _shown_tip(shown, "right"))
    if left_moved or right_moved:
        # The other tip may have been corrected since this row was written.
        left = left if left_moved else scan.left
        right = right if right_moved else scan.right
        return SetTips(scan=index, status=status_of(left, right), left=left, right=right)
    if new_status is None:
        return None
    if shown["status"] == "none" and (earlier := _last_lesion(examination, index)):
        return earlier
    raise InputError(f"the status was changed to {status!r} but the tips were not; edit the tips, or set it to none")


def _point(tip: np.ndarray) -> Point | None:
    return None if np.isnan(tip).any() else tip.tolist()


def _shown_tip(row: Row, side: str) -> Point | None:
    return None if row[f"{side}_x"] is None else [row[f"{side}_x"], row[f"{side}_y"]]


def _last_lesion(examination: Examination, index: int) -> SetTips | None:
    """Give the tips that a scan had before it was set to `none`."""
    states: list[Measurement | ScanCorrection] = [examination.answer.scans[index]]
    states += [correction for correction in examination.record.in_force(ScanCorrection) if correction.scan == index]
    for state in reversed(states):
        if state.status != "none":
            return SetTips(scan=index, status=state.status, left=state.left, right=state.right)
    return None
