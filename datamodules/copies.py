"""Scans that a data set holds under two patients' names, and keeping them out of two parts of a split."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from edgewalk.console import tell
from edgewalk.datamodules.fingerprints import alike_throughout, fingerprints_of, matches, oriented
from edgewalk.datamodules.splits import PARTS, PARTS_IN_FOLDER
from edgewalk.errors import InputError


class Case(Protocol):
    """A labelled stack or B-scan."""

    @property
    def patient(self) -> str: ...

    @property
    def name(self) -> str: ...

    @property
    def pseudonym(self) -> str: ...

    @property
    def own_pseudonym(self) -> str: ...

    @property
    def thumbnails(self) -> Sequence[np.ndarray]: ...


Copy = tuple[Case, Case]  # of two patients, with an image in common


def fingerprint_cases(cases: Sequence[Case]) -> tuple[np.ndarray, list[tuple[Case, int]]]:
    """Fingerprint every image of these cases. Also returns whose each is, and its index there."""
    by_case = [fingerprints_of(case.thumbnails) for case in cases]
    owners = [(case, index) for case, own in zip(cases, by_case, strict=True) for index in range(len(own))]
    return np.concatenate(by_case or [fingerprints_of([])]), owners


def find_copies(cases: Sequence[Case]) -> list[Copy]:
    """Find the patients who share an image, with one example for each pair of them."""
    fingerprints, owners = fingerprint_cases(cases)
    copies: dict[frozenset[str], Copy] = {}
    for image, orientation, known in matches(fingerprints, fingerprints[:, 0]):
        first, first_index = owners[image]
        second, second_index = owners[known]
        patients = frozenset((first.patient, second.patient))
        if len(patients) == 1 or patients in copies:
            continue
        if alike_throughout(oriented(first.thumbnails[first_index], orientation), second.thumbnails[second_index]):
            copies[patients] = (first, second)
    return list(copies.values())


def check_stated_parts(copies: Sequence[Copy], part_of: Mapping[str, str]) -> None:
    """Refuse a split or folds that the data set states, if they have one scan on two sides."""
    for first, second in copies:
        if first.patient not in part_of or second.patient not in part_of:
            continue  # a drawn split is mended
        one, other = (PARTS_IN_FOLDER.get(part_of[case.patient], {part_of[case.patient]}) for case in (first, second))
        if one.isdisjoint(other):
            raise InputError(
                f"one scan is in two splits: {_describe(first, part_of)} is the same as {_describe(second, part_of)}; "
                "remove one, or put both patients in the same split"
            )


def without_copies[AnyCase: Case](parts: dict[str, list[AnyCase]], copies: Sequence[Copy]) -> dict[str, list[AnyCase]]:
    """Mend a drawn split: of two patients in different parts who share a scan, leave out the one in the later part."""
    part_of = {case.patient: part for part, cases in parts.items() for case in cases}
    kept = dict(parts)
    for copy in copies:
        if not all(case.patient in part_of for case in copy):
            continue
        earlier, later = sorted(copy, key=lambda case: PARTS.index(part_of[case.patient]))
        part = part_of[later.patient]
        if part == part_of[earlier.patient]:
            continue
        cause = f"{_describe(later, part_of)} is the same scan as {_describe(earlier, part_of)}"
        kept[part] = [case for case in kept[part] if case.patient != later.patient]
        if not kept[part]:
            raise InputError(f"one scan is in two splits: {cause}, which leaves no {part} patient; remove the copies")
        tell(f"{cause}, so {later.patient} is left out of the {part} scores.")
    return kept


def _describe(case: Case, part_of: Mapping[str, str]) -> str:
    return f"{case.name} of {case.patient} ({part_of[case.patient]})"
