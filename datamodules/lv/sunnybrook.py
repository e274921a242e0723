"""Sunnybrook DICOM images with their contour files, in the challenge's layout or the renamed one."""

import re
import warnings
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pydicom

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.errors import InputError, first_line
from edgewalk.imaging.contours import rasterise
from edgewalk.imaging.mri.stacks import Stack
from edgewalk.tables import read_table

CASE_NAME = re.compile(r"(?P<group>SC-[A-Z]+(?:-N?I)?)-0*(?P<number>\d+)", re.IGNORECASE)  # "SC-HF-I-01"
IMAGE_NUMBER = re.compile(r"(\d+)\.dcm$", re.IGNORECASE)
PHASES = 20  # a case's images are numbered through the phases of one slice, then those of the next


class _SliceFiles(NamedTuple):
    image: Path
    contour: Path


class _ContouredSlice(NamedTuple):
    pixels: np.ndarray
    cavity: np.ndarray  # a mask
    position: np.ndarray  # of the first pixel, in mm
    spacing: tuple[float, float]  # mm along x and y


def contour_files(root: Path) -> list[Path]:
    return sorted(path for path in root.rglob("*-icontour-manual.txt") if not path.name.startswith("."))


def read_sunnybrook(root: Path) -> list[Exam]:
    """Make an exam of the contoured slices of each case and phase."""
    exams = []
    for case, files_by_phase in sorted(_match_files(root).items()):
        of_case = [_read_exam(case, files) for files in files_by_phase.values()]
        of_case.sort(key=lambda exam: exam.labels.sum())
        if len(of_case) == 2:  # otherwise slices were drawn at different phases, and no volume can be trusted
            smaller, larger = of_case
            smaller.phase = "es"
            larger.phase = "ed"
        exams += of_case
    return exams


def _match_files(root: Path) -> dict[str, dict[int, list[_SliceFiles]]]:
    """Find each contour's image, and group them by case and then by phase."""
    images = _find_images(root)
    cases: dict[str, dict[int, list[_SliceFiles]]] = defaultdict(lambda: defaultdict(list))
    for contour in contour_files(root):
        case = _case_of(contour)
        *_, digits, _kind, _method = contour.name.split("-")  # "IM-0001-0048-icontour-manual.txt"
        number = int(digits)
        if case is None or (case, number) not in images:
            raise InputError(f"{contour}: found no DICOM image for this contour")
        cases[case][number % PHASES].append(_SliceFiles(images[case, number], contour))
    return cases


def _find_images(root: Path) -> dict[tuple[str | None, int], Path]:
    """Index the DICOM files by case and image number."""
    case_of_folder = _renamed_cases(root / "link.csv")
    images = {}
    for path in sorted(root.rglob("*")):
        number = IMAGE_NUMBER.search(path.name)
        if number and not path.name.startswith("."):
            case = case_of_folder.get(path.parent.name) or _case_of(path)
            images[case, int(number[1])] = path
    return images


def _renamed_cases(table: Path) -> dict[str, str | None]:
    """Read which case each folder of the renamed layout holds. The challenge's layout has no such table."""
    if not table.exists():
        return {}
    rows = read_table(table, ["patient_id", "original_id"]).values()
    return {row["patient_id"]: _case_of(Path(row["original_id"])) for row in rows}


def _case_of(path: Path) -> str | None:
    """Name the case that a path belongs to. Its number is zero-padded in some folders only."""
    for part in reversed(path.parts):
        match = CASE_NAME.fullmatch(part)
        if match:
            return f"{match['group'].upper()}-{int(match['number']):02}"
    return None


def _read_exam(case: str, files: list[_SliceFiles]) -> Exam:
    slices = [_read_slice(image, contour) for image, contour in files]
    stack = Stack.from_voxels(np.stack([one.pixels for one in slices]), slices[-1].spacing)
    labels = np.stack([one.cavity for one in slices]).astype(np.uint8)
    gaps = np.linalg.norm(np.diff([one.position for one in slices], axis=0), axis=1)
    slice_spacing = float(np.median(gaps)) if len(gaps) else None
    return Exam(case, phase="", stack=stack, labels=labels, slice_spacing=slice_spacing)


def _read_slice(image: Path, contour: Path) -> _ContouredSlice:
    try:
        with warnings.catch_warnings(action="ignore"):  # the set's UIDs break the standard
            dataset = pydicom.dcmread(image)
            pixels = dataset.pixel_array.astype(np.float32)
        position = np.array(dataset.ImagePositionPatient, float)
        between_rows, between_columns = dataset.PixelSpacing
        spacing = (float(between_columns), float(between_rows))
        points = np.loadtxt(contour, ndmin=2) - 1  # counted from 1
        return _ContouredSlice(pixels, rasterise(points, pixels.shape), position, spacing)
    except Exception as error:
        raise InputError(f"{image} with {contour.name}: cannot be read ({first_line(error)})") from error
