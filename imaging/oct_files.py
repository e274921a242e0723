"""The B-scans in one file: a picture, a Heidelberg export, or ophthalmic DICOM."""

from collections.abc import Iterable
from pathlib import Path

from imaging.errors import InputError
from imaging.heidelberg import eyepy_errors, read_e2e, read_vol, read_xml
from imaging.oct_image import OctImage
from imaging.pictures import PICTURE_SUFFIXES, read_pages

VENDOR_SUFFIXES = {".vol", ".xml", ".e2e"}


def read_oct(path: Path, part: int = 0) -> Iterable[OctImage]:
    """`part` counts the series of an `.e2e` file."""
    if not path.is_file():
        raise InputError("no such file or folder")
    suffix = path.suffix.lower()
    if suffix not in PICTURE_SUFFIXES | VENDOR_SUFFIXES:
        from imaging import dicom_frames, oct_dicom  # pydicom is slow to import

        if dicom_frames.is_dicom(path):
            return oct_dicom.read_oct_dicom(path)
    if suffix not in VENDOR_SUFFIXES:
        return map(OctImage, read_pages(path))
    with eyepy_errors():
        return read_e2e(path, part) if suffix == ".e2e" else read_vol(path) if suffix == ".vol" else read_xml(path)
