"""The B-scans in one file: a picture, a Heidelberg export, or ophthalmic DICOM."""

import logging
import struct
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from imaging.errors import InputError
from imaging.limits import MOST_XML_BYTES, check_picture_size, refuse_past
from imaging.pictures import PICTURE_SUFFIXES, read_pages, read_pixels

VENDOR_SUFFIXES = {".vol", ".xml", ".e2e"}
TOMOGRAPHY = "1.2.840.10008.5.1.4.1.1.77.1.5.4"
CIRCLE_SCAN = 2  # Heidelberg's pattern number
NOT_A_LINE = "is a circle scan, along which there is no diameter"


@dataclass(frozen=True)
class OctImage:
    pixels: np.ndarray
    pixel_um: tuple[float, float] | None = None  # lateral, axial
    line: np.ndarray | None = None  # (start or end, xy): where the scan runs, in the fundus picture's pixels if any
    fundus: np.ndarray | None = None
    eye: str | None = None  # "left" or "right"


def read_oct(path: Path, part: int = 0) -> Iterable[OctImage]:
    """`part` counts the series of an `.e2e` file."""
    if not path.is_file():
        raise InputError("no such file or folder")
    suffix = path.suffix.lower()
    if suffix not in PICTURE_SUFFIXES | VENDOR_SUFFIXES and _is_dicom(path):
        return _read_dicom(path)
    if suffix not in VENDOR_SUFFIXES:
        return map(OctImage, read_pages(path))
    with _eyepy():
        return _read_e2e(path, part) if suffix == ".e2e" else _read_vol(path) if suffix == ".vol" else _read_xml(path)


def _is_dicom(path: Path) -> bool:
    from imaging.dicom_frames import is_dicom  # pydicom is slow to import

    return is_dicom(path)


@contextmanager
def _eyepy() -> Iterator[None]:
    logging.getLogger("eyepy").setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"not a Heidelberg export, or damaged or cut short ({type(error).__name__})") from error


def _micrometres(*millimetres: float | None) -> Any:
    """None for sizes that no OCT has, such as the 1 mm that stands for unknown."""
    return (
        tuple(1000 * size for size in millimetres if size)
        if all(size and 2e-4 < size < 0.3 for size in millimetres)
        else None
    )


def _eye(code: object) -> str | None:
    return {"OD": "right", "R": "right", "OS": "left", "L": "left"}.get(str(code).strip().upper())


def _line(start: Any, end: Any, unit: Any = 1.0) -> np.ndarray | None:
    line = np.array([start, end], float) / unit
    return line if np.isfinite(line).all() and np.ptp(line, axis=0).any() else None


def _log_scale(linear: np.ndarray) -> np.ndarray:
    """As the device shows it. Values past 1 mark pixels without data."""
    from eyepy.core.utils import from_vol_intensity

    return from_vol_intensity(np.where((linear >= 0) & (linear <= 1), linear, 0).astype(np.float32)).astype(np.float32)


def _read_vol(path: Path) -> list[OctImage]:
    with path.open("rb") as stream:
        width, count, height, *fundus_size = struct.unpack("<12x3I24x2I", stream.read(56))
    check_picture_size(width, height, count)
    if 4 * width * count * height + fundus_size[0] * fundus_size[1] > path.stat().st_size:
        raise InputError("is cut short: its header describes more scans than it holds")
    from eyepy.io.he.vol_reader import HeVolReader

    parsed = HeVolReader(path).parsed_file  # its `volume` refuses radial scans
    if parsed.scan_pattern == CIRCLE_SCAN:
        raise InputError(NOT_A_LINE)
    unit, pixel_um = (parsed.scale_x_slo or 1, parsed.scale_y_slo or 1), _micrometres(parsed.scale_x, parsed.scale_y)
    lines = [_line((scan.start_x, scan.start_y), (scan.end_x, scan.end_y), unit) for scan in parsed.bscans]
    return [
        OctImage(_log_scale(scan.data), pixel_um, line, parsed.localizer, _eye(parsed.scan_position))
        for scan, line in zip(parsed.bscans, lines, strict=True)
    ]


def _xml_body(path: Path) -> Any:
    """eyepy's parser and field tables. Its reader wants a lower-case suffix and the patient's details."""
    refuse_past((path.stat().st_size, MOST_XML_BYTES, "bytes of XML"))
    from eyepy.io.he.xml_reader import get_xml_root

    return get_xml_root.__wrapped__(path)[0]  # past its cache, which does not notice a changed file


def xml_pictures(path: Path) -> set[str]:
    """The lower-case names of the pictures that an XML export refers to; none if it is some other XML file."""
    try:
        with _eyepy():
            return {_exam_file(url) for url in _xml_body(path).iter("ExamURL")}
    except InputError:
        return set()


