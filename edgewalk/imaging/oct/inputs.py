"""Whatever users give `measure`, grouped into examinations."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edgewalk.errors import InputError, prefix_errors
from edgewalk.files import natural_order
from edgewalk.imaging.limits import MOST_FILES, refuse_past
from edgewalk.imaging.oct.heidelberg import e2e_parts, xml_pictures
from edgewalk.imaging.oct.readers import VENDOR_SUFFIXES
from edgewalk.imaging.pictures import PICTURE_SUFFIXES


@dataclass(frozen=True)
class ExaminationFiles:
    name: str
    origin: list[Path]  # the folder, or the files that were named
    files: list[Path]
    part: int = 0  # which series of an `.e2e` file


def examinations_in(inputs: Sequence[Path]) -> list[ExaminationFiles]:
    """A folder is one, and so is a device's export file. Pictures named one by one make up one more."""
    paths = list(dict.fromkeys(Path(os.path.abspath(path)) for path in inputs))
    found = [one for path in paths if path.is_dir() for one in _in_tree(path)]
    exports, loose = _sort_out([path for path in paths if not path.is_dir()], keep_strays=True)
    found += [one for path in exports for one in _of_export(path, path.stem)]
    if loose:
        parents = {path.parent for path in loose}
        found.append(
            ExaminationFiles(
                loose[0].stem if len(loose) == 1 else parents.pop().name if len(parents) == 1 else "scans", loose, loose
            )
        )
    return found


def _in_tree(root: Path) -> list[ExaminationFiles]:
    found, count = [], 0
    for parent, folders, names in os.walk(root):
        folder, count = Path(parent), count + len(names)
        with prefix_errors(root):
            refuse_past((count, MOST_FILES, "files"))
        # Earlier results hold pictures too.
        folders[:] = sorted(
            (n for n in folders if n[0] != "." and not (folder / n / "result.json").exists()), key=natural_order
        )
        exports, loose = _sort_out([folder / name for name in names if name[0] != "."], keep_strays=False)
        alone = len(exports) == 1 and not loose
        found += [one for path in exports for one in _of_export(path, folder.name if alone else path.stem)]
        found += [ExaminationFiles(folder.name, [folder], loose)] * bool(loose)
    return found or [ExaminationFiles(root.name, [root], [])]


def _of_export(path: Path, name: str) -> list[ExaminationFiles]:
    parts = e2e_parts(path) if path.suffix.lower() == ".e2e" else 1
    return [ExaminationFiles(name, [path], [path], part) for part in range(parts)]


def _sort_out(paths: list[Path], keep_strays: bool) -> tuple[list[Path], list[Path]]:
    """Files that hold an examination, and files that hold a scan."""
    exports, loose, spoken_for = [], [], set()
    for path in sorted(paths, key=natural_order):
        suffix = path.suffix.lower()
        pictures = xml_pictures(path) if suffix == ".xml" else set()
        spoken_for |= {(path.parent, name) for name in pictures}
        frames = 1 if suffix in PICTURE_SUFFIXES else 0 if suffix in VENDOR_SUFFIXES else _oct_frames(path)
        if pictures or frames > 1 or suffix in VENDOR_SUFFIXES - {".xml"}:
            exports.append(path)
        elif frames or keep_strays:
            loose.append(path)
    return exports, [path for path in loose if (path.parent, path.name.lower()) not in spoken_for]


def _oct_frames(path: Path) -> int:
    from edgewalk.imaging.dicom.frames import read_frames  # pydicom is slow to import
    from edgewalk.imaging.oct.tomography import is_tomography

    try:
        return sum(is_tomography(frame.header) for frame in read_frames([path]))
    except (InputError, OSError):
        return 1  # kept, so that it is reported
