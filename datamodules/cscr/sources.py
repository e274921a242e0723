"""Readers for labelled B-scans: a table of key points, fluid masks, or decoys."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgewalk.datamodules.cscr.label_tables import MEASUREMENTS, Row, all_rows, labelled_rows
from edgewalk.datamodules.cscr.masks import read_fluid, tips_of_mask
from edgewalk.datamodules.pairs import has_images_and_masks, image_mask_pairs, scans_by_name
from edgewalk.datamodules.splits import SPLIT_TABLE
from edgewalk.errors import InputError, prefix_errors
from edgewalk.imaging.oct.readers import read_oct
from edgewalk.imaging.oct.tip_tables import read_tips, whole_number
from edgewalk.imaging.pictures import read_pixels

TABLE_NAMES = ("labels.csv", MEASUREMENTS)
REPLACED = "replaced"  # where an output folder of `measure` keeps results that were redone
FEWEST_PATIENTS = 3  # one each to train, validate and test on

KEY_POINTS, MASKS, DECOYS = "key-points", "masks", "decoys"  # the layouts
OUTLINES = "outlines"  # a folder of masks beside a table of key points
# Pictures without labels count as having no lesion only if their folder's name says so.
DECOY_FOLDER = re.compile(r"(?<![a-z])(decoys?|holes?)(?![a-z])")


@dataclass(frozen=True)
class LabelledPicture:
    path: Path
    patient: str
    fold: int | None
    picture: np.ndarray
    pockets: np.ndarray  # (pocket, side, xy) in the picture's pixels, the widest first; NaN off the image
    fluid: np.ndarray | None = None  # a mask, 0 or 255
    key_points: np.ndarray | None = None  # (side, xy) of the widest lesion, where `pockets` come from its outline
    is_decoy: bool = False


def read_labelled_pictures(root: Path, label: int | None) -> tuple[str, Iterator[LabelledPicture]]:
    """Recognise a folder's layout and read it. Returns the layout's name, and its pictures."""
    if table := label_table(root):
        return KEY_POINTS, _read_key_points(table, label)
    if has_images_and_masks(root):
        return MASKS, _read_masks(root, label)
    if holds_decoys(root):
        return DECOYS, _read_decoys(root)
    raise InputError(
        f"{root}: found neither a labels.csv of key points nor images/ beside masks/; "
        "for scans that only look like a lesion, put `decoys` or `holes` in the folder's name"
    )


def holds_decoys(root: Path) -> bool:
    name = os.path.basename(os.path.abspath(root)).lower()
    return bool(DECOY_FOLDER.search(name)) and not label_table(root) and not has_images_and_masks(root)


def label_table(root: Path) -> Path | None:
    """Find the table of key points, if the data set has that layout."""
    tables = {path.name.lower(): path for path in root.iterdir() if path.suffix.lower() == ".csv"}
    tables.pop(SPLIT_TABLE, None)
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


def listed_patients(root: Path) -> set[str]:
    """List all that may stand for a patient in a table of key points, in the rows that hold no label too."""
    table = label_table(root)
    rows = all_rows(table).values() if table else ()
    return {row.get(column, "").lower() for row in rows for column in ("patient", "examination", "file")}


class _ScanAddress(NamedTuple):
    path: Path
    part: int
    page: int


def _read_key_points(table: Path, label: int | None) -> Iterator[LabelledPicture]:
    rows = labelled_rows(table)
    # In `measurements.csv` an examination stands for a patient, if there are enough to split by.
    examinations = {row.get("examination") for row in rows.values()}
    patient_stand_in = "examination" if len(examinations) >= FEWEST_PATIENTS else "file"
    read_pages = lru_cache(maxsize=1)(read_pages_of)  # a volume's rows follow each other
    outlines = _outlines_by_line(table)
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
            labelled = LabelledPicture(address.path, patient, fold, picture, pockets)
            if line in outlines:
                labelled = _with_outline(labelled, outlines[line], label)
        yield labelled


def _outlines_by_line(table: Path) -> dict[int, Path]:
    """Match the masks in `outlines/` with the table's rows, by their way from the table or by their name alone."""
    if table.name.lower() == MEASUREMENTS:
        return {}
    masks = scans_by_name(table.parent / OUTLINES)
    ways = {line: Path(row["file"].replace("\\", "/").lower()) for line, row in all_rows(table).items() if row["file"]}
    names = {line: {str(way.with_suffix("")), way.stem} for line, way in ways.items() if way.name}
    rows_named = Counter(name for own in names.values() for name in own)
    for name, mask in masks.items():
        if not rows_named[name]:
            raise InputError(f"{mask}: no scan in {table.name} has this name")
        if rows_named[name] > 1:
            raise InputError(f"{mask}: several rows of {table.name} have this name; put it in a folder like its scan's")
    return {line: masks[name] for line, own in names.items() for name in sorted(own & masks.keys())}


def _with_outline(labelled: LabelledPicture, mask: Path, label: int | None) -> LabelledPicture:
    return with_fluid(labelled, read_fluid(mask, labelled.picture, label), mask)


def with_fluid(labelled: LabelledPicture, fluid: np.ndarray, mask: object) -> LabelledPicture:
    """Add a mask of the fluid to a picture that has key points. `mask` names it in messages."""
    pockets = tips_of_mask(fluid)
    if not len(labelled.pockets):
        if len(pockets):
            raise InputError(f"it has no tips, but {mask} outlines fluid")
        return labelled
    if not len(pockets):
        raise InputError(f"it has a lesion, but {mask} outlines no fluid")
    return replace(labelled, pockets=pockets, fluid=fluid, key_points=labelled.pockets[0])


def read_pages_of(path: Path, part: int) -> list[np.ndarray]:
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
        fluid = read_fluid(pair.mask, picture, label)
        has_fluid |= bool(fluid.any())
        yield LabelledPicture(pair.image, pair.patient, None, picture, tips_of_mask(fluid), fluid)
    if label is not None and not has_fluid:
        raise InputError(f"label={label} occurs in no mask of {root / 'masks'}; name the value that marks the fluid")


def _read_decoys(root: Path) -> Iterator[LabelledPicture]:
    """A patient is a folder of pictures, or a picture that is in none."""
    for name, path in scans_by_name(root).items():
        with prefix_errors(path):
            picture = read_pixels(path)
        patient = Path(name).parts[0] if path.parent != root else path.name.lower()
        yield LabelledPicture(path, patient, fold=None, picture=picture, pockets=np.zeros((0, 2, 2)), is_decoy=True)
