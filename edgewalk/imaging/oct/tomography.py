"""Ophthalmic tomography DICOM."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pydicom

from edgewalk.errors import InputError
from edgewalk.imaging.dicom.frames import Frame, read_frames, read_images, reading, stored_pixels
from edgewalk.imaging.limits import check_picture_size
from edgewalk.imaging.oct.image import NOT_A_LINE, NotOctError, OctImage, eye_of, pixel_size_um, scan_line
from edgewalk.imaging.oct.scale import is_placeholder
from edgewalk.imaging.oct.visits import Visit

TOMOGRAPHY = "1.2.840.10008.5.1.4.1.1.77.1.5.4"  # the SOP class
LOCATION = "OphthalmicFrameLocationSequence"  # the group that places a frame on the fundus picture
MOST_NEIGHBOURS = 200  # files searched for the fundus picture; a judgement, so that a large folder stays quick


def is_tomography(header: pydicom.Dataset) -> bool:
    return header.get("SOPClassUID") == TOMOGRAPHY or header.get("Modality") == "OPT"


def visit_in(header: pydicom.Dataset) -> Visit:
    def text(name: str) -> str:
        return str(header.get(name) or "").strip()

    patient = text("PatientID"), text("PatientName").casefold().rstrip("^")  # as systems differ in writing one name
    # Where an anonymiser has emptied the study's UID, its time may still tell two visits apart.
    return Visit(patient, text("StudyDate"), text("StudyInstanceUID") or text("StudyTime"), _eye_in(header) or "")


def _eye_in(header: pydicom.Dataset) -> str | None:
    return eye_of(header.get("ImageLaterality") or header.get("Laterality"))


def read_oct_dicom(path: Path) -> list[OctImage]:
    frames = read_frames([path])
    if not frames or not is_tomography(frames[0].header):
        raise NotOctError("is DICOM, but not ophthalmic tomography (OCT)")
    header = frames[0].header
    check_picture_size(header.Columns, header.Rows, len(frames))

    images = []
    with reading(path):
        fundus_uid = frames[0].get("ReferencedSOPInstanceUID", LOCATION)
        fundus = _find_fundus(path.parent, fundus_uid) if fundus_uid else None
        eye = _eye_in(header)
        is_original = "ORIGINAL" in (header.get("ImageType") or "")
        colours = stored_pixels(frames) if header.get("SamplesPerPixel") == 3 else [None] * len(frames)
        for (frame, pixels), rgb in zip(read_images(frames), colours, strict=True):
            spacing = frame.spacing
            has_placeholder = spacing is not None and is_placeholder(spacing, is_original)
            pixel_um = pixel_size_um(*spacing) if spacing and not has_placeholder else None
            images.append(OctImage(pixels, pixel_um, _line_of(frame), fundus, eye, rgb, has_placeholder))
    return images


def _line_of(frame: Frame) -> np.ndarray | None:
    """Read where a frame runs on the fundus picture. Refuses a circle."""
    coordinates = frame.get("ReferenceCoordinates", LOCATION) or []  # row, column, row, column, ...
    if len(coordinates) < 4:
        return None
    if len(coordinates) > 4 and _is_loop(coordinates):
        raise InputError(NOT_A_LINE)
    if frame.get("OphthalmicImageOrientation", LOCATION) == "TRANSVERSE":
        return None  # seen from the front: the coordinates are corners
    start_y, start_x = coordinates[:2]
    end_y, end_x = coordinates[-2:]
    return scan_line((start_x, start_y), (end_x, end_y))


def _is_loop(coordinates: Sequence[float]) -> bool:
    """Tell whether a path ends near its start: nearer than half of its height, which is a circle's radius."""
    start_y, start_x = coordinates[:2]
    end_y, end_x = coordinates[-2:]
    rows = coordinates[::2]
    return bool(np.hypot(start_y - end_y, start_x - end_x) < np.ptp(rows) / 2)


def _find_fundus(folder: Path, uid: str) -> np.ndarray | None:
    for path in sorted(folder.iterdir())[:MOST_NEIGHBOURS]:
        try:
            frames = read_frames([path])
            if frames and frames[0].header.get("SOPInstanceUID") == uid:
                return _read_fundus(frames[0])
        except InputError:
            continue  # a damaged neighbour is reported when it is read as a scan
    return None


def _read_fundus(frame: Frame) -> np.ndarray:
    check_picture_size(frame.header.Columns, frame.header.Rows)
    _, pixels = next(read_images([frame]))
    return pixels
