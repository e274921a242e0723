"""PNG, JPEG, TIFF and BMP files as grey values."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from edgewalk.errors import InputError, first_line, library_errors
from edgewalk.imaging.limits import check_picture_size

PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"}


def read_pages(path: Path, palette_as_labels: bool = False) -> Iterator[np.ndarray]:
    """Each page as float32, the way up that a viewer shows it."""
    with library_errors(_explain):
        picture = Image.open(path, formats=["PNG", "JPEG", "TIFF", "BMP"])
    with picture:
        with library_errors(_explain):
            pages = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
        for number in range(pages):
            with library_errors(_explain):  # not round the yield, where it would hide the caller's warnings
                picture.seek(number)
                check_picture_size(*picture.size, pages)
                page = _grey(ImageOps.exif_transpose(picture), palette_as_labels)
            yield page


def _explain(error: Exception) -> str:
    if isinstance(error, Image.UnidentifiedImageError):
        return "not a PNG, JPEG, TIFF or BMP picture"
    return f"cannot be read as a picture ({first_line(error)})"


def read_pixels(path: Path, palette_as_labels: bool = False) -> np.ndarray:
    first, *others = read_pages(path, palette_as_labels)
    if others:
        raise InputError("holds several pages; labelled pictures need a file each")
    return first


def _grey(picture: Image.Image, palette_as_labels: bool) -> np.ndarray:
    if picture.mode[0] in "IF" or picture.mode == "L" or (picture.mode == "P" and palette_as_labels):
        return np.nan_to_num(np.asarray(picture, np.float32), posinf=0, neginf=0)
    grey, alpha = picture.convert("RGBA").convert("LA").split()
    return np.asarray(grey, np.float32) * (np.asarray(alpha) > 0)
