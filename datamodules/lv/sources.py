"""Readers for the layouts in which labelled cardiac scans come."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.lv.sunnybrook import CASE, contour_files, read_sunnybrook
from edgewalk.errors import InputError, prefix_errors
from edgewalk.files import natural_order
from edgewalk.imaging.mri.nifti import SUFFIX, read_nifti
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, Stack
from edgewalk.imaging.pictures import PICTURE_SUFFIXES, read_pixels

ACDC_CAVITY, ACDC_MYOCARDIUM = 3, 2


def read_exams(root: Path, label: int | None, wall_label: int | None) -> tuple[str, list[Exam]]:
    """The layout's name, and its exams."""
    if (root / "images").is_dir() and (root / "masks").is_dir():
        exams = list(_read_pairs(root, label, wall_label))
        return "sunnybrook-png" if all(CASE.fullmatch(exam.patient) for exam in exams) else "folder", exams
    if infos := sorted(root.rglob("Info.cfg"), key=lambda info: natural_order(info.parent.name)):
        return "acdc", [exam for info in infos for exam in _read_acdc(info, label, wall_label)]
    if contour_files(root):
        return "sunnybrook-dicom", read_sunnybrook(root)
    raise InputError(f"{root}: found no ACDC patient folders, Sunnybrook contour files, or images/ beside masks/")


def _read_acdc(info: Path, label: int | None, wall_label: int | None) -> Iterator[Exam]:
    frames = dict(re.findall(r"^\W*(ED|ES)\s*[:=]\s*(\d+)", info.read_text(errors="replace").upper(), re.MULTILINE))
    if len(frames) < 2:
        raise InputError(f"{info}: does not name the ED and ES frames")
    files = {_stem(path).lower(): path for path in info.parent.iterdir() if SUFFIX.search(path.name)}
    for phase in ("ED", "ES"):
        ending = f"_frame{int(frames[phase]):02}"
        image, mask = (
            next((p for stem, p in files.items() if stem.endswith(e)), None) for e in (ending, f"{ending}_gt")
        )
        if not image or not mask:
            raise InputError(f"{info.parent}: needs *{ending}.nii.gz and *{ending}_gt.nii.gz")
        yield _exam(info.parent.name, phase.lower(), image, mask, label or ACDC_CAVITY, wall_label or ACDC_MYOCARDIUM)


def image_mask_pairs(root: Path) -> Iterator[tuple[str, Path, Path]]:
    """(patient, image, mask) for `images/PATIENT/NAME` beside `masks/PATIENT/NAME`, whatever their extensions."""
    found: dict[str, dict[str, Path]] = defaultdict(dict)
    for side in ("images", "masks"):
        for path in sorted((root / side).rglob("*"), key=natural_order):
            if not path.name.startswith(".") and (SUFFIX.search(path.name) or path.suffix.lower() in PICTURE_SUFFIXES):
                found[side][str(path.parent.relative_to(root / side) / _stem(path)).lower()] = path
    for key in sorted(found["images"].keys() ^ found["masks"].keys()):
        raise InputError(f"{found['images'].get(key) or found['masks'][key]}: no matching file in images/ and masks/")
    if not found["images"]:
        raise InputError(f"{root / 'images'}: holds no scans")
    for key, image in found["images"].items():
        parts = image.relative_to(root / "images").parts
        if len(parts) < 2:
            raise InputError(
                f"{image}: put each patient's files in a folder of their own, so that splits are by patient"
            )
        yield parts[0], image, found["masks"][key]


def _read_pairs(root: Path, label: int | None, wall_label: int | None) -> Iterator[Exam]:
    for patient, image, mask in image_mask_pairs(root):
        phase = re.search(r"(?:^|[^a-z])(ed|es)$", _stem(image).lower())
        yield _exam(patient, phase[1] if phase else "", image, mask, label, wall_label)


def _stem(path: Path) -> str:
    return SUFFIX.sub("", path.name) if SUFFIX.search(path.name) else path.stem


def _read_volume(path: Path, is_mask: bool = False) -> tuple[np.ndarray, tuple[float, float] | None, float | None]:
    with prefix_errors(path):
        if not SUFFIX.search(path.name):
            return read_pixels(path, palette_as_labels=is_mask)[None], None, None
        scan = read_nifti(path)
        if len(scan.voxels) > 1:
            raise InputError("training takes one phase a file, not a whole cine")
        return scan.voxels[0], scan.spacing, scan.slice_spacing


def _exam(patient: str, phase: str, image: Path, mask: Path, label: int | None, wall_label: int | None) -> Exam:
    (voxels, spacing, slice_spacing), (values, _, _) = _read_volume(image), _read_volume(mask, True)
    if values.shape != voxels.shape:
        raise InputError(f"{mask}: its size {values.shape[::-1]} differs from its image's {voxels.shape[::-1]}")
    if label is None and len(present := np.unique(values[values != 0])) > 1:
        shown = ", ".join(f"{value:g}" for value in present[:6])
        raise InputError(f"{mask}: holds several labels ({shown}); name the cavity's with label=N")
    labels = np.zeros(values.shape, np.uint8)
    if wall_label is not None:
        labels[values.round() == wall_label] = MYOCARDIUM
    labels[values != 0 if label is None else values.round() == label] = CAVITY
    return Exam(patient, phase, Stack.from_voxels(voxels, spacing), labels, slice_spacing, wall_label is not None)
