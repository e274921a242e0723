"""The OCT data sets of one run, each read, checked and split by itself."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from edgewalk.datamodules.copies import check_stated_parts, find_copies, without_copies
from edgewalk.datamodules.cscr.data import NO_TEST_FOLD, LabelledScan, OctData, load_oct_data
from edgewalk.datamodules.sets import DataSet, set_names, source_of, terms_of
from edgewalk.datamodules.splits import PARTS
from edgewalk.errors import InputError
from edgewalk.files import fingerprint
from edgewalk.settings.sets import SetSettings


class OctSets:
    def __init__(
        self,
        sets: Sequence[SetSettings],
        cache: Path,
        denoised: bool,
        standard_height: bool,
        drawn: int,
        reviewed: Mapping[SetSettings, OctData],
    ) -> None:
        """`reviewed` has the sets that are output folders, already read."""
        loaded = [
            reviewed.get(one) or load_oct_data(one.folder, cache, one.label, denoised, drawn, standard_height)
            for one in sets
        ]
        sources = [source_of(given, data.layout) for given, data in zip(sets, loaded, strict=True)]
        self.sets: list[DataSet] = []
        self.data: list[OctData] = []
        for given, name, source, data in zip(sets, set_names(sets, sources), sources, loaded, strict=True):
            own = _with_prefix(data, f"{name}/") if len(sets) > 1 else data
            self.data.append(own)
            patients = frozenset(scan.patient for scan in own.scans)
            self.sets.append(DataSet(name, own.layout, source, patients, terms_of(given, own.layout)))
        self.scans = [scan for data in self.data for scan in data.scans]
        self._is_drawn = sets[0].folder is None
        self.key = loaded[0].key
        self.listing_key = loaded[0].listing_key
        if len(sets) > 1:
            self.key = fingerprint([data.key for data in loaded])
            self.listing_key = fingerprint([data.listing_key for data in loaded])

    @property
    def folds(self) -> list[int]:
        """The folds that every set has, but for those with a fixed split."""
        by_set = [{scan.fold for scan in data.scans} for data in self.data if not data.fixed_split]
        return sorted(set.intersection(*by_set)) if by_set else []

    def split(self, fold: int, lesions_aside: float) -> dict[str, list[LabelledScan]]:
        """Split each set, and leave out of the scores whoever shares a scan with a patient of an earlier part."""
        if fold != NO_TEST_FOLD and fold not in self.folds:
            if all(data.fixed_split for data in self.data):
                raise InputError(f"fold={fold} needs data that has folds, and this has a fixed split; leave it out")
            raise InputError(f"fold={fold} is not one of this data's folds {self.folds}, or 0 to train on all")
        copies = [] if self._is_drawn else find_copies(self.scans)
        parts: dict[str, list[LabelledScan]] = {part: [] for part in PARTS}
        for data, data_set in zip(self.data, self.sets, strict=True):
            check_stated_parts([copy for copy in copies if len(data_set.own(copy)) == 2], data.stated_parts)
            for part, scans in data.split(fold, lesions_aside).items():
                parts[part] += scans
        return without_copies(parts, copies)


def _with_prefix(data: OctData, prefix: str) -> OctData:
    """Keep a set's patients from their namesakes in other sets."""
    return replace(
        data,
        scans=[replace(scan, patient=prefix + scan.patient) for scan in data.scans],
        stated_parts={prefix + patient: part for patient, part in data.stated_parts.items()},
        fixed_split={prefix + patient: part for patient, part in data.fixed_split.items()},
    )
