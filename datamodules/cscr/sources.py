"""Readers for labelled B-scans: a table of key points, or fluid masks."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgewalk.datamodules.cscr.label_tables import MEASUREMENTS, Row, labelled_rows
from edgewalk.datamodules.mask_fit import wrong_turn
from edgewalk.datamodules.pairs import has_images_and_masks, image_mask_pairs
from edgewalk.errors import InputError, prefix_errors
from edgewalk.imaging.oct.readers import read_oct
from edgewalk.imaging.oct.tip_tables import read_tips, whole_number
from edgewalk.imaging.pictures import read_pixels

TABLE_NAMES = ("labels.csv", MEASUREMENTS)
REPLACED = "replaced"  # where an output folder of `measure` keeps results that were redone
FEWEST_PATIENTS = 3  # one each to train, validate and test on

# By how much a turned mask must fit better; in OCTDL's training and validation scans, every turn fits worse.
GAIN_IN_ONE_BSCAN = 0.5

# These four are judgements.
LARGEST_FLUID_SHARE = 0.5  # of a picture; a mask that marks more is inverted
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
    if table := label_table(root):
        return "key-points", _read_key_points(table)
    if has_images_and_masks(root):
        return "masks", _read_masks(root, label)
    raise InputError(f"{root}: found neither a labels.csv of key points nor images/ beside masks/")


def label_table(root: Path) -> Path | None:
    """Find the table of key points, if the data set has that layout."""
    tables = {path.name.lower(): path for path in root.iterdir() if path.suffix.lower() == ".csv"}
    for name in TABLE_NAMES:
        if name in tables:
            return tables[name]
    if len(tables) == 1 and not has_images_and_masks(root):
        (only_table,) = tables.values()
        return only_table
    return None


def outside_scans(root: Path) -> list[Path]:
    """List the scans that a table of key points names outside its own folder."""
    table = label_table(root)
    paths = {_scan_path(row, root).resolve() for row in labelled_rows(table).values()} if table else set()
    return sorted(path for path in paths if not path.is_relative_to(root.resolve()))


class _ScanAddress(NamedTuple):
    path: Path
    part: int
    page: int


def _read_key_points(table: Path) -> Iterator[LabelledPicture]:
    rows = labelled_rows(table)
    # In `measurements.csv` an examination stands for a patient, if there are enough to split by.
    examinations = {row.get("examination") for row in rows.values()}
    patient_stand_in = "examination" if len(examinations) >= FEWEST_PATIENTS else "file"
    read_pages = lru_cache(maxsize=1)(_read_pages)  # a volume's rows follow each other
    seen = set()
    for line, row in rows.items():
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


def _scan_path(row: Row, folder: Path) -> Path:
    """Find the scan that a row names: at its `source` if that is still there, or else beside the table."""
    source = row.get("source", "")
    return Path(source) if os.path.isfile(source) else folder / row["file"].replace("\\", "/")


def _read_scan(
    row: Row, folder: Path, read_pages: Callable[[Path, int], list[np.ndarray]]
) -> tuple[_ScanAddress, np.ndarray]:
    path = _scan_path(row, folder)
    if row.get("examination") and row.get("source") and not path.is_file():
        raise InputError(f"{row['source']} is gone; put it back, or run `edgewalk measure` on it where it is now")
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
    has_fluid = False
    for pair in image_mask_pairs(root):
        with prefix_errors(pair.image):
            picture = read_pixels(pair.image)
        with prefix_errors(pair.mask):
            mask = read_pixels(pair.mask, palette_as_labels=True)
            if mask.shape != picture.shape:
                raise InputError(
                    f"its size {mask.shape[::-1]} differs from its picture's {picture.shape[::-1]}; "
                    "save it the same way up and at the same size"
                )
            fluid = _fluid_in(mask, label)
            _check_fluid(picture, fluid)
        has_fluid |= bool(fluid.any())
        yield LabelledPicture(
            pair.image,
            pair.patient,
            fold=None,
            picture=picture,
            pockets=tips_of_mask(fluid),
            fluid=fluid.astype(np.uint8) * 255,
        )
    if label is not None and not has_fluid:
        raise InputError(f"label={label} occurs in no mask of {root / 'masks'}; name the value that marks the fluid")


def _check_fluid(picture: np.ndarray, fluid: np.ndarray) -> None:
    if fluid.mean() > LARGEST_FLUID_SHARE:
        raise InputError("marks most of the picture as fluid; invert it, or name the fluid's value with label=N")
    if turn := wrong_turn([picture[None]], [fluid[None]], GAIN_IN_ONE_BSCAN):
        raise InputError(f"it seems {turn.cause} against its picture; save it the same way up")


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
