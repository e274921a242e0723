"""Heidelberg's binary exports, `.vol` and `.e2e`, through eyepy, which is imported only when one is read."""

import logging
import struct
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from edgewalk.errors import InputError, library_errors
from edgewalk.imaging.limits import check_picture_size
from edgewalk.imaging.oct.image import NOT_A_LINE, OctImage, eye_of, pixel_size_um, scan_line

CIRCLE_SCAN = 2  # Heidelberg's pattern number
VOL_SIZES = struct.Struct("<12x3I24x2I")  # the start of a `.vol` header, skipping its version and scales


def heidelberg_errors() -> AbstractContextManager[None]:
    """Turn whatever goes wrong with an export into one message, and silence eyepy's log."""
    logging.getLogger("eyepy").setLevel(logging.CRITICAL)
    return library_errors(lambda error: f"not a Heidelberg export, or damaged or cut short ({type(error).__name__})")


def read_vol(path: Path) -> list[OctImage]:
    _check_vol_size(path)
    from eyepy.io.he.vol_reader import HeVolReader

    parsed = HeVolReader(path).parsed_file  # its `volume` refuses radial scans
    if parsed.scan_pattern == CIRCLE_SCAN:
        raise InputError(NOT_A_LINE)
    fundus_pixel_mm = (parsed.scale_x_slo or 1, parsed.scale_y_slo or 1)
    return [
        OctImage(
            pixels=_log_scale(scan.data),
            pixel_um=pixel_size_um(parsed.scale_x, parsed.scale_y),
            line=scan_line((scan.start_x, scan.start_y), (scan.end_x, scan.end_y), fundus_pixel_mm),
            fundus=parsed.localizer,
            eye=eye_of(parsed.scan_position),
        )
        for scan in parsed.bscans
    ]


def _check_vol_size(path: Path) -> None:
    """Refuse a header that asks for too much, before eyepy reads the whole file."""
    with path.open("rb") as stream:
        width, scans, height, fundus_width, fundus_height = VOL_SIZES.unpack(stream.read(VOL_SIZES.size))
    check_picture_size(width, height, scans)
    scan_bytes = np.dtype(np.float32).itemsize * width * height
    if scans * scan_bytes + fundus_width * fundus_height > path.stat().st_size:
        raise InputError("is cut short: its header describes more scans than it holds")


def e2e_parts(path: Path) -> int:
    """Count the OCT series in an `.e2e` file. An unreadable file counts as one, so that it is reported."""
    try:
        with heidelberg_errors():
            from eyepy.io.he.e2e_reader import HeE2eReader

            return max(1, len(_oct_series(HeE2eReader(path))))
    except InputError:
        return 1


def read_e2e(path: Path, part: int) -> list[OctImage]:
    """Read one series, without its fundus picture: lines are in degrees, and eyepy cannot place them on it."""
    from eyepy.io.he.e2e_reader import HeE2eReader

    with HeE2eReader(path) as reader:
        series = _oct_series(reader)[part]
        scans = sorted(_bscans_of(series), key=_acquisition_order)
        first = scans[0].get_meta()
        check_picture_size(first["size_x"], first["size_y"], len(scans))
        if first["scan_pattern"] == CIRCLE_SCAN:
            raise InputError(NOT_A_LINE)
        eye = _eye_of_series(series)
        images = []
        for scan in scans:
            meta = scan.get_meta()
            line = scan_line(meta["start_pos"], meta["end_pos"])
            images.append(OctImage(_log_scale(scan.get_bscan()), line=line, eye=eye))
        return images


def _oct_series(reader: Any) -> list[Any]:
    return [series for series in reader.series if _bscans_of(series)]


def _bscans_of(series: Any) -> list[Any]:
    """Pick the slices of an `.e2e` series that are B-scans."""
    from eyepy.io.he.e2e_format import TypesEnum

    return [scan for scan in series.slices.values() if TypesEnum.bscanmeta in scan.folders]


def _acquisition_order(scan: Any) -> tuple[int, int]:
    return scan.get_meta()["aktImage"], scan.id


def _eye_of_series(series: Any) -> str | None:
    from eyepy.io.he.e2e_format import TypesEnum

    if TypesEnum.laterality not in series.folders:
        return None
    letter_code = series.folders[TypesEnum.laterality][0].data.laterality
    return eye_of(chr(int(letter_code)))


def _log_scale(linear: np.ndarray) -> np.ndarray:
    """Turn reflectivity into the grey values that the device shows."""
    from eyepy.core.utils import from_vol_intensity

    has_data = (linear >= 0) & (linear <= 1)  # values past 1 mark pixels without data
    return from_vol_intensity(np.where(has_data, linear, 0).astype(np.float32)).astype(np.float32)
