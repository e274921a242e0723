"""Whatever users give `measure`, grouped into examinations."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from edgewalk.errors import InputError
from edgewalk.files import natural_order
from edgewalk.imaging.archives import UNPACK, is_archive
from edgewalk.imaging.folders import (
    Folder,
    absolute_paths,
    each_once,
    folders_below,
    note_folders_without_scans,
    note_strays,
    nothing_found,
)
from edgewalk.imaging.limits import MOST_FILES
from edgewalk.imaging.oct.heidelberg import e2e_parts
from edgewalk.imaging.oct.heidelberg_xml import xml_pictures
from edgewalk.imaging.oct.readers import HEIDELBERG_SUFFIXES
from edgewalk.imaging.oct.visits import Visit, by_eye
from edgewalk.imaging.passed_over import PassedOver
from edgewalk.imaging.pictures import PICTURE_SUFFIXES

DIGEST_IN_NAME = 6  # hexadecimal digits, for the visits of one folder


@dataclass(frozen=True)
class ExaminationFiles:
    path: Path  # absolute: the export, or the folder of the scans
    root: Path  # the argument that it was found at or below
    label: Path  # the path that its result is named after, without a file's ending
    files: list[Path]
    part: int = 0  # which series of an `.e2e` file
    is_selection: bool = False  # of pictures that were named one by one
    is_alone_in_folder: bool = False  # of an export, which then has the folder's name
    problem: str | None = None  # why it has no files
    visit: str = ""  # a digest and the eye, if DICOM scans of others lie among its own

    @property
    def name(self) -> str:
        return self.label.name


class FoundExaminations(NamedTuple):
    examinations: list[ExaminationFiles]  # an input that gives none is among them, with its problem
    remarks: list[str]  # lines for the user about what was passed over


class _SortedFiles(NamedTuple):
    exports: list[Path]  # each holds an examination
    scans: list[Path]  # together they make up one
    strays: list[Path]
    visits: dict[Path, Visit]  # of the scans that are readable DICOM


def find_examinations(inputs: Sequence[str | Path]) -> FoundExaminations:
    """Group the inputs. A folder is one examination, and so is an export. Pictures named one by one make one more.

    DICOM scans of several patients, visits or eyes make one for each.
    """
    passed_over = PassedOver()
    examinations = []
    named_files = []
    for path in absolute_paths(inputs):
        if os.path.isdir(path):
            examinations += _examinations_below(path, passed_over)
        elif is_archive(path):
            examinations.append(_unreadable(path, path, UNPACK))
        else:
            named_files.append(path)

    exports, scans, strays, visits = _sort_out(named_files)
    for export in exports:
        examinations += _examinations_in_export(export, export.with_suffix(""), export)
    if scans or strays:  # reading a stray will say what it is
        examinations += _each_eye(_selection(sorted(scans + strays, key=natural_order)), visits)
    examinations = each_once(examinations, lambda one: (one.path, one.files, one.part), passed_over)
    return FoundExaminations(examinations, passed_over.lines())


def _unreadable(path: Path, root: Path, problem: str) -> ExaminationFiles:
    return ExaminationFiles(path, root, label=path, files=[], problem=problem)


def _selection(scans: list[Path]) -> ExaminationFiles:
    if len(scans) == 1:
        return ExaminationFiles(scans[0], scans[0], scans[0].with_suffix(""), scans)
    folder = Path(os.path.commonpath(scans))
    label = folder if all(scan.parent == folder for scan in scans) else folder.parent / "scans"
    return ExaminationFiles(folder, folder, label, scans, is_selection=True)


def _examinations_below(root: Path, passed_over: PassedOver) -> list[ExaminationFiles]:
    try:
        folders = folders_below(root, passed_over)
    except InputError as error:
        return [_unreadable(root, root, str(error))]
    examinations = [one for folder in folders for one in _examinations_in_folder(folder, root, passed_over)]
    used = [one.files[0].parent if one.files else one.path for one in examinations]
    note_folders_without_scans(folders, used, passed_over)
    return examinations or [_unreadable(root, root, nothing_found("OCT scans", folders))]


def _examinations_in_folder(folder: Folder, root: Path, passed_over: PassedOver) -> list[ExaminationFiles]:
    if folder.problem:
        return [_unreadable(folder.path, root, folder.problem)]
    if len(folder.names) > MOST_FILES:
        problem = f"{len(folder.names):,} files in one folder is past the limit of {MOST_FILES:,}"
        return [_unreadable(folder.path, root, problem)]
    exports, scans, strays, visits = _sort_out(folder.files)
    note_strays(strays, passed_over)
    if len(exports) == 1 and not scans:
        return _examinations_in_export(exports[0], folder.path, root)
    examinations = []
    for export in exports:
        examinations += _examinations_in_export(export, export.with_suffix(""), root)
    if scans:
        examinations += _each_eye(ExaminationFiles(folder.path, root, folder.path, scans), visits)
    return examinations


def _each_eye(together: ExaminationFiles, visits: dict[Path, Visit]) -> list[ExaminationFiles]:
    """Split scans by patient, visit and eye. Files that do not say whose they are then stay apart from all."""
    eyes = by_eye(visits)
    if len(eyes) < 2:
        return [together]
    examinations = []
    for digest, eye, files in eyes:
        name = "-".join(filter(None, [together.name, digest[:DIGEST_IN_NAME], eye]))
        label = files[0].with_suffix("") if len(files) == 1 else together.label.parent / name
        examinations.append(replace(together, label=label, files=files, visit=digest + eye))
    if rest := [path for path in together.files if path not in visits]:
        examinations.append(replace(together, files=rest, visit="unknown"))
    return examinations


def _examinations_in_export(export: Path, label: Path, root: Path) -> list[ExaminationFiles]:
    """List an export's series."""
    parts = e2e_parts(export) if export.suffix.lower() == ".e2e" else 1
    is_alone = label == export.parent
    labels = [label.parent / f"{label.name}-{part + 1}" if part else label for part in range(parts)]
    return [
        ExaminationFiles(export, root, label, [export], part, is_alone_in_folder=is_alone)
        for part, label in enumerate(labels)
    ]


