"""Whatever users give `measure`, grouped into examinations."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from edgewalk.errors import InputError, prefix_errors
from edgewalk.files import natural_order
from edgewalk.imaging.limits import MOST_FILES, refuse_past
from edgewalk.imaging.oct.heidelberg import e2e_parts
from edgewalk.imaging.oct.heidelberg_xml import xml_pictures
from edgewalk.imaging.oct.readers import HEIDELBERG_SUFFIXES
from edgewalk.imaging.pictures import PICTURE_SUFFIXES


@dataclass(frozen=True)
class ExaminationFiles:
    path: Path  # absolute: the file or folder that a user would point to
    root: Path  # the argument that it was found at or below
    name: str
    files: list[Path]
    part: int = 0  # which series of an `.e2e` file
    is_selection: bool = False  # of pictures that were named one by one


class FoundExaminations(NamedTuple):
    examinations: list[ExaminationFiles]
    remarks: list[str]  # lines for the user about what was passed over


class _SortedFiles(NamedTuple):
    exports: list[Path]  # each holds an examination
    scans: list[Path]  # together they make up one


def find_examinations(inputs: Sequence[Path]) -> FoundExaminations:
    """Group the inputs. A folder is one examination, and so is an export. Pictures named one by one make one more."""
    paths = list(dict.fromkeys(Path(os.path.abspath(path)) for path in inputs))
    examinations = []
    named_files = []
    for path in paths:
        if path.is_dir():
            examinations += _examinations_in_tree(path)
        else:
            named_files.append(path)

    exports, scans = _sort_out(named_files, keep_strays=True)
    for export in exports:
        examinations += _examinations_in_export(export, export, export)
    if scans:
        examinations.append(_selection(scans))
    return FoundExaminations(examinations, [])


def _selection(scans: list[Path]) -> ExaminationFiles:
    if len(scans) == 1:
        return ExaminationFiles(scans[0], scans[0], scans[0].stem, scans)
    folder = Path(os.path.commonpath(scans))
    name = folder.name if all(scan.parent == folder for scan in scans) else "scans"
    return ExaminationFiles(folder, folder, name, scans, is_selection=True)


def _examinations_in_tree(root: Path) -> list[ExaminationFiles]:
    """Search a folder and those below it. One without scans gives an empty examination, so that it is reported."""
    examinations = []
    files_seen = 0
    for parent, subfolders, names in os.walk(root):
        folder = Path(parent)
        files_seen += len(names)
        with prefix_errors(root):
            refuse_past((files_seen, MOST_FILES, "files"))
        searched = [name for name in subfolders if _may_hold_scans(folder / name)]
        subfolders[:] = sorted(searched, key=natural_order)
        files = [folder / name for name in names if not name.startswith(".")]
        examinations += _examinations_in_folder(folder, root, files)
    return examinations or [ExaminationFiles(root, root, root.name, files=[])]


def _may_hold_scans(folder: Path) -> bool:
    """Rule out hidden folders, and earlier results, which hold pictures too."""
    return not folder.name.startswith(".") and not (folder / "result.json").exists()


def _examinations_in_folder(folder: Path, root: Path, files: list[Path]) -> list[ExaminationFiles]:
    exports, scans = _sort_out(files, keep_strays=False)
    if len(exports) == 1 and not scans:
        return _examinations_in_export(exports[0], folder, root)
    examinations = []
    for export in exports:
        examinations += _examinations_in_export(export, export, root)
    if scans:
        examinations.append(ExaminationFiles(folder, root, folder.name, scans))
    return examinations


def _examinations_in_export(export: Path, path: Path, root: Path) -> list[ExaminationFiles]:
    """List an export's series. `path` is the export, or the folder that holds it alone."""
    name = export.stem if path == export else path.name
    parts = e2e_parts(export) if export.suffix.lower() == ".e2e" else 1
    return [
        ExaminationFiles(path, root, f"{name}-{part + 1}" if part else name, [export], part) for part in range(parts)
    ]


def _sort_out(paths: list[Path], keep_strays: bool) -> _SortedFiles:
    """Tell exports from single scans. A stray is neither; if it is kept among the scans, reading it will say so."""
    exports = []
    scans = []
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
            frames = _count_oct_frames(path)
            is_export = frames > 1
            is_scan = frames == 1

        if is_export:
            exports.append(path)
        elif is_scan or keep_strays:
            scans.append(path)
    return _SortedFiles(exports, [scan for scan in scans if (scan.parent, scan.name.lower()) not in in_exports])


def _count_oct_frames(path: Path) -> int:
    """Count the B-scans in a file that may be DICOM. A damaged one counts as one scan, so that it is reported."""
    from edgewalk.imaging.dicom.frames import read_frames  # pydicom is slow to import
    from edgewalk.imaging.oct.tomography import is_tomography

    try:
        return sum(is_tomography(frame.header) for frame in read_frames([path]))
    except (InputError, OSError):
        return 1
