"""Sunnybrook DICOM images with their contour files, in the challenge's layout or the renamed one."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.errors import InputError, prefix_errors
from edgewalk.imaging.contours import rasterise
from edgewalk.imaging.dicom.frames import read_frames, read_images, reading
from edgewalk.imaging.mri.stacks import Stack
from edgewalk.tables import read_table

CASE_NAME = re.compile(r"(?P<group>SC-[A-Z]+(?:-N?I)?)-0*(?P<number>\d+)", re.IGNORECASE)  # "SC-HF-I-01"
IMAGE_NUMBER = re.compile(r"(\d+)\.dcm$", re.IGNORECASE)
CONTOUR_NUMBER = re.compile(r"(\d+)-icontour-manual\.txt$")  # "IM-0001-0048-icontour-manual.txt"
PHASES = 20  # a case's images are numbered through the phases of one slice, then those of the next


class _SliceFiles(NamedTuple):
    image: Path
    contour: Path


class _ContouredSlice(NamedTuple):
    pixels: np.ndarray
    cavity: np.ndarray  # a mask
    position: np.ndarray  # of the first pixel, in mm; NaN if it is not stated
    spacing: tuple[float, float] | None  # mm along x and y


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
        digits = CONTOUR_NUMBER.search(contour.name)
        if digits is None:
            raise InputError(f"{contour}: its name lacks its image's number, as in IM-0001-0048-icontour-manual.txt")
        number = int(digits[1])
        if case is None or (case, number) not in images:
            raise InputError(f"{contour}: found no DICOM image for this contour")
        of_phase = cases[case][number % PHASES]
        for earlier in of_phase:
            if earlier.image == images[case, number]:
                raise InputError(f"{contour}: {earlier.contour} outlines the same image; keep one of them")
        of_phase.append(_SliceFiles(images[case, number], contour))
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
    for (image, _), one in zip(files, slices, strict=True):
        if one.pixels.shape != slices[0].pixels.shape:
            raise InputError(f"{image}: its size differs from that of {files[0].image.name}; is it of another series?")
    stack = Stack.from_voxels(np.stack([one.pixels for one in slices]), slices[-1].spacing)
    labels = np.stack([one.cavity for one in slices]).astype(np.uint8)
    gaps = np.linalg.norm(np.diff([one.position for one in slices], axis=0), axis=1)
    slice_spacing = float(np.median(gaps)) if len(gaps) and np.isfinite(gaps).all() else None
    return Exam(case, phase="", stack=stack, labels=labels, slice_spacing=slice_spacing, name=files[0].image.name)


def _read_slice(image: Path, contour: Path) -> _ContouredSlice:
    with prefix_errors(image.parent), reading(image):
        frames = read_frames([image])
        if len(frames) != 1:
            raise InputError(f"{image.name} is not a DICOM file of one image")
        ((frame, pixels),) = read_images(frames)
        stated = frame.get("ImagePositionPatient", "PlanePositionSequence")
        position = np.array(stated, float).reshape(3) if stated else np.full(3, np.nan)
        spacing = frame.spacing
    with prefix_errors(contour):
        cavity = rasterise(_read_contour(contour, pixels.shape), pixels.shape)
        if not cavity.any():
            raise InputError("its points enclose no pixel; draw it again, or delete the file")
    return _ContouredSlice(pixels, cavity, position, spacing)


def _read_contour(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """Read lines of `x y`, which count from 1, as points that count from 0."""
    height, width = shape
    points = []
    for number, line in enumerate(path.read_text("utf-8-sig", errors="replace").splitlines(), start=1):
        cells = line.partition("#")[0].split()
        if not cells:
            continue
        try:
            x, y = map(float, cells)
        except ValueError:
            raise InputError(f"line {number} is not two numbers, x and y; mend it, or delete the file") from None
        if not (0 <= x <= width + 1 and 0 <= y <= height + 1):
            raise InputError(f"line {number} is not a point in its image, which is {width} x {height} pixels")
        points.append((x - 1, y - 1))
    return np.reshape(points, (-1, 2))
