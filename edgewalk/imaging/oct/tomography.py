"""Ophthalmic tomography DICOM."""

from pathlib import Path
from typing import Any

import numpy as np

from edgewalk.errors import InputError
from edgewalk.imaging.dicom.frames import read_frames, read_images, reading
from edgewalk.imaging.limits import check_picture_size
from edgewalk.imaging.oct.image import NOT_A_LINE, OctImage, eye_of, micrometres, scan_line

TOMOGRAPHY = "1.2.840.10008.5.1.4.1.1.77.1.5.4"


def read_oct_dicom(path: Path) -> list[OctImage]:
    frames = read_frames([path])
    if not frames or not is_tomography(frames[0].header):
        raise InputError("is DICOM, but not ophthalmic tomography (OCT)")
    header, images = frames[0].header, []
    check_picture_size(header.Columns, header.Rows, len(frames))
    with reading(path):
        fundus = _dicom_fundus(path, frames[0].get("ReferencedSOPInstanceUID", "OphthalmicFrameLocationSequence"))
        for frame, pixels in read_images(frames):
            ends = frame.get("ReferenceCoordinates", "OphthalmicFrameLocationSequence") or []  # (row, column) pairs
            if len(ends) > 4 and np.hypot(ends[0] - ends[-2], ends[1] - ends[-1]) < np.ptp(ends[::2]) / 2:
                raise InputError(NOT_A_LINE)
            straight = frame.get("OphthalmicImageOrientation", "OphthalmicFrameLocationSequence") != "TRANSVERSE"
            line = scan_line(ends[1::-1], ends[:-3:-1]) if len(ends) >= 4 and straight else None
            eye = eye_of(header.get("ImageLaterality") or header.get("Laterality"))
            images.append(OctImage(pixels, micrometres(*frame.spacing or (None, None)), line, fundus, eye))
    return images


def is_tomography(header: Any) -> bool:
    return header.get("SOPClassUID") == TOMOGRAPHY or header.get("Modality") == "OPT"


def _dicom_fundus(path: Path, uid: str | None) -> np.ndarray | None:
    for other in sorted(path.parent.iterdir())[:200] if uid else ():
        try:
            frames = read_frames([other])
            if frames and frames[0].header.get("SOPInstanceUID") == uid:
                check_picture_size(frames[0].header.Columns, frames[0].header.Rows)
                return next(read_images(frames[:1]))[1]
        except InputError:
            continue  # a damaged neighbour is reported when it is read as a scan
    return None
