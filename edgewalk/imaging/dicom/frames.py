"""The images in a DICOM folder, whether each has a file or one file holds many."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels import iter_pixels

from edgewalk.errors import InputError, first_line, library_errors
from edgewalk.imaging.limits import MOST_FILES, MOST_IMAGES, refuse_past


@dataclass(frozen=True, eq=False)
class Frame:
    path: Path
    header: pydicom.Dataset
    index: int | None  # within a multi-frame file

    def get(self, name: str, group: str = "") -> Any:
        """An attribute of this frame: its own, one that all frames share, or the file's."""
        if group and self.index is not None:
            own = self.header.get("PerFrameFunctionalGroupsSequence", [])[self.index : self.index + 1]
            for groups in (*own, *self.header.get("SharedFunctionalGroupsSequence", [])):
                if groups.get(group) and groups.get(group)[0].get(name) is not None:
                    return groups.get(group)[0].get(name)
        return self.header.get(name)

    @property
    def spacing(self) -> tuple[float, float] | None:
        """mm along x and y; DICOM gives the rows' first."""
        sizes = self.get("PixelSpacing", "PixelMeasuresSequence")
        return (float(sizes[1]), float(sizes[0])) if sizes and min(sizes) > 0 else None


def files_below(folder: Path) -> list[Path]:
    found: list[Path] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
        refuse_past((len(found), MOST_FILES, "files"))
    return sorted(found)


def is_dicom(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        start = stream.read(132)
    return start[128:] == b"DICM" or (start[:2] == b"\x08\x00" and start[3:4] == b"\x00")  # old files lack the preamble


def reading(path: Path) -> AbstractContextManager[None]:
    return library_errors(lambda error: f"{path.name} is damaged or cut short ({first_line(error)[:100]})")


def read_frames(paths: Sequence[Path]) -> list[Frame]:
    """Headers only. Copies of one image count once."""
    frames: list[Frame] = []
    seen = set()
    for path in filter(is_dicom, paths):
        with reading(path):
            header = pydicom.dcmread(path, stop_before_pixels=True, force=True)
            if not header.get("Rows"):
                kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
                if not kind or "Image Storage" in kind.name:
                    raise InputError(f"{path.name} is damaged or cut short (its header ends early)")
                continue
            identity = [
                header.get(key) for key in ("SOPInstanceUID", "InstanceNumber", "ImagePositionPatient", "TriggerTime")
            ]
            if identity[0] and str(identity) in seen:
                continue
            seen.add(str(identity))
            count = int(header.get("NumberOfFrames") or 0)
            refuse_past((count, MOST_IMAGES, "frames in a file"))
            frames += [Frame(path, header, index) for index in (range(count) if count else [None])]
    return frames


def read_images(frames: Sequence[Frame]) -> Iterator[tuple[Frame, np.ndarray]]:
    """Grey values in which more signal is brighter, file by file."""
    by_file: dict[Path, list[Frame]] = defaultdict(list)
    for frame in dict.fromkeys(frames):
        by_file[frame.path].append(frame)
    for path, own in by_file.items():
        with reading(path):
            source: Any = path
            if (
                "TransferSyntaxUID" not in own[0].header.file_meta
                or own[0].header.file_meta.TransferSyntaxUID.is_deflated
            ):
                source = pydicom.dcmread(path, force=True)
                source.file_meta.setdefault("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian)
            for frame, pixels in zip(
                own, iter_pixels(source, indices=[frame.index or 0 for frame in own]), strict=True
            ):
                slope, offset = (
                    frame.get(f"Rescale{key}", "PixelValueTransformationSequence") for key in ("Slope", "Intercept")
                )
                grey = (pixels.mean(2) if pixels.ndim == 3 else pixels).astype(np.float32) * float(slope or 1) + float(
                    offset or 0
                )
                yield frame, -grey if frame.get("PhotometricInterpretation") == "MONOCHROME1" else grey
