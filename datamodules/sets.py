"""The data sets of one run: their names, their conventions and whose patients are whose."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from edgewalk.datamodules.copies import AnyCase
from edgewalk.settings.sets import SetSettings

ACDC = "acdc"  # a layout, and the convention of its readers
LONGEST_NAME = 40  # characters; MLflow limits the names of metrics, which hold it


@dataclass(frozen=True)
class DataSet:
    name: str  # no other set of the run has it
    layout: str
    convention: str  # the way in which its readers draw
    patients: frozenset[str]  # no other set has these names either

    def own(self, cases: Sequence[AnyCase]) -> list[AnyCase]:
        return [case for case in cases if case.patient in self.patients]


def convention_of(given: SetSettings, layout: str) -> str:
    return given.convention or (ACDC if layout == ACDC else _folder_name(given))


def set_names(sets: Sequence[SetSettings], conventions: Sequence[str]) -> list[str]:
    """Name each set after its convention or, where several share one, after its folder."""
    names: list[str] = []
    for given, convention in zip(sets, conventions, strict=True):
        name = convention if conventions.count(convention) == 1 else _folder_name(given)
        while name in names:
            name += f"-{len(names) + 1}"
        names.append(name)
    return names


def _folder_name(given: SetSettings) -> str:
    """Give the folder's own name in lower case, with a dash for whatever is no letter or digit."""
    name = os.path.basename(os.path.abspath(given.folder)) if given.folder else "simulated"
    return re.sub(r"\W+", "-", name.lower())[:LONGEST_NAME].strip("-") or "data"
