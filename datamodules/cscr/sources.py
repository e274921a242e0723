"""Readers for labelled B-scans: a table of key points, or fluid masks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgewalk.datamodules.pairs import has_images_and_masks, image_mask_pairs
from edgewalk.errors import InputError, prefix_errors
from edgewalk.imaging.oct.readers import read_oct
from edgewalk.imaging.oct.tip_tables import TIP_COLUMNS, read_tips, whole_number
from edgewalk.imaging.pictures import read_pixels
from edgewalk.tables import read_table

Row = dict[str, str]

TABLE_NAMES = ("labels.csv", "measurements.csv")
STATUSES_LEFT_OUT = ("unsure", "error")
FEWEST_PATIENTS = 3  # one each to train, validate and test on

# These three are judgements.
SOFT_MASK_LEVELS = 10  # a mask with this many values is taken for a blurred or compressed one, not for several labels
SMALLEST_POCKET_AREA = 8  # pixels; anything smaller is a stray mark
SIDE_MARGIN = 2  # columns; fluid that comes this near the picture's side runs off it


@dataclass(frozen=True)
class LabelledPicture:
    path: Path
    patient: str
    fold: int | None
    picture: np.ndarray
    pockets: np.ndarray  # (pocket, side, xy) in the picture's pixels, the widest first; NaN off the image
    fluid: np.ndarray | None = None  # a mask, 0 or 255


def read_labelled_pictures(root: Path, label: int | None) -> tuple[str, Iterator[LabelledPicture]]:
    """Recognise a folder's layout and read it. Returns the layout's name, and its pictures."""
    tables = {path.name.lower(): path for path in root.iterdir() if path.suffix.lower() == ".csv"}
    for name in TABLE_NAMES:
        if name in tables:
            return "key-points", _read_key_points(tables[name])
    if has_images_and_masks(root):
        return "masks", _read_masks(root, label)
    if len(tables) == 1:
        (only_table,) = tables.values()
        return "key-points", _read_key_points(only_table)
    raise InputError(f"{root}: found neither a labels.csv of key points nor images/ beside masks/")


class _ScanAddress(NamedTuple):
    path: Path
    part: int
    page: int


def _read_key_points(table: Path) -> Iterator[LabelledPicture]:
    rows = read_table(table, ["file", *TIP_COLUMNS])
    # In `measurements.csv` an examination stands for a patient, if there are enough to split by.
    examinations = {row.get("examination") for row in rows.values()}
    patient_stand_in = "examination" if len(examinations) >= FEWEST_PATIENTS else "file"
    read_pages = lru_cache(maxsize=1)(_read_pages)  # a volume's rows follow each other
    seen = set()
    for line, row in rows.items():
        if row.get("status", "").lower() in STATUSES_LEFT_OUT:
            continue
        with prefix_errors(f"{table}, row {line}"):
            address, picture = _read_scan(row, table.parent, read_pages)
            if address in seen:
                raise InputError(f"{row['file']} is in an earlier row too")
            seen.add(address)
            pockets = _pockets_in(row, picture)
            fold = _fold_in(row)
            patient = _patient_in(row, patient_stand_in)
        yield LabelledPicture(address.path, patient, fold, picture, pockets)


def _read_pages(path: Path, part: int) -> list[np.ndarray]:
    return [image.pixels for image in read_oct(path, part)]


def _read_scan(
    row: Row, folder: Path, read_pages: Callable[[Path, int], list[np.ndarray]]
) -> tuple[_ScanAddress, np.ndarray]:
    """Read the scan that a row names: from its `source` if that is still there, or else from beside the table."""
    path = Path(row.get("source", ""))
    if not path.is_file():
        path = folder / row["file"].replace("\\", "/")
    page = whole_number(row, "page")
    address = _ScanAddress(path, part=whole_number(row, "part") or 0, page=page or 0)
    with prefix_errors(row["file"]):
        pages = read_pages(path, address.part)
        is_ambiguous = page is None and len(pages) > 1
        if is_ambiguous or address.page >= len(pages):
            raise InputError(f"holds {len(pages)} scans; a page column must say which, counted from 0")
    return address, pages[address.page]


def _pockets_in(row: Row, picture: np.ndarray) -> np.ndarray:
    height, width = picture.shape
    tips = read_tips(row, (width, height))
    return np.zeros((0, 2, 2)) if tips is None else tips[None]


def _fold_in(row: Row) -> int | None:
    fold = whole_number(row, "fold")
    if "fold" in row and not fold:
        raise InputError("the fold must be a whole number from 1")
    return fold


def _patient_in(row: Row, stand_in_column: str) -> str:
    if "patient" not in row:
        return row[stand_in_column].lower()
    if not row["patient"]:
        raise InputError("the patient is empty")
    return row["patient"].lower()


def _read_masks(root: Path, label: int | None) -> Iterator[LabelledPicture]:
    for pair in image_mask_pairs(root):
        with prefix_errors(pair.image):
            picture = read_pixels(pair.image)
        with prefix_errors(pair.mask):
            mask = read_pixels(pair.mask, palette_as_labels=True)
            if mask.shape != picture.shape:
                raise InputError(f"its size {mask.shape[::-1]} differs from its picture's {picture.shape[::-1]}")
            fluid = _fluid_in(mask, label)
        yield LabelledPicture(
            pair.image,
            pair.patient,
            fold=None,
            picture=picture,
            pockets=tips_of_mask(fluid),
            fluid=fluid.astype(np.uint8) * 255,
        )


def _fluid_in(mask: np.ndarray, label: int | None) -> np.ndarray:
    if label is not None:
        return mask == label
    if 2 < len(np.unique(mask)) < SOFT_MASK_LEVELS:
        raise InputError("holds several labels; name the fluid's with label=N")
    return mask > mask.max() / 2


def tips_of_mask(fluid: np.ndarray) -> np.ndarray:
    """Find the two tips of each connected region, the widest first: (pocket, side, xy)."""
    count, regions, stats, _ = cv2.connectedComponentsWithStats(fluid.astype(np.uint8))
    widths = stats[:, cv2.CC_STAT_WIDTH]
    pockets = []
    for region in sorted(range(1, count), key=lambda region: -widths[region]):  # region 0 is the background
        if stats[region, cv2.CC_STAT_AREA] < SMALLEST_POCKET_AREA:
            continue
        first_column = stats[region, cv2.CC_STAT_LEFT]
        last_column = first_column + widths[region] - 1
        pockets.append([_tip_in_column(regions, region, first_column), _tip_in_column(regions, region, last_column)])
    return np.array(pockets, float).reshape(-1, 2, 2)


def _tip_in_column(regions: np.ndarray, region: int, x: int) -> tuple[float, float]:
    """Take a region's lowest pixel in a column, or NaN if that column is at the picture's side."""
    _, width = regions.shape
    if not SIDE_MARGIN <= x < width - SIDE_MARGIN:
        return np.nan, np.nan
    return x, np.flatnonzero(regions[:, x] == region).max()
