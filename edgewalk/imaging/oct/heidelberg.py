"""Heidelberg exports through eyepy, which is imported only when one is read."""

import logging
import struct
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from edgewalk.errors import InputError, library_errors
from edgewalk.imaging.limits import MOST_XML_BYTES, check_picture_size, refuse_past
from edgewalk.imaging.oct.image import NOT_A_LINE, OctImage, eye_of, micrometres, scan_line
from edgewalk.imaging.pictures import read_pixels

CIRCLE_SCAN = 2  # Heidelberg's pattern number


def eyepy_errors() -> AbstractContextManager[None]:
    logging.getLogger("eyepy").setLevel(logging.CRITICAL)
    return library_errors(lambda error: f"not a Heidelberg export, or damaged or cut short ({type(error).__name__})")


def _log_scale(linear: np.ndarray) -> np.ndarray:
    """As the device shows it. Values past 1 mark pixels without data."""
    from eyepy.core.utils import from_vol_intensity

    return from_vol_intensity(np.where((linear >= 0) & (linear <= 1), linear, 0).astype(np.float32)).astype(np.float32)


def read_vol(path: Path) -> list[OctImage]:
    with path.open("rb") as stream:
        width, count, height, *fundus_size = struct.unpack("<12x3I24x2I", stream.read(56))
    check_picture_size(width, height, count)
    if 4 * width * count * height + fundus_size[0] * fundus_size[1] > path.stat().st_size:
        raise InputError("is cut short: its header describes more scans than it holds")
    from eyepy.io.he.vol_reader import HeVolReader

    parsed = HeVolReader(path).parsed_file  # its `volume` refuses radial scans
    if parsed.scan_pattern == CIRCLE_SCAN:
        raise InputError(NOT_A_LINE)
    unit, pixel_um = (parsed.scale_x_slo or 1, parsed.scale_y_slo or 1), micrometres(parsed.scale_x, parsed.scale_y)
    lines = [scan_line((scan.start_x, scan.start_y), (scan.end_x, scan.end_y), unit) for scan in parsed.bscans]
    return [
        OctImage(_log_scale(scan.data), pixel_um, line, parsed.localizer, eye_of(parsed.scan_position))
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
        with eyepy_errors():
            return {_exam_file(url) for url in _xml_body(path).iter("ExamURL")}
    except InputError:
        return set()


def _exam_file(url: Any) -> str:
    return url.text.replace("\\", "/").split("/")[-1].lower()


def read_xml(path: Path) -> list[OctImage]:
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
    unit, eye = (value("scale_x_slo") or 1, value("scale_y_slo") or 1), eye_of(body.findtext(".//Series/Laterality"))
    images: list[OctImage] = []
    for element in body.findall(".//ImageType[Type='OCT'].."):
        context = element.find("OphthalmicAcquisitionContext")
        if context.find("Center") is not None and context.find("End") is None:
            raise InputError(NOT_A_LINE)
        pixel_um = micrometres(*(float(context.findtext(name) or 0) for name in ("ScaleX", "ScaleY")))
        pixels = picture(_exam_file(element.find("ImageData/ExamURL")))
        check_picture_size(pixels.shape[1], len(pixels), len(images) + 1)
        start, end = ([value(f"{place}_{axis}", element) for axis in "xy"] for place in ("start", "end"))
        images.append(OctImage(pixels, pixel_um, scan_line(start, end, unit), fundus, eye))
    return images


def _e2e_series(reader: Any) -> list[Any]:
    from eyepy.io.he.e2e_format import TypesEnum

    return [one for one in reader.series if any(TypesEnum.bscanmeta in scan.folders for scan in one.slices.values())]


def e2e_parts(path: Path) -> int:
    try:
        with eyepy_errors():
            from eyepy.io.he.e2e_reader import HeE2eReader

            return max(1, len(_e2e_series(HeE2eReader(path))))
    except InputError:
        return 1  # reading it will say what is wrong


def read_e2e(path: Path, part: int) -> list[OctImage]:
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
            eye_of(chr(int(series.folders[TypesEnum.laterality][0].data.laterality)))
            if TypesEnum.laterality in series.folders
            else None
        )
        lines = [scan_line(scan.get_meta()["start_pos"], scan.get_meta()["end_pos"]) for scan in scans]
        return [
            OctImage(_log_scale(scan.get_bscan()), None, line, None, eye)
            for scan, line in zip(scans, lines, strict=True)
        ]
