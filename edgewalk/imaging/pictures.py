"""PNG, JPEG, TIFF and BMP files as grey values."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from edgewalk.errors import InputError, first_line, library_errors
from edgewalk.imaging.limits import check_picture_size

PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"}


class Page(NamedTuple):
    grey: np.ndarray  # float32
    rgb: np.ndarray | None  # uint8, if the file is in colour


class DamagedPageError(InputError):
    """A page of a file that cannot be read, which ends the reading."""

    def __init__(self, message: str, pages_lost: int = 1) -> None:
        super().__init__(message)
        self.pages_lost = pages_lost  # with this one


def read_pixels(path: Path, palette_as_labels: bool = False) -> np.ndarray:
    return read_page(path, palette_as_labels).grey


def read_page(path: Path, palette_as_labels: bool = False) -> Page:
    """Read a picture that must have a single page."""
    first, *others = read_pages(path, palette_as_labels)
    if others:
        raise InputError("holds several pages; labelled pictures need a file each")
    return first


def read_pages(path: Path, palette_as_labels: bool = False) -> Iterator[Page]:
    """Read each page the way up that a viewer shows it.

    With `palette_as_labels`, a picture with a palette gives its pixels' indices and not their shades.
    """
    with library_errors(_explain):
        picture = Image.open(path, formats=["PNG", "JPEG", "TIFF", "BMP"])
    with picture:
        with library_errors(_explain):
            pages = _count_pages(picture)
            check_picture_size(picture.width, picture.height, pages)
        for number in range(pages):
            try:
                with library_errors(_explain):  # not round the yield, where it would hide the caller's warnings
                    picture.seek(number)
                    check_picture_size(picture.width, picture.height, pages)
                    page = _decode(ImageOps.exif_transpose(picture), palette_as_labels)
            except InputError as error:
                raise DamagedPageError(str(error), pages - number) from error
            yield page


def _count_pages(picture: Image.Image) -> int:
    """Count a TIFF's pages. The further frames of a PNG or JPEG are an animation or a preview, and not scans."""
    return getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1


def _decode(picture: Image.Image, palette_as_labels: bool) -> Page:
    is_grey = picture.mode == "L" or picture.mode.startswith(("I", "F"))  # 8 bits, wider integers, or floats
    is_labels = picture.mode == "P" and palette_as_labels
    if is_grey or is_labels:
        return Page(np.nan_to_num(np.asarray(picture, np.float32), posinf=0, neginf=0), rgb=None)
    rgba = picture.convert("RGBA")
    grey, alpha = rgba.convert("LA").split()
    visible = np.asarray(alpha) > 0
    return Page(np.asarray(grey, np.float32) * visible, np.asarray(rgba)[..., :3])


def _explain(error: Exception) -> str:
    if isinstance(error, Image.UnidentifiedImageError):
        return "not a PNG, JPEG, TIFF or BMP picture"
    return f"cannot be read as a picture ({first_line(error)})"
