"""Heidelberg's binary exports, `.vol` and `.e2e`. eyepy is slow to import, so that waits until one is read."""

import logging
import os
import struct
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from edgewalk.errors import InputError, library_errors
from edgewalk.imaging.limits import check_picture_size
from edgewalk.imaging.oct.image import NOT_A_LINE, OctImage, eye_of, pixel_size_um, scan_line

CIRCLE_SCAN = 2  # Heidelberg's pattern number

VOL_HEADER = struct.Struct("<12x3Id8xd2I2d12x2s10xi1948x")  # holds a `_VolHeader`
VOL_SCAN_HEADER = struct.Struct("<12xI4d")  # its own length, and the x and y of the scan's start and end

E2E_IMAGE_HEADER = struct.Struct("<4xI4x2I")  # kind, height, width
E2E_BSCAN = 35652097  # that kind; a slice may hold a fundus picture too


class _VolHeader(NamedTuple):
    """The fields that are needed. eyepy's parser reads the patient's too, and fails on any that are not ASCII."""

    width: int
    scans: int
    height: int
    lateral_mm: float
    axial_mm: float
    fundus_width: int
    fundus_height: int
    fundus_x_mm: float
    fundus_y_mm: float
    eye: bytes
    pattern: int


def heidelberg_errors() -> AbstractContextManager[None]:
    """Turn whatever goes wrong with an export into one message, and silence eyepy's log."""
    logging.getLogger("eyepy").setLevel(logging.CRITICAL)
    return library_errors(lambda error: f"not a Heidelberg export, or damaged or cut short ({type(error).__name__})")


def read_vol(path: Path) -> list[OctImage]:
    with path.open("rb") as stream:
        header = _VolHeader._make(VOL_HEADER.unpack(stream.read(VOL_HEADER.size)))
        _check_vol_header(header, file_bytes=path.stat().st_size)
        fundus = _read_array(stream, "u1", header.fundus_height, header.fundus_width)
        fundus_pixel_mm = (header.fundus_x_mm or 1, header.fundus_y_mm or 1)
        pixel_um = pixel_size_um(header.lateral_mm, header.axial_mm)
        eye = eye_of(header.eye.decode("latin-1"))
        images = []
        for _ in range(header.scans):
            header_bytes, *ends = VOL_SCAN_HEADER.unpack(stream.read(VOL_SCAN_HEADER.size))
            if header_bytes < VOL_SCAN_HEADER.size:
                raise InputError("not a Heidelberg export, or damaged: a scan has no header")
            stream.seek(header_bytes - VOL_SCAN_HEADER.size, os.SEEK_CUR)
            linear = _read_array(stream, "<f4", header.height, header.width)
            line = scan_line(ends[:2], ends[2:], fundus_pixel_mm)
            images.append(OctImage(_log_scale(linear), pixel_um, line, fundus, eye))
        return images


def _check_vol_header(header: _VolHeader, file_bytes: int) -> None:
    """Refuse a circle scan, and a header that asks for too much."""
    check_picture_size(header.width, header.height, header.scans)
    scan_bytes = np.dtype(np.float32).itemsize * header.width * header.height
    if header.scans * scan_bytes + header.fundus_width * header.fundus_height > file_bytes:
        raise InputError("is cut short: its header describes more scans than it holds")
    if not header.scans:
        raise InputError("holds no OCT scans")
    if header.pattern == CIRCLE_SCAN:
        raise InputError(NOT_A_LINE)


def _read_array(stream: BinaryIO, dtype: str, height: int, width: int) -> np.ndarray:
    return np.fromfile(stream, dtype, count=height * width).reshape(height, width)


def e2e_parts(path: Path) -> int:
    """Count the OCT series in an `.e2e` file. An unreadable file counts as one, so that it is reported."""
    try:
        with heidelberg_errors():
            return max(1, len(_oct_series(_e2e_reader(path))))
    except InputError:
        return 1


def read_e2e(path: Path, part: int) -> list[OctImage]:
    """Read one series, without its fundus picture: lines are in degrees, and eyepy cannot place them on it."""
    with _e2e_reader(path) as reader:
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
            images.append(OctImage(_log_scale(_e2e_reflectivity(scan)), line=line, eye=eye))
        return images


def _e2e_reader(path: Path) -> Any:
    from eyepy.io.he.e2e_reader import HeE2eReader

    class ReaderWithoutText(HeE2eReader):
        def inspect(self, *_: Any, **__: Any) -> str:
            """Describe nothing. On opening a file eyepy decodes its text for this, and fails on text that is odd."""
            return ""

    return ReaderWithoutText(path)


def _e2e_reflectivity(scan: Any) -> np.ndarray:
    """Decode a B-scan's unsigned floats, of 6 bits of exponent and 10 of mantissa. eyepy reverses the mantissa."""
    from eyepy.io.he.e2e_format import TypesEnum

    for folder in scan.folders[TypesEnum.image]:
        content = folder.get_bytes()
        kind, height, width = E2E_IMAGE_HEADER.unpack_from(content)
        if kind == E2E_BSCAN:
            check_picture_size(width, height)
            codes = np.frombuffer(content, "<u2", height * width, E2E_IMAGE_HEADER.size).astype(np.int32)
            return np.ldexp(1024 + (codes & 1023), (codes >> 10) - 73).reshape(height, width)
    raise InputError("is damaged: a B-scan has no picture")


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