def _sort_out(paths: list[Path]) -> _SortedFiles:
    """Tell exports from single scans, and from what is neither."""
    found = _SortedFiles([], [], [], {})
    in_exports = set()  # the folder and lower-case name of each picture that an XML export refers to
    for path in sorted(paths, key=natural_order):
        suffix = path.suffix.lower()
        if suffix in PICTURE_SUFFIXES:
            is_export = False
            is_scan = True
        elif suffix == ".xml":
            pictures = xml_pictures(path)
            in_exports |= {(path.parent, name) for name in pictures}
            is_export = bool(pictures)
            is_scan = False
        elif suffix in HEIDELBERG_SUFFIXES:
            is_export = True
            is_scan = False
        else:
            frames, visit = _oct_frames(path)
            if frames == 1 and visit:
                found.visits[path] = visit
            is_export = frames > 1
            is_scan = frames == 1

        if is_export:
            found.exports.append(path)
        elif is_scan:
            found.scans.append(path)
        else:
            found.strays.append(path)
    return found._replace(scans=[scan for scan in found.scans if (scan.parent, scan.name.lower()) not in in_exports])


def _oct_frames(path: Path) -> tuple[int, Visit | None]:
    """Count the B-scans in a file that may be DICOM, and say whose they are.

    A damaged one counts as one scan, so that it is reported.
    """
    from edgewalk.imaging.dicom.frames import read_frames, reading  # pydicom is slow to import
    from edgewalk.imaging.oct.tomography import is_tomography, visit_in

    try:
        headers = [frame.header for frame in read_frames([path]) if is_tomography(frame.header)]
        with reading(path):
            return len(headers), visit_in(headers[0]) if headers else None
    except InputError, OSError:
        return 1, None
