"""PNG, JPEG, TIFF and BMP files as grey values."""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from imaging.errors import InputError, first_line
from imaging.limits import check_picture_size

PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"}


def read_pages(path: Path, palette_as_labels: bool = False) -> Iterator[np.ndarray]:
    """Each page as float32, the way up that a viewer shows it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            picture = Image.open(path, formats=["PNG", "JPEG", "TIFF", "BMP"])
        with picture:
            pages = getattr(picture, "n_frames", 1) if picture.format == "TIFF" else 1
            for _, page in zip(range(pages), ImageSequence.Iterator(picture), strict=False):
                check_picture_size(*page.size, pages)
                yield _grey(ImageOps.exif_transpose(page), palette_as_labels)
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError("no such file") from error
    except Image.UnidentifiedImageError as error:
        raise InputError("not a PNG, JPEG, TIFF or BMP picture") from error
    except Exception as error:
        raise InputError(f"cannot be read as a picture ({first_line(error)})") from error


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
