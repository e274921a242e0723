"""Heidelberg's XML export: a file that describes the pictures beside it.

eyepy's reader is not used, since it wants a lower-case suffix and the patient's details, and its cache does not
notice a changed file.
"""

import codecs
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from edgewalk.errors import InputError
from edgewalk.imaging.limits import MOST_XML_BYTES, check_picture_size, refuse_past
from edgewalk.imaging.oct.heidelberg import heidelberg_errors
from edgewalk.imaging.oct.image import NOT_A_LINE, OctImage, eye_of, pixel_size_um, scan_line
from edgewalk.imaging.pictures import Page, read_page, read_pixels

# Paths to the <Image> elements of each kind, and to the parts of one.
BSCAN = ".//ImageType[Type='OCT']/.."
FUNDUS = ".//ImageType[Type='LOCALIZER']/.."
CONTEXT = "OphthalmicAcquisitionContext"
URL = "ImageData/ExamURL"
DECLARATION_BYTES = 200

# An XML element. Looking into one that the file lacks raises an error, which `heidelberg_errors` reports as damage.
Element = Any


def xml_pictures(path: Path) -> set[str]:
    """List the lower-case names of the pictures that an export refers to; none if it is some other XML file."""
    try:
        with heidelberg_errors():
            return {_file_name(url) for url in _read_body(path).iter("ExamURL")}
    except InputError:
        return set()


def read_xml(path: Path) -> list[OctImage]:
    body = _read_body(path)
    beside = {other.name.lower(): other for other in path.parent.iterdir()}
    oct_series = [series for series in body.iter("Series") if series.find(BSCAN) is not None]
    if len(oct_series) != 1:
        raise InputError("must hold one OCT series; export each on its own")

    fundus = _read_fundus(body, beside)
    fundus_pixel_mm = [_number(body, f"{FUNDUS}/{CONTEXT}/{scale}") or 1 for scale in ("ScaleX", "ScaleY")]
    eye = eye_of(body.findtext(".//Series/Laterality"))
    images: list[OctImage] = []
    for scan in body.findall(BSCAN):
        context = scan.find(CONTEXT)
        if context.find("Center") is not None and context.find("End") is None:
            raise InputError(NOT_A_LINE)
        pixel_um = pixel_size_um(float(context.findtext("ScaleX") or 0), float(context.findtext("ScaleY") or 0))
        pixels, rgb = _read_bscan(scan, beside)
        height, width = pixels.shape
        check_picture_size(width, height, pages=len(images) + 1)
        line = scan_line(_point(context, "Start"), _point(context, "End"), fundus_pixel_mm)
        images.append(OctImage(pixels, pixel_um, line, fundus, eye, rgb))
    return images


def _read_body(path: Path) -> Element:
    refuse_past((path.stat().st_size, MOST_XML_BYTES, "bytes of XML"))
    # A name in another encoding than the declared one must not stop the parser.
    with path.open(encoding=_encoding_of(path), errors="replace") as text:
        root = ElementTree.parse(text, ElementTree.XMLParser(encoding="utf-8")).getroot()
    return root[0]


def _encoding_of(path: Path) -> str:
    with path.open("rb") as stream:
        start = stream.read(DECLARATION_BYTES)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    # A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    declared = re.match(rb"<\?xml[^>]*encoding=.(?!utf)([\w-]+)", start, re.IGNORECASE)
    try:
        return codecs.lookup(declared[1].decode()).name if declared else "utf-8"
    except LookupError:
        return "utf-8"


def _read_fundus(body: Element, beside: dict[str, Path]) -> np.ndarray | None:
    url = body.find(f"{FUNDUS}/{URL}")
    if url is None or _file_name(url) not in beside:
        return None
    return read_pixels(beside[_file_name(url)])


def _read_bscan(scan: Element, beside: dict[str, Path]) -> Page:
    name = _file_name(scan.find(URL))
    if name not in beside:
        raise InputError(f"refers to {name}, which is not beside it")
    return read_page(beside[name])


def _file_name(url: Element) -> str:
    """Take the lower-case name from an address, whose folders are those of the exporting Windows computer."""
    return url.text.replace("\\", "/").split("/")[-1].lower()


def _point(context: Element, name: str) -> np.ndarray:
    """Read a point in mm, with NaN for what the file does not give."""
    return np.array([_number(context, f"{name}/Coord/X"), _number(context, f"{name}/Coord/Y")], float)


def _number(parent: Element, where: str) -> float | None:
    element = parent.find(where)
    return None if element is None else float(element.text)
