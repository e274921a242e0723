"""The data sets of one run: their names, their conventions and whose patients are whose."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from edgewalk.datamodules.copies import Case
from edgewalk.settings.sets import LONGEST_NAME, SetSettings

ACDC = "acdc"  # a layout, and the convention of its readers
REVIEWED = "reviewed"  # the layout of an output folder's results, which `training` reads and hands down
MNMS = "mnms"  # a convention, and the name of a set that is known by its folder
MNMS_FOLDER = re.compile(r"m(n|-|-?and-?)ms?")  # M&Ms, MnMs and the like, as `_folder_name` gives them
TERMS = {
    ACDC: "Trained on ACDC (Bernard et al., IEEE TMI 37(11), 2018): CC BY-NC-SA 4.0, non-commercial research only.",
    MNMS: "Trained on M&Ms (Campello et al., IEEE TMI 40(12), 2021): open access, non-commercial research only.",
    "octid": (
        "Trained on OCTID (Gholami et al., arXiv:1812.07056; rights reserved by its authors), with model-labelled "
        "key points and outlines: non-commercial research only."
    ),
    "octid-holes": "Trained on OCTID's macular holes (Gholami et al., arXiv:1812.07056), on OCTID's terms.",
    "octdl": "Trained on OCTDL (Kulyabin et al., arXiv:2312.08255; CC BY 4.0), with model-labelled masks.",
}


@dataclass(frozen=True)
class DataSet:
    name: str  # no other set of the run has it
    layout: str
    convention: str  # the way in which its readers draw
    patients: frozenset[str]  # no other set has these names either
    terms: str | None = None  # of the weights that a public set gives
    has_nominal_spacing: bool = False  # then it gives no scores in mm or ml

    def own[AnyCase: Case](self, cases: Sequence[AnyCase]) -> list[AnyCase]:
        return [case for case in cases if case.patient in self.patients]


def source_of(given: SetSettings, layout: str) -> str:
    """Say where a set is from: `acdc` by its layout, and otherwise its folder's name."""
    if layout == ACDC:
        return ACDC
    name = _folder_name(given)
    return MNMS if MNMS_FOLDER.fullmatch(name) else name


def convention_of(given: SetSettings, layout: str) -> str:
    return given.convention or source_of(given, layout)


def terms_of(given: SetSettings, layout: str) -> str | None:
    source = source_of(given, layout)
    return None if source == ACDC and layout != ACDC else TERMS.get(source)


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
