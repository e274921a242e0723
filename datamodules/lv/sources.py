"""Readers for the layouts in which labelled cardiac scans come."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.lv.label_values import LabelValues, recognise_values
from edgewalk.datamodules.lv.sunnybrook import CASE_NAME, contour_files, read_sunnybrook
from edgewalk.datamodules.lv.volumes import labels_on_image, read_volume
from edgewalk.datamodules.pairs import ImageMaskPair, has_images_and_masks, image_mask_pairs, is_nifti, scan_stem
from edgewalk.datamodules.sets import ACDC
from edgewalk.errors import InputError, prefix_errors
from edgewalk.files import natural_order
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, RIGHT_VENTRICLE, Stack

ACDC_VALUES = LabelValues(cavity=3, wall=2, right_ventricle=1)
ACDC_FRAME_LINE = re.compile(r"^\W*(ED|ES)\s*[:=]\s*(\d+)", re.MULTILINE)  # in Info.cfg: "ES: 12"
PHASE_ENDING = re.compile(r"(?:^|[^a-z])(ed|es)$")  # "scan_ed", but not "cropped"
MOST_LABELS_LISTED = 6  # in a message


class Reading(NamedTuple):
    layout: str
    exams: list[Exam]
    recognised: LabelValues = LabelValues()  # the values that nobody named, and that their shapes gave


def read_exams(root: Path, named: LabelValues, right_ventricle: bool = False) -> Reading:
    """Recognise a folder's layout and read it. The right ventricle's label is read only if it is asked for."""
    if has_images_and_masks(root):
        pairs = [(_phase_in_name(pair.image), pair) for pair in image_mask_pairs(root)]
        is_sunnybrook = all(CASE_NAME.fullmatch(pair.patient) for _, pair in pairs)
        return _read_pairs("sunnybrook-png" if is_sunnybrook else "folder", pairs, named, right_ventricle)

    info_files = sorted(root.rglob("Info.cfg"), key=lambda path: natural_order(path.parent.name))
    if info_files:
        pairs = [phase_and_pair for info_file in info_files for phase_and_pair in _acdc_pairs(info_file).items()]
        values = named._replace(cavity=named.cavity or ACDC_VALUES.cavity, wall=named.wall or ACDC_VALUES.wall)
        reading = _read_pairs(ACDC, pairs, ACDC_VALUES if ACDC_VALUES.agrees_with(named) else values, right_ventricle)
        if named.wall is None and not any((exam.labels == MYOCARDIUM).any() for exam in reading.exams):
            return reading._replace(exams=[replace(exam, has_walls=False) for exam in reading.exams])
        return reading

    if contour_files(root):
        return Reading("sunnybrook-dicom", read_sunnybrook(root))
    raise InputError(f"{root}: found no ACDC patient folders, Sunnybrook contour files, or images/ beside masks/")


def _read_pairs(
    layout: str, pairs: Sequence[tuple[str, ImageMaskPair]], named: LabelValues, right_ventricle: bool
) -> Reading:
    """Read images and masks, each pair with its phase."""
    values = _with_recognised(named, [pair for _, pair in pairs], right_ventricle)
    if not right_ventricle:
        values = values._replace(right_ventricle=None)
    exams = [_read_exam(pair, phase, values) for phase, pair in pairs]
    # A patient without the right ventricle's label neither teaches it nor is scored on it.
    labelled = {exam.patient for exam in exams if (exam.labels == RIGHT_VENTRICLE).any()}
    for exam in exams:
        exam.has_right_ventricle = exam.patient in labelled
    recognised = (None if given else value for value, given in zip(values, named, strict=True))
    return Reading(layout, exams, LabelValues(*recognised))


def _with_recognised(named: LabelValues, pairs: Sequence[ImageMaskPair], right_ventricle: bool) -> LabelValues:
    """Fill in the values that the masks' shapes give. Naming the cavity without the wall still leaves the wall out."""
    if named.cavity and (named.right_ventricle or not right_ventricle):
        return named
    found = recognise_values(_mask_slices(pairs))
    if not found or not found.agrees_with(named):
        return named
    return found._replace(wall=named.wall) if named.cavity else found


class StoredMasks:
    """The mask files of a data set with their own values, which exams do not keep. They are read on demand."""

    def __init__(self, root: Path | None) -> None:
        self.root = root

    def of(self, exams: Sequence[Exam]) -> list[np.ndarray]:
        """Read the slices of these exams' masks. Phantoms and contour files have none."""
        wanted = {(exam.patient, exam.name) for exam in exams}
        return list(_mask_slices(pair for pair in self._pairs if (pair.patient, pair.image.name) in wanted))

    @cached_property
    def _pairs(self) -> list[ImageMaskPair]:
        if self.root is None:
            return []
        if has_images_and_masks(self.root):
            return list(image_mask_pairs(self.root))
        return [pair for info_file in self.root.rglob("Info.cfg") for pair in _acdc_pairs(info_file).values()]


def _mask_slices(pairs: Iterable[ImageMaskPair]) -> Iterator[np.ndarray]:
    for pair in pairs:
        yield from np.nan_to_num(read_volume(pair.mask, is_mask=True).voxels).round()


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


def _read_exam(pair: ImageMaskPair, phase: str, values: LabelValues) -> Exam:
    image = read_volume(pair.image, is_mask=False)
    mask = read_volume(pair.mask, is_mask=True)
    with prefix_errors(pair.mask):
        mask = mask._replace(voxels=_standard_labels(np.nan_to_num(mask.voxels), values))
        labels = labels_on_image(mask, image)
    stack = Stack.from_voxels(image.voxels, image.spacing)
    has_walls = values.wall is not None
    return Exam(pair.patient, phase, stack, labels, image.slice_spacing, has_walls, name=pair.image.name)


def _standard_labels(mask: np.ndarray, values: LabelValues) -> np.ndarray:
    """Translate a data set's own values to `CAVITY`, `MYOCARDIUM` and `RIGHT_VENTRICLE`."""
    labels = np.zeros(mask.shape, np.uint8)
    rounded = mask.round()
    for label, value in ((RIGHT_VENTRICLE, values.right_ventricle), (MYOCARDIUM, values.wall), (CAVITY, values.cavity)):
        if value is not None:
            labels[rounded == value] = label
    if values.cavity is None:
        _check_single_label(mask)
        labels[mask != 0] = CAVITY
    return labels


def _check_single_label(mask: np.ndarray) -> None:
    present = np.unique(mask[mask != 0])
    if len(present) > 1:
        listed = ", ".join(f"{value:g}" for value in present[:MOST_LABELS_LISTED])
        raise InputError(f"holds several labels ({listed}); name the cavity's with label=N")
