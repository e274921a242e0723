"""Sunnybrook DICOM images with their contour files, in the challenge's layout or the renamed one."""

import re
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pydicom

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.errors import InputError, first_line
from edgewalk.imaging.contours import rasterise
from edgewalk.imaging.mri.stacks import Stack
from edgewalk.tables import read_table

CASE = re.compile(r"(SC-[A-Z]+(?:-N?I)?)-0*(\d+)", re.IGNORECASE)
PHASES = 20


def contour_files(root: Path) -> list[Path]:
    return sorted(path for path in root.rglob("*-icontour-manual.txt") if not path.name.startswith("."))


def _case(path: Path) -> str | None:
    """The case that a path belongs to; its number is zero-padded in some folders only."""
    found = next(filter(None, map(CASE.fullmatch, reversed(path.parts))), None)
    return f"{found[1].upper()}-{int(found[2]):02}" if found else None


def read_sunnybrook(root: Path) -> list[Exam]:
    links = read_table(root / "link.csv", ["patient_id", "original_id"]) if (root / "link.csv").exists() else {}
    renamed = {row["patient_id"]: _case(Path(row["original_id"])) for row in links.values()}
    images = {
        (renamed.get(path.parent.name) or _case(path), int(number[1])): path
        for path in sorted(root.rglob("*"))
        if (number := re.search(r"(\d+)\.dcm$", path.name, re.IGNORECASE)) and not path.name.startswith(".")
    }
    cases: dict[str, dict[int, list[tuple[Path, Path]]]] = defaultdict(lambda: defaultdict(list))
    for contour in contour_files(root):
        case, index = _case(contour), int(contour.name.split("-")[-3])
        if case is None or (case, index) not in images:
            raise InputError(f"{contour}: found no DICOM image for this contour")
        cases[case][index % PHASES].append((images[case, index], contour))
    exams = []
    for case, phases in sorted(cases.items()):
        found = sorted((_exam(case, pairs) for pairs in phases.values()), key=lambda exam: exam.labels.sum())
        if len(found) == 2:  # otherwise slices were drawn at different phases, and no volume can be trusted
            found[0].phase, found[1].phase = "es", "ed"
        exams += found
    return exams


def _exam(case: str, pairs: list[tuple[Path, Path]]) -> Exam:
    """The contoured slices of one phase."""
    images, masks, positions = [], [], []
    for image, contour in pairs:
        try:
            with warnings.catch_warnings(action="ignore"):  # the set's UIDs break the standard
                dataset = pydicom.dcmread(image)
                images.append(dataset.pixel_array.astype(np.float32))
            positions.append(np.array(dataset.ImagePositionPatient, float))
            spacing = (float(dataset.PixelSpacing[1]), float(dataset.PixelSpacing[0]))
            masks.append(rasterise(np.loadtxt(contour, ndmin=2) - 1, images[-1].shape))  # counted from 1
        except Exception as error:
            raise InputError(f"{image} with {contour.name}: cannot be read ({first_line(error)})") from error
    gaps = np.linalg.norm(np.diff(positions, axis=0), axis=1)
    stack = Stack.from_voxels(np.stack(images), spacing)
    return Exam(case, "", stack, np.stack(masks).astype(np.uint8), float(np.median(gaps)) if len(gaps) else None)
