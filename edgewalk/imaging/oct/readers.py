"""The B-scans in one file: a picture, a Heidelberg export, or ophthalmic DICOM."""

from collections.abc import Iterable
from pathlib import Path

from edgewalk.errors import InputError
from edgewalk.imaging.oct.heidelberg import heidelberg_errors, read_e2e, read_vol
from edgewalk.imaging.oct.heidelberg_xml import read_xml
from edgewalk.imaging.oct.image import NotOctError, OctImage
from edgewalk.imaging.pictures import PICTURE_SUFFIXES, read_pages

HEIDELBERG_SUFFIXES = {".vol", ".xml", ".e2e"}
# What a shell's `*` picks up beside the scans. Any other unreadable file may be a damaged scan.
DOCUMENT_SUFFIXES = {".txt", ".pdf", ".csv", ".json", ".html", ".doc", ".docx", ".xls", ".xlsx", ".db", ".ini", ".log"}


def read_oct(path: Path, part: int = 0) -> Iterable[OctImage]:
    """Read a file's B-scans. `part` picks one series of an `.e2e` file."""
    if not path.is_file():
        raise InputError("no such file or folder")
    suffix = path.suffix.lower()
    if suffix in HEIDELBERG_SUFFIXES:
        return _read_heidelberg(path, part)
    if suffix not in PICTURE_SUFFIXES:
        from edgewalk.imaging.dicom.frames import is_dicom  # pydicom is slow to import
        from edgewalk.imaging.oct.tomography import read_oct_dicom

        if is_dicom(path):
            return read_oct_dicom(path)
        if suffix in DOCUMENT_SUFFIXES:
            raise NotOctError("not a PNG, JPEG, TIFF or BMP picture")
    return (OctImage(page.grey, rgb=page.rgb) for page in read_pages(path))


def _read_heidelberg(path: Path, part: int) -> list[OctImage]:
    suffix = path.suffix.lower()
    with heidelberg_errors():
        if suffix == ".e2e":
            return read_e2e(path, part)
        if suffix == ".vol":
            return read_vol(path)
        return read_xml(path)
