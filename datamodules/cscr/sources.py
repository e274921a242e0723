"""Readers for labelled B-scans: a table of key points, or fluid masks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from edgewalk.datamodules.lv.sources import image_mask_pairs
from edgewalk.errors import InputError, prefix_errors
from edgewalk.imaging.oct.readers import read_oct
from edgewalk.imaging.oct.tip_tables import TIP_COLUMNS, read_tips, whole_number
from edgewalk.imaging.pictures import read_pixels
from edgewalk.tables import read_table

TABLE_NAMES = ("labels.csv", "measurements.csv")
LEFT_OUT = ("unsure", "error")


@dataclass(frozen=True)
class LabelledPicture:
    path: Path
    patient: str
    fold: int | None
    picture: np.ndarray
    pockets: np.ndarray  # (pocket, side, xy) in the picture's pixels, the widest first; NaN off the image
    fluid: np.ndarray | None = None


def read_labelled_pictures(root: Path, label: int | None) -> tuple[str, Iterator[LabelledPicture]]:
    tables = {path.name.lower(): path for path in root.iterdir() if path.suffix.lower() == ".csv"}
    named = [tables[name] for name in TABLE_NAMES if name in tables]
    if not named and (root / "images").is_dir() and (root / "masks").is_dir():
        return "masks", _read_masks(root, label)
    if not named and len(tables) != 1:
        raise InputError(f"{root}: found neither a labels.csv of key points nor images/ beside masks/")
    return "key-points", _read_key_points((named or list(tables.values()))[0])


def _read_key_points(table: Path) -> Iterator[LabelledPicture]:
    rows, seen = read_table(table, ["file", *TIP_COLUMNS]), dict[tuple[Path, int, int], int]()
    # In `measurements.csv` an examination stands for a patient, if there are enough to split by.
    by_examination = len({row.get("examination") for row in rows.values()}) >= 3
    pages = lru_cache(maxsize=1)(lambda path, part: list(read_oct(path, part)))
    for line, row in rows.items():
        if row.get("status", "").lower() in LEFT_OUT:
            continue
        with prefix_errors(f"{table}, row {line}"):
            path = Path(row.get("source", ""))
            path = path if path.is_file() else table.parent / row["file"].replace("\\", "/")
            page, part, fold = (whole_number(row, column) for column in ("page", "part", "fold"))
            with prefix_errors(row["file"]):
                images = pages(path, part or 0)
                if (page is None and len(images) > 1) or (page or 0) >= len(images):
                    raise InputError(f"holds {len(images)} scans; a page column must say which, counted from 0")
            if seen.setdefault((path, part or 0, page or 0), line) != line:
                raise InputError(f"{row['file']} is in an earlier row too")
            picture = images[page or 0].pixels
            tips = read_tips(row, picture.shape[::-1])
            if "fold" in row and not fold:
                raise InputError("the fold must be a whole number from 1")
            if "patient" in row and not row["patient"]:
                raise InputError("the patient is empty")
        pockets = np.zeros((0, 2, 2)) if tips is None else tips[None]
        patient = row.get("patient") or (row["examination"] if by_examination else row["file"])
        yield LabelledPicture(path, patient.lower(), fold, picture, pockets)


def _read_masks(root: Path, label: int | None) -> Iterator[LabelledPicture]:
    for patient, image, mask in image_mask_pairs(root):
        with prefix_errors(image):
            picture = read_pixels(image)
        with prefix_errors(mask):
            values = read_pixels(mask, palette_as_labels=True)
            if values.shape != picture.shape:
                raise InputError(f"its size {values.shape[::-1]} differs from its picture's {picture.shape[::-1]}")
            if label is None and 2 < len(np.unique(values)) < 10:
                raise InputError("holds several labels; name the fluid's with label=N")
        fluid = values > values.max() / 2 if label is None else values == label
        yield LabelledPicture(image, patient, None, picture, tips_of_mask(fluid), fluid.astype(np.uint8) * 255)


def tips_of_mask(fluid: np.ndarray) -> np.ndarray:
    """Each pocket's lowest pixel in its first and last column, unless that column is at the picture's side."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(fluid.astype(np.uint8))
    pockets = []
    for label in sorted(range(1, count), key=lambda label: -stats[label, cv2.CC_STAT_WIDTH]):
        left, _, width, _, area = stats[label]
        ends = [(x, np.nonzero(labels[:, x] == label)[0][-1]) for x in (left, left + width - 1)]
        if area >= 8:
            pockets.append([(x, y) if 1 < x < fluid.shape[1] - 2 else (np.nan, np.nan) for x, y in ends])
    return np.array(pockets, float).reshape(-1, 2, 2)
