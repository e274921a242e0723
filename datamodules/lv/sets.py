"""The cardiac data sets of one run, each read, checked and split by itself."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from edgewalk.console import tell
from edgewalk.datamodules.lv.checks import check_labels
from edgewalk.datamodules.lv.data import LVData, load_lv_data
from edgewalk.datamodules.sets import MNMS, DataSet, convention_of, set_names, source_of, terms_of
from edgewalk.errors import prefix_errors
from edgewalk.files import fingerprint
from edgewalk.settings.sets import SetSettings

# M&Ms was scanned at many voxel sizes. A copy that had lost them states this one for every patient.
NOMINAL_MNMS_SPACING = ((1.25, 1.25), 10)


class LVSets:
    def __init__(
        self,
        sets: Sequence[SetSettings],
        cache: Path,
        phantoms: int,
        right_ventricle: bool,
        reviewed: Mapping[SetSettings, LVData],
    ) -> None:
        """`reviewed` has the sets that are output folders, already read."""
        self.given = list(sets)
        loaded = [reviewed.get(given) or self._load(given, cache, phantoms, right_ventricle) for given in sets]
        # An output folder is named after itself, not after the convention that it states.
        names = set_names(sets, [convention_of(given, data.layout) for given, data in zip(sets, loaded, strict=True)])
        sets = [
            one._replace(convention=one.convention or data.convention) for one, data in zip(sets, loaded, strict=True)
        ]
        self.has_named_convention = any(given.convention for given in sets)
        conventions = [convention_of(given, data.layout) for given, data in zip(sets, loaded, strict=True)]
        self.sets: list[DataSet] = []
        self.data: list[LVData] = []
        for given, name, convention, data in zip(sets, names, conventions, loaded, strict=True):
            own = _as_part_of_run(data, f"{name}/" if len(sets) > 1 else "", convention)
            self.data.append(own)
            patients = frozenset(exam.patient for exam in own.exams)
            terms = terms_of(given, own.layout)
            self.sets.append(DataSet(name, own.layout, convention, patients, terms, _is_nominal(given, own)))
        self.exams = [exam for data in self.data for exam in data.exams]
        self.stated_parts = {patient: part for data in self.data for patient, part in data.stated_parts.items()}
        self.conventions = list(dict.fromkeys(conventions))
        self.key = loaded[0].key
        self.listing_key = loaded[0].listing_key
        if len(sets) > 1:
            self.key = fingerprint([data.key for data in loaded], conventions)
            self.listing_key = fingerprint([data.listing_key for data in loaded], conventions)

    def naming(self, given: SetSettings) -> AbstractContextManager[None]:
        """Say in errors which set they are about, if there are several."""
        return prefix_errors(given.folder) if len(self.given) > 1 else nullcontext()

    def _load(self, given: SetSettings, cache: Path, phantoms: int, right_ventricle: bool) -> LVData:
        folder, label, wall_label, rv_label, _ = given
        data = load_lv_data(folder, cache, label, wall_label, phantoms, rv_label, right_ventricle)
        if any(data.recognised):
            tell(f"{folder}: recognised {data.recognised} by their shapes.")
        if _is_nominal(given, data):
            tell(f"{folder}: this copy of M&Ms has a nominal voxel size, so it gets no scores in mm or ml.")
        with self.naming(given):
            check_labels(data.exams, label, wall_label, folder, rv_label)
        return data


def _is_nominal(given: SetSettings, data: LVData) -> bool:
    is_mnms = MNMS in (given.convention, source_of(given, data.layout))
    return is_mnms and all((exam.stack.spacing, exam.slice_spacing) == NOMINAL_MNMS_SPACING for exam in data.exams)


def _as_part_of_run(data: LVData, prefix: str, convention: str) -> LVData:
    """Give a set's exams their convention, and its patients a prefix that keeps them from namesakes in other sets."""
    return replace(
        data,
        exams=[replace(exam, patient=prefix + exam.patient, convention=convention) for exam in data.exams],
        split={part: [prefix + patient for patient in patients] for part, patients in data.split.items()},
        stated_parts={prefix + patient: part for patient, part in data.stated_parts.items()},
    )
