"""Grouping DICOM files into studies: by patient and visit, and by folder where the headers say too little."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from edgewalk.imaging.folders import Folder
from edgewalk.imaging.limits import MOST_FILES
from edgewalk.imaging.mri.dicom_index import (
    DAMAGED,
    NOT_DICOM,
    OTHER_DICOM,
    STACK_FROM_PLACES,
    DicomIndex,
    series_among,
)
from edgewalk.imaging.mri.study_files import StudyFiles
from edgewalk.imaging.passed_over import Kind, PassedOver

DICOMDIR = "DICOMDIR"
DIGEST_IN_NAME = 6  # hexadecimal digits, for the studies of one folder
# Folders that an export makes, which tell a reader nothing: DICOM/PA000001/ST000001/SE000005, UIDs and counters.
EXPORTS_OWN = re.compile(
    r"(dicoms?|dcm|images?|scans|pat?|stu?|study|ser?|series)[-_ ]?\d*|[0-9a-f]{8}|\d+(\.\d+){3,}", re.IGNORECASE
)


class _Piece(NamedTuple):
    """What one folder has of one series."""

    folder: Path
    files: list[Path]
    opening: str
    first_image: str
    places: int
    has_study_uid: bool


class _Group(NamedTuple):
    """The pieces of one study."""

    visit: str
    apart: Path | None
    pieces: list[_Piece]

    @property
    def copies(self) -> list[Path]:
        """The folders whose part of a series starts with an image that a fuller part has too."""
        by_size = sorted((piece for piece in self.pieces if piece.first_image), key=lambda piece: len(piece.files))
        fullest = {piece.first_image: piece for piece in by_size}
        return [piece.folder for piece in by_size if piece is not fullest[piece.first_image]]

    @property
    def folders_above(self) -> set[Path]:
        """All that hold any of its files, at any depth."""
        return {above for folder in {piece.folder for piece in self.pieces} for above in (folder, *folder.parents)}


class DicomSearch:
    """Collects the DICOM files below one root, folder by folder, and then groups them."""

    def __init__(self, root: Path, index: DicomIndex, apart: Callable[[Path], Path | None]) -> None:
        """`apart` may give, for a folder, one at or above it whose images are not to be joined with others."""
        self._root = root
        self._index = index
        self._apart = apart
        self._pieces: dict[tuple[str, Path | None], list[_Piece]] = defaultdict(list)

    def add(self, folder: Folder, passed_over: PassedOver) -> list[Path]:
        """Take the folder's MR images. Returns its files that are not DICOM."""
        if not folder.names:
            return []
        all_series = self._index.series_in(folder.path, folder.names)
        visits = {series.visit for series in all_series} - {DAMAGED, NOT_DICOM, OTHER_DICOM}
        strays = []
        for series in all_series:
            files = [folder.path / folder.names[position] for position in series.positions]
            if series.visit == NOT_DICOM:
                strays += files
            elif series.visit == OTHER_DICOM:
                passed_over.add(Kind.OTHER_DICOM, *(path for path in files if path.name.upper() != DICOMDIR))
            else:
                visit = series.visit
                if visit == DAMAGED:  # its study must not be measured without it, if it is known which that is
                    visit = next(iter(visits)) if len(visits) == 1 else f"{DAMAGED} {folder.path}"
                piece = _Piece(
                    folder.path, files, series.opening, series.first_image, series.places, series.has_study_uid
                )
                self._pieces[visit, self._apart(folder.path)].append(piece)
        return strays

    def studies(self, others: Sequence[Path], passed_over: PassedOver) -> list[StudyFiles]:
        """`others` are the paths of the root's other studies, whose folders must not give these their names."""
        groups = [
            _Group(visit, apart, pieces)
            for (visit, apart), of_visit in self._pieces.items()
            for pieces in _separate(of_visit)
        ]
        passed_over.add(Kind.COPY, *(folder for group in groups for folder in group.copies))
        dicom_below = Counter(folder for group in groups for folder in group.folders_above)
        all_below = dicom_below + Counter(above for path in others for above in (path, *path.parents))
        return [self._study(group, dicom_below, all_below) for group in groups]

    def _study(self, group: _Group, dicom_below: Counter[Path], all_below: Counter[Path]) -> StudyFiles:
        files = sorted((path for piece in group.pieces for path in piece.files), key=str)
        folder = _common(group.pieces)
        path = files[0] if len(files) == 1 else folder
        if len(files) > MOST_FILES:
            problem = f"{len(files):,} files in a study is past the limit of {MOST_FILES:,}"
            return StudyFiles.unreadable(path, self._root, problem)
        is_damaged = group.visit.startswith(DAMAGED)
        shares_folder = dicom_below[folder] > 1
        if shares_folder and (is_damaged or len(files) == 1):
            label = files[0]
        elif shares_folder:
            named = self._without_exports_own(folder, lambda _: True)
            label = named.parent / f"{named.name}-{group.visit[:DIGEST_IN_NAME]}"
        elif group.apart and dicom_below[group.apart] == 1:
            label = group.apart
        elif all_below[self._root] == 1:
            label = self._root
        else:
            label = self._without_exports_own(folder, lambda above: all_below[above] == 1)
        own = [above for above in group.folders_above if dicom_below[above] == 1 and above.is_relative_to(self._root)]
        return StudyFiles(
            path,
            self._root,
            label,
            files,
            "dicom",
            part="" if is_damaged else group.visit,
            other_paths=tuple(sorted(set(own) - {path})),
            shares_folder=shares_folder and len(files) > 1,
        )

    def _without_exports_own(self, folder: Path, may_name: Callable[[Path], bool]) -> Path:
        while folder != self._root and EXPORTS_OWN.fullmatch(folder.name) and may_name(folder.parent):
            folder = folder.parent
        return folder


