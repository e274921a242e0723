"""A cardiac data set, prepared and split by patient."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgewalk.datamodules.cache import Arrays, cached, content_key
from edgewalk.datamodules.listing import listing_key
from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.lv.label_values import LabelValues
from edgewalk.datamodules.lv.phantoms import phantom_exams
from edgewalk.datamodules.lv.sources import Reading, read_exams
from edgewalk.datamodules.sets import REVIEWED
from edgewalk.datamodules.splits import Split, standard_split, stated_parts
from edgewalk.errors import InputError
from edgewalk.files import fingerprint
from edgewalk.imaging.mri.stacks import CAVITY, Stack

SETS_KEPT = 3  # in memory, since the jobs of a study follow each other in one process
RECOGNISED = "recognised"  # in the cache, and no part of the content


@dataclass
class LVData:
    layout: str
    key: str  # of the scans, their labels and their split
    listing_key: str  # of the files' names and times, and how they are read
    exams: list[Exam]
    split: Split
    stated_parts: dict[str, str]  # by patient, as far as the data set itself divides them
    recognised: LabelValues  # the mask values that nobody named, and that their shapes gave
    convention: str | None = None  # if the data set states one

    def part(self, name: str) -> list[Exam]:
        """Select the exams of `train`, `val` or `test` patients, or `all`."""
        exams = [exam for exam in self.exams if name == "all" or exam.patient in self.split[name]]
        if not exams and self.layout == REVIEWED:
            raise InputError(f"no reviewed result is in the {name} split; review more patients, or write a splits.csv")
        if not any((exam.labels == CAVITY).any() for exam in exams):
            raise InputError(
                f"no {name} patient has a labelled cavity; check label= and that there are three patients or more"
            )
        return exams


def load_lv_data(
    root: Path | None,
    cache: Path,
    label: int | None,
    wall_label: int | None,
    phantoms: int,
    rv_label: int | None = None,
    right_ventricle: bool = False,
) -> LVData:
    """Read the data set in `root`, or draw phantoms if there is none. The folder round `cache` holds no data."""
    if root:
        listing = fingerprint(listing_key(root, left_out=[cache, cache.parent]), label, wall_label)
    else:
        listing = fingerprint("phantom", phantoms)
    if right_ventricle:
        listing = fingerprint(listing, rv_label)
    named = LabelValues(label, wall_label, rv_label if right_ventricle else None)
    content, (layout, exams, recognised) = _load_exams(listing, root, cache, named, right_ventricle, phantoms)
    patients = list(dict.fromkeys(exam.patient for exam in exams))
    split = standard_split(patients, root)
    return LVData(layout, fingerprint(content, split), listing, exams, split, stated_parts(split, root), recognised)


def reviewed_lv_data(exams: list[Exam], split: Split, root: Path, convention: str | None) -> LVData:
    """Make a data set of an output folder's exams. Its key follows their content, so no revision can be missed."""
    _give_pseudonyms(exams)
    key = fingerprint(content_key(_pack(Reading(REVIEWED, exams)).values()), split, convention)
    return LVData(REVIEWED, key, key, exams, split, stated_parts(split, root), LabelValues(), convention)


@lru_cache(maxsize=SETS_KEPT)
def _load_exams(
    key: str, root: Path | None, cache: Path, named: LabelValues, right_ventricle: bool, phantoms: int
) -> tuple[str, Reading]:
    """Returns a key of the exams' content, and the exams."""

    def prepare() -> Arrays:
        if root is None:
            return _pack(Reading("phantom", phantom_exams(phantoms, right_ventricle)))
        return _pack(read_exams(root, named, right_ventricle))

    arrays = cached(cache, ("lv", key), prepare)
    reading = _unpack(arrays)
    _give_pseudonyms(reading.exams)
    return content_key(array for name, array in arrays.items() if name != RECOGNISED), reading


class _IndexEntry(NamedTuple):
    """What the cache holds of an exam besides its arrays. It is stored as a JSON list, in this order."""

    patient: str
    phase: str
    spacing: tuple[float, float] | None
    slice_spacing: float | None
    has_walls: bool
    name: str


def _pack(reading: Reading) -> Arrays:
    layout, exams, recognised = reading
    arrays = {}
    entries = []
    for number, exam in enumerate(exams):
        arrays[f"slices{number}"] = exam.stack.slices
        arrays[f"labels{number}"] = exam.labels
        spacings = (exam.stack.spacing, exam.slice_spacing)
        entries.append(_IndexEntry(exam.patient, exam.phase, *spacings, exam.has_walls, exam.name))
    arrays["index"] = np.array(json.dumps([layout, entries]))
    if any(exam.has_right_ventricle for exam in exams):
        arrays["has_right_ventricle"] = np.array([exam.has_right_ventricle for exam in exams])
    if any(recognised):
        arrays[RECOGNISED] = np.array(json.dumps(recognised))
    return arrays


def _unpack(arrays: Arrays) -> Reading:
    layout, entries = json.loads(arrays["index"].item())
    exams = []
    for number, (patient, phase, spacing, slice_spacing, has_walls, name) in enumerate(entries):
        stack = Stack(arrays[f"slices{number}"], tuple(spacing) if spacing else None)
        exams.append(Exam(patient, phase, stack, arrays[f"labels{number}"], slice_spacing, has_walls, name=name))
    for exam, is_labelled in zip(exams, arrays.get("has_right_ventricle", ()), strict=False):
        exam.has_right_ventricle = bool(is_labelled)
    recognised = json.loads(arrays[RECOGNISED].item()) if RECOGNISED in arrays else ()
    return Reading(layout, exams, LabelValues(*recognised))


def _give_pseudonyms(exams: list[Exam]) -> None:
    """Name all of a patient's exams after the first."""
    pseudonyms: dict[str, str] = {}
    for exam in exams:
        if exam.patient not in pseudonyms:
            pseudonyms[exam.patient] = exam.own_pseudonym
        exam.pseudonym = pseudonyms[exam.patient]
