"""Opening a version-1 examination.

An edit replaced the model's tips, but left the agents' paths, which end at them. So the edit becomes a correction
and can be undone. The flags and the height that it dropped are gone.
"""

from dataclasses import replace
from pathlib import Path

from edgewalk.cscr.answer import Answer, Measurement
from edgewalk.cscr.corrections import ExaminationRecord, SetTips, status_of
from edgewalk.results import version1
from edgewalk.results.record import Record
from edgewalk.results.stored import RESULT, read_json


def read_answer_and_record(folder: Path) -> tuple[Answer, Record]:
    summary = read_json(folder / RESULT)
    scans = []
    corrections = []
    with version1.damage_errors(folder):
        for index, stored in enumerate(summary["scans"]):
            scan = Measurement(**stored | {"flags": [version1.flag_of(flag) for flag in stored["flags"]]})
            if scan.edited:
                corrections.append(SetTips(time=None, scan=index, status=scan.status, left=scan.left, right=scan.right))
                scan = _before_the_edit(scan)
            scans.append(scan)
        answer = Answer(
            model=summary["model"],
            scans=scans,
            part=summary["part"],
            eye=summary["eye"],
            fundus_size=summary["fundus_size"],
        )
    # Version 1's tables show these corrections, and count as revision 0.
    return answer, ExaminationRecord(first_revision=-len(corrections)).extended(corrections)


def is_same_answer(stored: Answer, fresh: Answer) -> bool:
    return len(stored.scans) == len(fresh.scans) and all(map(_is_same_scan, stored.scans, fresh.scans, strict=True))


def _is_same_scan(stored: Measurement, fresh: Measurement) -> bool:
    if (stored.file, stored.pixel_um, stored.angle_deg) != (fresh.file, fresh.pixel_um, fresh.angle_deg):
        return False
    if stored.jpeg and fresh.jpeg and stored.jpeg != fresh.jpeg:  # all dry scans have the same tips
        return False
    tips = ((stored.left, fresh.left), (stored.right, fresh.right))
    return all(version1.are_same_points(before or [], now or []) for before, now in tips)


def _before_the_edit(scan: Measurement) -> Measurement:
    left, right = (path[-1] if path else None for path in scan.paths or ([], []))
    return replace(scan, status=status_of(left, right), left=left, right=right, edited=False)
