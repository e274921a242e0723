"""Telling apart the patients, visits and eyes among DICOM files that hold one B-scan each."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from edgewalk.files import fingerprint

FEWEST_CONVERTED = 3  # files; a judgement: two with a study each may well be two studies


class Visit(NamedTuple):
    """What a header says of whose eye was scanned, and when. It identifies the patient, so it is never stored."""

    patient: tuple[str, str]  # id and name
    date: str
    study: str
    eye: str  # "left", "right", or empty


class OneEye(NamedTuple):
    digest: str  # of the patient and the visit
    eye: str
    files: list[Path]


def by_eye(visits: Mapping[Path, Visit]) -> list[OneEye]:
    """Group files by patient, visit and eye, keeping their order."""
    days = defaultdict(list)
    for path, visit in visits.items():
        days[visit.patient, visit.date].append(path)
    studies = defaultdict(list)
    for (patient, date), paths in days.items():
        # A converter makes up a new study for each file that it writes.
        is_each_apart = len({visits[path].study for path in paths}) == len(paths) >= FEWEST_CONVERTED
        is_converted = is_each_apart and any(patient) and bool(date)
        for path in paths:
            studies[fingerprint(patient, date, "" if is_converted else visits[path].study)].append(path)

    groups = defaultdict(list)
    for digest, paths in studies.items():
        eyes = {visits[path].eye for path in paths} - {""}
        only_eye = eyes.pop() if len(eyes) == 1 else ""
        for path in paths:
            groups[digest, visits[path].eye or only_eye].append(path)
    return [OneEye(digest, eye, paths) for (digest, eye), paths in groups.items()]