def dicom_file_study(path: Path, root: Path) -> StudyFiles | None:
    """Take one file as a study, known as it would be alone in a folder. Gives None if it is not DICOM."""
    (series,) = series_among([path])
    if series.visit == NOT_DICOM:
        return None
    return StudyFiles(path, root, path, [path], "dicom", part="" if series.visit == DAMAGED else series.visit)


def _common(pieces: Iterable[_Piece]) -> Path:
    return Path(os.path.commonpath({piece.folder for piece in pieces}))


def _separate(pieces: list[_Piece]) -> list[list[_Piece]]:
    """Split one visit's series by folder, if folders repeat each other: anonymisers may give all the same ids."""
    depth = len(_common(pieces).parts)
    branches = defaultdict(list)
    for piece in pieces:
        branches[piece.folder.parts[depth : depth + 1]].append(piece)
    if len(branches) == 1:
        return [pieces]
    groups = [group for branch in branches.values() for group in _separate(branch)]
    if len(groups) > len(branches) or _have_rival_takes(groups) or _are_unidentified_stacks(groups):
        return groups
    contents = {frozenset((piece.first_image, len(piece.files)) for piece in group) for group in groups}
    are_whole_copies = len(contents) == 1
    return groups if are_whole_copies and () not in branches else [pieces]


def _have_rival_takes(groups: list[list[_Piece]]) -> bool:
    """Tell whether two groups each start the same series, with other images. A copy of some images is no rival."""
    takes = defaultdict(set)
    for group in groups:
        for opening in {piece.opening for piece in group if piece.opening}:
            takes[opening].add(frozenset(piece.first_image for piece in group if piece.opening == opening))
    return any(len(images) > 1 for images in takes.values())


def _are_unidentified_stacks(groups: list[list[_Piece]]) -> bool:
    """Tell whether no UID says that they are one study, and all are stacks or two are cines of a stack."""
    if any(piece.has_study_uid for group in groups for piece in group):
        return False
    stacks = [group for group in groups if sum(piece.places for piece in group) >= STACK_FROM_PLACES]
    cines = [group for group in stacks if any(len(piece.files) > piece.places for piece in group)]
    return len(cines) > 1 or (not cines and len(stacks) == len(groups))
