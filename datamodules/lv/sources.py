"""Readers for the layouts in which labelled cardiac scans come."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.lv.sunnybrook import CASE_NAME, contour_files, read_sunnybrook
from edgewalk.datamodules.lv.volumes import labels_on_image, read_volume
from edgewalk.datamodules.pairs import ImageMaskPair, has_images_and_masks, image_mask_pairs, is_nifti, scan_stem
from edgewalk.errors import InputError, prefix_errors
from edgewalk.files import natural_order
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, Stack

ACDC_CAVITY = 3
ACDC_MYOCARDIUM = 2
ACDC_FRAME_LINE = re.compile(r"^\W*(ED|ES)\s*[:=]\s*(\d+)", re.MULTILINE)  # in Info.cfg: "ES: 12"
PHASE_ENDING = re.compile(r"(?:^|[^a-z])(ed|es)$")  # "scan_ed", but not "cropped"
MOST_LABELS_LISTED = 6  # in a message


def read_exams(root: Path, label: int | None, wall_label: int | None) -> tuple[str, list[Exam]]:
    """Recognise a folder's layout and read it. Returns the layout's name, and its exams."""
    if has_images_and_masks(root):
        exams = [_read_exam(pair, _phase_in_name(pair.image), label, wall_label) for pair in image_mask_pairs(root)]
        is_sunnybrook = all(CASE_NAME.fullmatch(exam.patient) for exam in exams)
        layout = "sunnybrook-png" if is_sunnybrook else "folder"
        return layout, exams

    info_files = sorted(root.rglob("Info.cfg"), key=lambda path: natural_order(path.parent.name))
    if info_files:
        exams = []
        for info_file in info_files:
            for phase, pair in _acdc_pairs(info_file).items():
                exams.append(_read_exam(pair, phase, label or ACDC_CAVITY, wall_label or ACDC_MYOCARDIUM))
        if wall_label is None and not any((exam.labels == MYOCARDIUM).any() for exam in exams):
            exams = [replace(exam, has_walls=False) for exam in exams]
        return "acdc", exams

    if contour_files(root):
        return "sunnybrook-dicom", read_sunnybrook(root)
    raise InputError(f"{root}: found no ACDC patient folders, Sunnybrook contour files, or images/ beside masks/")


class StoredMasks:
    """The mask files of a data set with their own values, which exams do not keep. They are read on demand."""

    def __init__(self, root: Path | None) -> None:
        self.root = root

    def of(self, exams: Sequence[Exam]) -> list[np.ndarray]:
        """Read the slices of these exams' masks. Phantoms and contour files have none."""
        wanted = {(exam.patient, exam.name) for exam in exams}
        paths = [pair.mask for pair in self._pairs if (pair.patient, pair.image.name) in wanted]
        return [plane for path in paths for plane in np.nan_to_num(read_volume(path, is_mask=True).voxels).round()]

    @cached_property
    def _pairs(self) -> list[ImageMaskPair]:
        if self.root is None:
            return []
        if has_images_and_masks(self.root):
            return list(image_mask_pairs(self.root))
        return [pair for info_file in self.root.rglob("Info.cfg") for pair in _acdc_pairs(info_file).values()]


def _phase_in_name(image: Path) -> str:
    match = PHASE_ENDING.search(scan_stem(image).lower())
    return match[1] if match else ""


def _acdc_pairs(info_file: Path) -> dict[str, ImageMaskPair]:
    """Find a patient's image and mask at "ed" and at "es"."""
    folder = info_file.parent
    frames = dict(ACDC_FRAME_LINE.findall(info_file.read_text(errors="replace").upper()))
    if "ED" not in frames or "ES" not in frames:
        raise InputError(f"{info_file}: does not name the ED and ES frames")
    volumes = {scan_stem(path).lower(): path for path in folder.iterdir() if is_nifti(path)}
    pairs = {}
    for phase in ("ED", "ES"):
        ending = f"_frame{int(frames[phase]):02}"
        image = _find_by_ending(volumes, ending)
        mask = _find_by_ending(volumes, f"{ending}_gt")
        if not image or not mask:
            raise InputError(f"{folder}: needs *{ending}.nii.gz and *{ending}_gt.nii.gz")
        pairs[phase.lower()] = ImageMaskPair(folder.name, image, mask)
    return pairs


def _find_by_ending(paths_by_stem: dict[str, Path], ending: str) -> Path | None:
    return next((path for stem, path in paths_by_stem.items() if stem.endswith(ending)), None)


def _read_exam(pair: ImageMaskPair, phase: str, label: int | None, wall_label: int | None) -> Exam:
    image = read_volume(pair.image, is_mask=False)
    mask = read_volume(pair.mask, is_mask=True)
    with prefix_errors(pair.mask):
        mask = mask._replace(voxels=_standard_labels(np.nan_to_num(mask.voxels), label, wall_label))
        labels = labels_on_image(mask, image)
    stack = Stack.from_voxels(image.voxels, image.spacing)
    has_walls = wall_label is not None
    return Exam(pair.patient, phase, stack, labels, image.slice_spacing, has_walls, name=pair.image.name)


def _standard_labels(mask: np.ndarray, label: int | None, wall_label: int | None) -> np.ndarray:
    """Translate a data set's own values to `CAVITY` and `MYOCARDIUM`."""
    labels = np.zeros(mask.shape, np.uint8)
    if wall_label is not None:
        labels[mask.round() == wall_label] = MYOCARDIUM
    if label is None:
        _check_single_label(mask)
        labels[mask != 0] = CAVITY
    else:
        labels[mask.round() == label] = CAVITY
    return labels


def _check_single_label(mask: np.ndarray) -> None:
    present = np.unique(mask[mask != 0])
    if len(present) > 1:
        listed = ", ".join(f"{value:g}" for value in present[:MOST_LABELS_LISTED])
        raise InputError(f"holds several labels ({listed}); name the cavity's with label=N")
