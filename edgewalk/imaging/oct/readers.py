"""The B-scans in one file: a picture, a Heidelberg export, or ophthalmic DICOM."""

from collections.abc import Iterable
from pathlib import Path

from edgewalk.errors import InputError
from edgewalk.imaging.oct.heidelberg import eyepy_errors, read_e2e, read_vol, read_xml
from edgewalk.imaging.oct.image import OctImage
from edgewalk.imaging.pictures import PICTURE_SUFFIXES, read_pages

VENDOR_SUFFIXES = {".vol", ".xml", ".e2e"}


def read_oct(path: Path, part: int = 0) -> Iterable[OctImage]:
    """`part` counts the series of an `.e2e` file."""
    if not path.is_file():
        raise InputError("no such file or folder")
    suffix = path.suffix.lower()
    if suffix not in PICTURE_SUFFIXES | VENDOR_SUFFIXES:
        from edgewalk.imaging.dicom import frames as dicom_frames  # pydicom is slow to import
        from edgewalk.imaging.oct import tomography as oct_dicom

        if dicom_frames.is_dicom(path):
            return oct_dicom.read_oct_dicom(path)
    if suffix not in VENDOR_SUFFIXES:
        return map(OctImage, read_pages(path))
    with eyepy_errors():
        return read_e2e(path, part) if suffix == ".e2e" else read_vol(path) if suffix == ".vol" else read_xml(path)
