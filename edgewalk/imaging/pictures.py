"""PNG, JPEG, TIFF and BMP files as grey values."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from edgewalk.errors import InputError, first_line, library_errors
from edgewalk.imaging.limits import check_picture_size

PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"}


def read_pixels(path: Path, palette_as_labels: bool = False) -> np.ndarray:
    """Read a picture that must have a single page."""
    first, *others = read_pages(path, palette_as_labels)
    if others:
        raise InputError("holds several pages; labelled pictures need a file each")
    return first


def read_pages(path: Path, palette_as_labels: bool = False) -> Iterator[np.ndarray]:
    """Read each page as float32, the way up that a viewer shows it.

    With `palette_as_labels`, a picture with a palette gives its pixels' indices and not their shades.
    """
    with library_errors(_explain):
        picture = Image.open(path, formats=["PNG", "JPEG", "TIFF", "BMP"])
    with picture:
        with library_errors(_explain):
            pages = _count_pages(picture)
        for number in range(pages):
            with library_errors(_explain):  # not round the yield, where it would hide the caller's warnings
                picture.seek(number)
                check_picture_size(picture.width, picture.height, pages)
                page = _grey(ImageOps.exif_transpose(picture), palette_as_labels)
            yield page


def _count_pages(picture: Image.Image) -> int:
    """Count a TIFF's pages. The further frames of a PNG or JPEG are an animation or a preview, and not scans."""
    return getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1


def _grey(picture: Image.Image, palette_as_labels: bool) -> np.ndarray:
    is_grey = picture.mode == "L" or picture.mode.startswith(("I", "F"))  # 8 bits, wider integers, or floats
    is_labels = picture.mode == "P" and palette_as_labels
    if is_grey or is_labels:
        return np.nan_to_num(np.asarray(picture, np.float32), posinf=0, neginf=0)
    grey, alpha = picture.convert("RGBA").convert("LA").split()
    visible = np.asarray(alpha) > 0
    return np.asarray(grey, np.float32) * visible


def _explain(error: Exception) -> str:
    if isinstance(error, Image.UnidentifiedImageError):
        return "not a PNG, JPEG, TIFF or BMP picture"
    return f"cannot be read as a picture ({first_line(error)})"
