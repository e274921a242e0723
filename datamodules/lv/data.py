"""A cardiac data set, prepared and split by patient."""

import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from edgewalk.datamodules.cache import Arrays, cached
from edgewalk.datamodules.lv.exams import Exam, pseudonym
from edgewalk.datamodules.lv.phantoms import phantom_exams
from edgewalk.datamodules.lv.sources import read_exams
from edgewalk.datamodules.splits import Split, standard_split
from edgewalk.errors import InputError
from edgewalk.files import fingerprint, folder_fingerprint
from edgewalk.imaging.mri.stacks import CAVITY, Stack


@dataclass
class LVData:
    layout: str
    key: str  # changes with the files and with how they are read
    exams: list[Exam]
    split: Split

    def part(self, name: str) -> list[Exam]:
        """The exams of `train`, `val` or `test` patients, or `all`."""
        exams = [exam for exam in self.exams if name == "all" or exam.patient in self.split[name]]
        if not any((exam.labels == CAVITY).any() for exam in exams):
            raise InputError(
                f"no {name} patient has a labelled cavity; check label= and that there are three patients or more"
            )
        return exams


def load_lv_data(root: Path | None, cache: Path, label: int | None, wall_label: int | None, phantoms: int) -> LVData:
    key = fingerprint(folder_fingerprint(root), label, wall_label) if root else fingerprint("phantom", phantoms)
    layout, exams = _prepared(key, root, cache, label, wall_label, phantoms)
    return LVData(layout, key, exams, standard_split(list(dict.fromkeys(exam.patient for exam in exams)), root))


@lru_cache(maxsize=1)  # the jobs of a study follow each other in one process
def _prepared(
    key: str, root: Path | None, cache: Path, label: int | None, wall_label: int | None, phantoms: int
) -> tuple[str, list[Exam]]:
    def prepare() -> Arrays:
        layout, exams = read_exams(root, label, wall_label) if root else ("phantom", phantom_exams(phantoms))
        facts = [(e.patient, e.phase, e.stack.spacing, e.slice_spacing, e.has_walls) for e in exams]
        arrays = {"index": np.array(json.dumps([layout, facts]))}
        for number, exam in enumerate(exams):
            arrays |= {f"slices{number}": exam.stack.slices, f"labels{number}": exam.labels}
        return arrays

    arrays = cached(cache, ("lv", key), prepare)
    layout, facts = json.loads(arrays["index"].item())
    exams, pseudonyms = [], {}
    for number, (patient, phase, spacing, slice_spacing, walls) in enumerate(facts):
        stack = Stack(arrays[f"slices{number}"], tuple(spacing) if spacing else None)
        if patient not in pseudonyms:
            pseudonyms[patient] = pseudonym(stack.slices)
        exams.append(Exam(patient, phase, stack, arrays[f"labels{number}"], slice_spacing, walls, pseudonyms[patient]))
    return layout, exams
