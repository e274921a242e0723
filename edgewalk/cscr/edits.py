"""Taking a user's corrections from `measurements.csv`."""

from pathlib import Path

import numpy as np

from edgewalk.cscr.batch import TABLE, read_examination, read_rows, stored_examination, summarise, write_examination
from edgewalk.cscr.lesions import SIDES
from edgewalk.cscr.measurement import Examination, Measurement
from edgewalk.errors import InputError, prefix_errors
from edgewalk.imaging.oct.tip_tables import read_tips, whole_number
from edgewalk.results import folders
from edgewalk.results.doubt import flag


def revise_measurements(out: Path) -> list[Examination]:
    """Take the tips from `measurements.csv`, and make the figures and reports again. Returns what changed."""
    with folders.lock_output(out, "cscr"):
        rows, stored = read_rows(out), folders.results_in(out, "cscr")
        examinations, changed, seen = (
            {name: stored_examination(one, name) for name, one in stored.items()},
            set(),
            set(),
        )
        for line, row in rows.items():
            with prefix_errors(f"{out / TABLE}, row {line}"):
                name, index = row["examination"], whole_number(row, "scan")
                if (
                    name not in examinations
                    or index is None
                    or index >= len(examinations[name].scans)
                    or (name, index) in seen
                ):
                    raise InputError(
                        "its examination and scan columns are repeated, or name nothing that was measured here"
                    )
                seen.add((name, index))
                if _apply(row, examinations[name].scans[index]):
                    changed.add(name)
        for name in sorted(changed):
            pictures = read_examination(out / name)
            examinations[name].fundus_jpeg = pictures.fundus_jpeg
            for scan, old in zip(examinations[name].scans, pictures.scans, strict=True):
                scan.jpeg = old.jpeg
            with prefix_errors(out / name), folders.replacing(out / name, overwrite=True) as folder:
                write_examination(examinations[name], folder, stored[name]["source"])
        summarise(out, [], list(rows.values()))
    return [examinations[name] for name in sorted(changed)]


def _apply(row: dict[str, str], scan: Measurement) -> bool:
    """Changed tips decide the status; changing the status alone to `none` clears them."""
    if scan.status == "error":
        return False
    status = row["status"].lower()
    cleared = status == "none" != scan.status
    tips = None if cleared else read_tips(row | {"status": "" if status == scan.status else status}, tuple(scan.size))
    new = [None if tips is None or np.isnan(tips[side, 0]) else tips[side].tolist() for side in (0, 1)]
    moved = [side for side, tip in zip(SIDES, new, strict=True) if not _same(tip, getattr(scan, side))]
    if not moved:
        if status != scan.status:
            raise InputError(
                f"the status was changed to {status!r} but the tips were not; edit the tips, or set it to none"
            )
        return False
    scan.left, scan.right = new
    scan.status, scan.edited = ("none", "partial", "lesion")[sum(map(bool, new))], True
    for side in moved:
        setattr(scan, f"{side}_confidence", None)
    deepest = scan.height_line[0][0] if scan.height_line else np.nan
    if not any(new) or not (scan.left or [-np.inf])[0] <= deepest <= (scan.right or [np.inf])[0]:
        scan.height_line = None
    untouched = [flag("unsure_tip", side) for side in SIDES if side not in moved]
    scan.flags = [one for one in scan.flags if one in untouched]
    scan.flags += [flag("runs_off", side) for side, tip in zip(SIDES, new, strict=True) if any(new) and not tip]
    scan.confidence = min(value for value in (scan.left_confidence, scan.right_confidence, 1.0) if value is not None)
    return True


def _same(first: list[float] | None, second: list[float] | None) -> bool:
    return bool(np.allclose(first, second, atol=0.051)) if first and second else first is second
