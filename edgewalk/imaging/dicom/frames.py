"""The images in a DICOM folder, whether each has a file or one file holds many."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.multival import MultiValue
from pydicom.pixels import iter_pixels

from edgewalk.errors import InputError, first_line, library_errors
from edgewalk.imaging.dicom.jpeg import plugin_for
from edgewalk.imaging.limits import MOST_IMAGES, refuse_past

PREAMBLE_LENGTH = 128
# Together, not the UID alone: anonymisers may give every image the same one.
IDENTIFYING_ATTRIBUTES = (
    ("SOPInstanceUID", ""),
    ("SeriesInstanceUID", ""),
    ("SeriesNumber", ""),
    ("InstanceNumber", ""),
    ("ImageType", ""),
    ("ImagePositionPatient", "PlanePositionSequence"),
    ("TriggerTime", ""),
    ("TemporalPositionIdentifier", ""),
)


@dataclass(frozen=True, eq=False)
class Frame:
    """One image, before its pixels are read."""

    path: Path
    header: pydicom.Dataset
    index: int | None  # within a multi-frame file

    def get(self, name: str, group: str = "") -> Any:
        """Look an attribute up in the frame's own functional `group`, then in the shared one, then in the file."""
        if group and self.index is not None:
            for functional_groups in self._functional_groups:
                items = functional_groups.get(group)
                if items and items[0].get(name) is not None:
                    return items[0].get(name)
        return self.header.get(name)

    @cached_property
    def _functional_groups(self) -> list[pydicom.Dataset]:
        per_frame = self.header.get("PerFrameFunctionalGroupsSequence", [])
        own = [per_frame[self.index]] if self.index is not None and self.index < len(per_frame) else []
        return [*own, *self.header.get("SharedFunctionalGroupsSequence", [])]

    def texts(self, name: str, group: str = "") -> list[str]:
        """List an attribute's values in capitals. One that cannot be parsed has none."""
        try:
            value = self.get(name, group)
        except Exception:  # an optional attribute is not worth losing the image for
            return []
        values = value if isinstance(value, MultiValue | list) else [value]
        return [str(one).strip().upper() for one in values if one not in (None, "")]

    def number(self, name: str, group: str = "") -> float | None:
        """Give an attribute's first value, if that is a finite number."""
        try:
            value = float(self.texts(name, group)[0])
        except IndexError, ValueError:
            return None
        return value if math.isfinite(value) else None

    def private(self, creator: str, group: int, element: int) -> Any:
        """Look up a vendor's own attribute."""
        try:
            return self.header.get_private_item(group, element, creator).value
        except Exception:  # absent, or mangled by an anonymiser
            return None

    @property
    def spacing(self) -> tuple[float, float] | None:
        """mm along x and y."""
        sizes = self.get("PixelSpacing", "PixelMeasuresSequence")
        if isinstance(sizes, MultiValue) and len(sizes) > 1 and all(size and 0 < size < math.inf for size in sizes):
            between_rows, between_columns = sizes[:2]
            return float(between_columns), float(between_rows)
        return None


def is_dicom(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        start = stream.read(PREAMBLE_LENGTH + len(b"DICM"))
    # Old files lack the preamble and begin with their first tag, (0008,00xx) in little-endian order.
    starts_with_tag = start[:2] == b"\x08\x00" and start[3:4] == b"\x00"
    return start[PREAMBLE_LENGTH:] == b"DICM" or starts_with_tag


def reading(path: Path) -> AbstractContextManager[None]:
    """Blame the file for whatever pydicom raises. It parses a value only when that is first used."""
    return library_errors(lambda error: f"{path.name} is damaged or cut short ({first_line(error)[:100]})")


def read_frames(paths: Sequence[Path]) -> list[Frame]:
    """Read the headers of those files that are DICOM images. Copies of one image count once."""
    frames: list[Frame] = []
    seen: set[str] = set()
    for path in filter(is_dicom, paths):
        with reading(path):
            header = _read_image_header(path)
            if header is None:
                continue
            in_file = _frames_in(path, header)
            identity = str([in_file[0].texts(name, group) for name, group in IDENTIFYING_ATTRIBUTES])
            if header.get("SOPInstanceUID") and identity in seen:
                continue
            seen.add(identity)
            frames += in_file
    return frames


def _read_image_header(path: Path) -> pydicom.Dataset | None:
    """Give None for a file that is not meant to hold an image, such as a report or a DICOMDIR."""
    header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    if header.get("Rows"):
        return header
    sop_class = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    if not sop_class or "Image Storage" in sop_class.name:
        raise InputError(f"{path.name} is damaged or cut short (its header ends early)")
    return None


def _frames_in(path: Path, header: pydicom.Dataset) -> list[Frame]:
    count = int(header.get("NumberOfFrames") or 0)
    refuse_past((count, MOST_IMAGES, "frames in a file"))
    if count < 1:
        return [Frame(path, header, index=None)]
    return [Frame(path, header, index) for index in range(count)]


def read_images(frames: Sequence[Frame]) -> Iterator[tuple[Frame, np.ndarray]]:
    """Yield each frame with its grey values, in which more signal is brighter, file by file."""
    by_file: dict[Path, list[Frame]] = defaultdict(list)
    for frame in dict.fromkeys(frames):
        by_file[frame.path].append(frame)
    for path, file_frames in by_file.items():
        with reading(path):
            for frame, pixels in zip(file_frames, stored_pixels(file_frames), strict=True):
                yield frame, _grey_values(frame, pixels)


def stored_pixels(file_frames: list[Frame]) -> Iterator[np.ndarray]:
    """Decode frames of one file, one at a time."""
    path = file_frames[0].path
    file_meta = file_frames[0].header.file_meta
    indices = [frame.index or 0 for frame in file_frames]
    if "TransferSyntaxUID" in file_meta and not file_meta.TransferSyntaxUID.is_deflated:
        return iter_pixels(path, indices=indices, decoding_plugin=plugin_for(file_meta.TransferSyntaxUID))
    # pydicom cannot seek to a frame in these files, so they are read whole.
    dataset = pydicom.dcmread(path, force=True)
    dataset.file_meta.setdefault("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian)
    return iter_pixels(dataset, indices=indices)


def _grey_values(frame: Frame, pixels: np.ndarray) -> np.ndarray:
    if pixels.ndim == 3:
        pixels = pixels.mean(axis=2)
    slope = float(frame.get("RescaleSlope", "PixelValueTransformationSequence") or 1)
    intercept = float(frame.get("RescaleIntercept", "PixelValueTransformationSequence") or 0)
    grey = pixels.astype(np.float32) * slope + intercept
    lowest_is_white = frame.get("PhotometricInterpretation") == "MONOCHROME1"
    return -grey if lowest_is_white else grey
