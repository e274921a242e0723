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
from edgewalk.datamodules.lv.phantoms import phantom_exams
from edgewalk.datamodules.lv.sources import read_exams
from edgewalk.datamodules.splits import Split, standard_split, stated_parts
from edgewalk.errors import InputError
from edgewalk.files import fingerprint
from edgewalk.imaging.mri.stacks import CAVITY, Stack


@dataclass
class LVData:
    layout: str
    key: str  # of the scans, their labels and their split
    listing_key: str  # of the files' names and times, and how they are read
    exams: list[Exam]
    split: Split
    stated_parts: dict[str, str]  # by patient, as far as the data set itself divides them

    def part(self, name: str) -> list[Exam]:
        """Select the exams of `train`, `val` or `test` patients, or `all`."""
        exams = [exam for exam in self.exams if name == "all" or exam.patient in self.split[name]]
        if not any((exam.labels == CAVITY).any() for exam in exams):
            raise InputError(
                f"no {name} patient has a labelled cavity; check label= and that there are three patients or more"
            )
        return exams


def load_lv_data(root: Path | None, cache: Path, label: int | None, wall_label: int | None, phantoms: int) -> LVData:
    """Read the data set in `root`, or draw phantoms if there is none. The folder round `cache` holds no data."""
    if root:
        listing = fingerprint(listing_key(root, left_out=[cache, cache.parent]), label, wall_label)
    else:
        listing = fingerprint("phantom", phantoms)
    layout, content, exams = _load_exams(listing, root, cache, label, wall_label, phantoms)
    patients = list(dict.fromkeys(exam.patient for exam in exams))
    split = standard_split(patients, root)
    return LVData(layout, fingerprint(content, split), listing, exams, split, stated_parts(split, root))


@lru_cache(maxsize=1)  # the jobs of a study follow each other in one process
def _load_exams(
    key: str, root: Path | None, cache: Path, label: int | None, wall_label: int | None, phantoms: int
) -> tuple[str, str, list[Exam]]:
    """Returns the layout's name, a key of the exams' content, and the exams."""

    def prepare() -> Arrays:
        if root is None:
            return _pack("phantom", phantom_exams(phantoms))
        return _pack(*read_exams(root, label, wall_label))

    arrays = cached(cache, ("lv", key), prepare)
    layout, exams = _unpack(arrays)
    _give_pseudonyms(exams)
    return layout, content_key(arrays.values()), exams


class _IndexEntry(NamedTuple):
    """What the cache holds of an exam besides its arrays. It is stored as a JSON list, in this order."""

    patient: str
    phase: str
    spacing: tuple[float, float] | None
    slice_spacing: float | None
    has_walls: bool
    name: str


def _pack(layout: str, exams: list[Exam]) -> Arrays:
    arrays = {}
    entries = []
    for number, exam in enumerate(exams):
        arrays[f"slices{number}"] = exam.stack.slices
        arrays[f"labels{number}"] = exam.labels
        spacings = (exam.stack.spacing, exam.slice_spacing)
        entries.append(_IndexEntry(exam.patient, exam.phase, *spacings, exam.has_walls, exam.name))
    arrays["index"] = np.array(json.dumps([layout, entries]))
    return arrays


def _unpack(arrays: Arrays) -> tuple[str, list[Exam]]:
    layout, entries = json.loads(arrays["index"].item())
    exams = []
    for number, (patient, phase, spacing, slice_spacing, has_walls, name) in enumerate(entries):
        stack = Stack(arrays[f"slices{number}"], tuple(spacing) if spacing else None)
        exams.append(Exam(patient, phase, stack, arrays[f"labels{number}"], slice_spacing, has_walls, name=name))
    return layout, exams


def _give_pseudonyms(exams: list[Exam]) -> None:
    """Name all of a patient's exams after the first."""
    pseudonyms: dict[str, str] = {}
    for exam in exams:
        if exam.patient not in pseudonyms:
            pseudonyms[exam.patient] = exam.own_pseudonym
        exam.pseudonym = pseudonyms[exam.patient]
