"""What a search for scans leaves out, as one line for each kind."""

from collections import defaultdict
from enum import Enum
from pathlib import Path

from edgewalk.files import natural_order

MOST_NAMED = 5  # paths in a line, of a kind that may hide a patient; of any other kind, one


class Kind(Enum):
    """Each is what one is called, what several are called, and what to do about it."""

    ARCHIVE = "archive", "archives", "Unpack archives to have their scans read."
    NO_SCANS = "folder with no scan", "folders with no scan", ""
    BROKEN_LINK = "link that leads nowhere", "links that lead nowhere", ""
    UNREAD_FORMAT = "image in a format that is not read", "images in formats that are not read", "Convert to NIfTI."
    OTHER_DICOM = "DICOM file that is no MR image", "DICOM files that are no MR images", ""
    MASK = "file named as a mask", "files named as masks", "Give a file by name to have it read."
    STRAY = "file of another kind", "files of other kinds", ""
    REPEAT = "second way to the same scans", "second ways to the same scans", ""
    COPY = "copy of a series' images", "copies of series' images", "Each image counts once."
    RESULTS = "folder of edgewalk's results", "folders of edgewalk's results", ""
    HIDDEN = "hidden file or folder", "hidden files or folders", ""


MAY_HIDE_SCANS = (Kind.ARCHIVE, Kind.NO_SCANS, Kind.BROKEN_LINK, Kind.UNREAD_FORMAT)


class PassedOver:
    def __init__(self) -> None:
        self._paths: dict[Kind, set[Path]] = defaultdict(set)

    def add(self, kind: Kind, *paths: Path) -> None:
        self._paths[kind].update(paths)

    def lines(self) -> list[str]:
        return [_line(kind, self._paths[kind]) for kind in Kind if self._paths[kind]]


def _line(kind: Kind, paths: set[Path]) -> str:
    one, several, remedy = kind.value
    first = sorted(paths, key=natural_order)[: MOST_NAMED if kind in MAY_HIDE_SCANS else 1]
    named = ", ".join(map(str, first))
    more = f" and {len(paths) - len(first):,} more" if len(paths) > len(first) else ""
    return f"Passed over {len(paths):,} {one if len(paths) == 1 else several}: {named}{more}. {remedy}".rstrip()