def _exam_file(url: Any) -> str:
    return url.text.replace("\\", "/").split("/")[-1].lower()


def _read_xml(path: Path) -> list[OctImage]:
    from eyepy.io.he.xml_reader import xml_bscan_format, xml_format

    body, beside = _xml_body(path), {other.name.lower(): other for other in path.parent.iterdir()}
    if len([series for series in body.iter("Series") if series.find(".//ImageType[Type='OCT']") is not None]) != 1:
        raise InputError("must hold one OCT series; export each on its own")

    def picture(name: str) -> np.ndarray:
        if name not in beside:
            raise InputError(f"refers to {name}, which is not beside it")
        return read_pixels(beside[name])

    def value(name: str, element: Any = body) -> Any:
        where, parse = (xml_format | xml_bscan_format)[name]
        return parse(element.findall(where))

    url = body.find(".//ImageType[Type='LOCALIZER']../ImageData/ExamURL")
    fundus = picture(_exam_file(url)) if url is not None and _exam_file(url) in beside else None
    unit, eye = (value("scale_x_slo") or 1, value("scale_y_slo") or 1), _eye(body.findtext(".//Series/Laterality"))
    images: list[OctImage] = []
    for element in body.findall(".//ImageType[Type='OCT'].."):
        context = element.find("OphthalmicAcquisitionContext")
        if context.find("Center") is not None and context.find("End") is None:
            raise InputError(NOT_A_LINE)
        pixel_um = _micrometres(*(float(context.findtext(name) or 0) for name in ("ScaleX", "ScaleY")))
        pixels = picture(_exam_file(element.find("ImageData/ExamURL")))
        check_picture_size(pixels.shape[1], len(pixels), len(images) + 1)
        start, end = ([value(f"{place}_{axis}", element) for axis in "xy"] for place in ("start", "end"))
        images.append(OctImage(pixels, pixel_um, _line(start, end, unit), fundus, eye))
    return images


def _e2e_series(reader: Any) -> list[Any]:
    from eyepy.io.he.e2e_format import TypesEnum

    return [one for one in reader.series if any(TypesEnum.bscanmeta in scan.folders for scan in one.slices.values())]


def e2e_parts(path: Path) -> int:
    try:
        with _eyepy():
            from eyepy.io.he.e2e_reader import HeE2eReader

            return max(1, len(_e2e_series(HeE2eReader(path))))
    except InputError:
        return 1  # reading it will say what is wrong


def _read_e2e(path: Path, part: int) -> list[OctImage]:
    from eyepy.io.he.e2e_format import TypesEnum
    from eyepy.io.he.e2e_reader import HeE2eReader

    with HeE2eReader(path) as reader:
        series = _e2e_series(reader)[part]
        scans = [scan for scan in series.slices.values() if TypesEnum.bscanmeta in scan.folders]
        scans.sort(key=lambda scan: (scan.get_meta()["aktImage"], scan.id))
        first = scans[0].get_meta()
        check_picture_size(first["size_x"], first["size_y"], len(scans))
        if first["scan_pattern"] == CIRCLE_SCAN:
            raise InputError(NOT_A_LINE)
        # Lines are in degrees, and eyepy cannot place them on the fundus picture, so that is not used.
        eye = (
            _eye(chr(int(series.folders[TypesEnum.laterality][0].data.laterality)))
            if TypesEnum.laterality in series.folders
            else None
        )
        lines = [_line(scan.get_meta()["start_pos"], scan.get_meta()["end_pos"]) for scan in scans]
        return [
            OctImage(_log_scale(scan.get_bscan()), None, line, None, eye)
            for scan, line in zip(scans, lines, strict=True)
        ]


def _read_dicom(path: Path) -> list[OctImage]:
    from imaging.dicom_frames import read_frames, read_images, reading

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
            line = _line(ends[1::-1], ends[:-3:-1]) if len(ends) >= 4 and straight else None
            eye = _eye(header.get("ImageLaterality") or header.get("Laterality"))
            images.append(OctImage(pixels, _micrometres(*frame.spacing or (None, None)), line, fundus, eye))
    return images


def is_tomography(header: Any) -> bool:
    return header.get("SOPClassUID") == TOMOGRAPHY or header.get("Modality") == "OPT"


def _dicom_fundus(path: Path, uid: str | None) -> np.ndarray | None:
    from imaging.dicom_frames import read_frames, read_images

    for other in sorted(path.parent.iterdir())[:200] if uid else ():
        try:
            frames = read_frames([other])
            if frames and frames[0].header.get("SOPInstanceUID") == uid:
                check_picture_size(frames[0].header.Columns, frames[0].header.Rows)
                return next(read_images(frames[:1]))[1]
        except InputError:
            continue  # a damaged neighbour is reported when it is read as a scan
    return None
