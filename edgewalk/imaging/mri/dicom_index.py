"""Whose images a folder's DICOM files are, from the start of each header.

Only digests are kept, so the index can be stored with the results, and a rerun opens no file that it knows.
"""

import json
import os
import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from edgewalk.files import atomic_write, fingerprint, sha256

if TYPE_CHECKING:
    from pydicom.tag import BaseTag

INDEX_VERSION = 3  # of what a stored index means; any other is made again
STACK_FROM_PLACES = 3  # fewer are a slice or two of a stack whose others may lie in other folders
ROWS = 0x00280010  # the last tag needed; vendors' long private blocks and per-frame groups come after it
LAST_BYTES = 65_536  # of a series' first file: enough pixels to tell a copy from another scan with the same header
VISIT = ("PatientID", "PatientName", "StudyInstanceUID", "StudyDate")
SERIES = ("SeriesNumber", "SeriesInstanceUID")
IMAGE = ("InstanceNumber", "TriggerTime", "ImagePositionPatient")
NEEDED = (*VISIT, *SERIES, *IMAGE, "StudyTime", "Modality", "SOPClassUID", "SOPInstanceUID", "Rows")

# What a file is, in place of a visit's digest, where it is no MR image.
DAMAGED = "damaged"
OTHER_DICOM = "other"
NOT_DICOM = "stray"

Header = dict[str, str]


class SeriesFiles(NamedTuple):
    """The files that one folder has of one series."""

    visit: str  # a digest of the patient and the study
    opening: str  # a digest of how the series starts; two folders that share it both hold a start of that series
    first_image: str  # a digest of that image, which a copy shares
    positions: list[int]  # among the folder's files
    places: int = 0  # how many slices they show
    has_study_uid: bool = True


class DicomIndex:
    def __init__(self, stored: Path | None = None) -> None:
        self._stored = stored
        self._folders: dict[str, tuple[str, list[SeriesFiles]]] = _load(stored) if stored else {}
        self._has_changed = False

    def series_in(self, folder: Path, names: Sequence[str]) -> list[SeriesFiles]:
        key = fingerprint(folder)
        status = fingerprint([(name, _status(os.path.join(folder, name))) for name in names])
        if key not in self._folders or self._folders[key][0] != status:
            self._folders[key] = (status, series_among([folder / name for name in names]))
            self._has_changed = True
        return self._folders[key][1]

    def save(self) -> None:
        if self._stored and self._has_changed:
            with atomic_write(self._stored) as partial:
                partial.write_text(json.dumps({"version": INDEX_VERSION, "folders": self._folders}))


def _load(path: Path) -> dict[str, tuple[str, list[SeriesFiles]]]:
    try:
        stored = json.loads(path.read_bytes())
        folders = stored["folders"] if stored["version"] == INDEX_VERSION else {}
        return {key: (status, [SeriesFiles(*one) for one in series]) for key, (status, series) in folders.items()}
    except OSError, ValueError, LookupError, TypeError:
        return {}


def _status(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def series_among(files: Sequence[Path]) -> list[SeriesFiles]:
    others = defaultdict(list)
    by_series: dict[tuple[str, ...], dict[int, Header]] = defaultdict(dict)
    for position, path in enumerate(files):
        header = _read_header(path)
        if isinstance(header, str):
            others[header].append(position)
            continue
        by_series[*_visit(header), header["SeriesNumber"] or header["SeriesInstanceUID"]][position] = header

    found = [SeriesFiles(kind, "", "", positions) for kind, positions in others.items()]
    for key, by_position in by_series.items():
        headers = list(by_position.values())
        position, first = min(by_position.items(), key=lambda item: _image_order(item[1]))
        opening = _opening(key[-1], first, headers)
        first_image = fingerprint(first, sha256(_last_bytes(files[position])))
        places = len({header["ImagePositionPatient"] for header in headers})
        visit = fingerprint(key[:-1])
        found.append(
            SeriesFiles(visit, opening, first_image, list(by_position), places, bool(first["StudyInstanceUID"]))
        )
    return found


def _visit(header: Header) -> list[str]:
    name = header["PatientName"].casefold().rstrip("^")  # as systems differ in writing one name
    # Where an anonymiser has emptied the study's UID, its time may still tell two visits apart.
    return [header["PatientID"], name, header["StudyInstanceUID"] or header["StudyTime"], header["StudyDate"]]


def _image_order(header: Header) -> list[tuple[int, str]]:
    """Order whole numbers by value, and any other text in some fixed way."""
    return [(len(header[name]), header[name]) for name in IMAGE]


def _last_bytes(path: Path) -> bytes:
    with path.open("rb") as stream:
        stream.seek(max(path.stat().st_size - LAST_BYTES, 0))
        return stream.read()


@cache
def _needed_tags() -> dict[str, BaseTag]:
    from pydicom.tag import Tag

    return {name: Tag(name) for name in NEEDED}


def _opening(series: str, first: Header, headers: Sequence[Header]) -> str:
    """Describe a series' first image, so that two takes of it agree, and its slices or phases filed apart do not."""
    numbers, times, places = ({header[name] for header in headers} for name in IMAGE)
    is_numbered_stack = len(places) >= STACK_FROM_PLACES and len(numbers) == len(headers)
    place = None if is_numbered_stack else first["ImagePositionPatient"]
    time = None if is_numbered_stack and len(times) > 1 else first["TriggerTime"]
    return fingerprint(series, first["InstanceNumber"], place, time)


def _read_header(path: Path) -> Header | str:
    """Give an MR image's attributes as they are stored, or else the kind of file that it is."""
    from pydicom.filereader import read_partial  # pydicom is slow to import

    from edgewalk.imaging.dicom.frames import is_dicom

    try:
        if not is_dicom(path):
            return NOT_DICOM
        with warnings.catch_warnings(action="ignore"), path.open("rb") as stream:  # they quote the header
            tags = _needed_tags()
            dataset = read_partial(stream, lambda tag, *_: int(tag) > ROWS, force=True, specific_tags=[*tags.values()])
            stored = {name: getattr(dataset.get_item(tag), "value", None) or b"" for name, tag in tags.items()}
            header = {name: _text(value) for name, value in stored.items()}
            if stored["Rows"]:
                return header if header["Modality"] in ("MR", "") else OTHER_DICOM
            sop_class = dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID")
            return OTHER_DICOM if sop_class and "Image Storage" not in sop_class.name else DAMAGED
    except Exception:  # reading the study will say what is wrong with the file
        return DAMAGED


def _text(value: object) -> str:
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value)).strip("\0 ")
