"""The layout that both tasks accept: `images/PATIENT/NAME` beside `masks/PATIENT/NAME`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from edgewalk.errors import InputError
from edgewalk.files import natural_order
from edgewalk.imaging.mri.nifti import SUFFIX as NIFTI_SUFFIX
from edgewalk.imaging.pictures import PICTURE_SUFFIXES


class ImageMaskPair(NamedTuple):
    patient: str
    image: Path
    mask: Path


def has_images_and_masks(root: Path) -> bool:
    return (root / "images").is_dir() and (root / "masks").is_dir()


def image_mask_pairs(root: Path) -> Iterator[ImageMaskPair]:
    """Match each image with its mask, whatever their extensions and letter case."""
    images = scans_by_name(root / "images")
    masks = scans_by_name(root / "masks")
    unmatched = images.keys() ^ masks.keys()
    if unmatched:
        name = min(unmatched)
        raise InputError(f"{images.get(name) or masks[name]}: no matching file in images/ and masks/")
    if not images:
        raise InputError(f"{root / 'images'}: holds no scans")
    for name, image in images.items():
        folders = image.parent.relative_to(root / "images").parts
        if not folders:
            raise InputError(
                f"{image}: put each patient's files in a folder of their own, so that splits are by patient"
            )
        yield ImageMaskPair(patient=folders[0], image=image, mask=masks[name])


def scans_by_name(folder: Path) -> dict[str, Path]:
    """Find the scans below a folder. A name is the way there, in lower case and with no extension."""
    scans = {}
    for path in sorted(folder.rglob("*"), key=natural_order):
        is_scan = is_nifti(path) or path.suffix.lower() in PICTURE_SUFFIXES
        if is_scan and not path.name.startswith("."):
            name = path.parent.relative_to(folder) / scan_stem(path)
            scans[str(name).lower()] = path
    return scans


def is_nifti(path: Path) -> bool:
    return NIFTI_SUFFIX.search(path.name) is not None


def scan_stem(path: Path) -> str:
    """Drop a file's extension, counting `.nii.gz` as one."""
    return NIFTI_SUFFIX.sub("", path.name) if is_nifti(path) else path.stem
