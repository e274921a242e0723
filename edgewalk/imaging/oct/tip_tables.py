"""Key points in a table's row. Training labels and `measurements.csv` share this form."""

import re
from collections.abc import Mapping

import numpy as np

from edgewalk.errors import InputError

TIP_COLUMNS = ("left_x", "left_y", "right_x", "right_y")
EMPTY_CELLS = ("", "na", "n/a", "nan", "null", "none", "-", "#n/a")
AMBIGUOUS_COMMA = re.compile(r"[1-9],\d{3}")  # spreadsheets use a comma for decimals or for thousands, by language


def read_tips(row: Mapping[str, str], size: tuple[int, ...]) -> np.ndarray | None:
    """Read a row's tips as (side, xy), with NaN for a side that runs off the picture. Returns None for no lesion."""
    tips = np.array([_number(column, row[column]) for column in TIP_COLUMNS]).reshape(2, 2)
    status = row.get("status", "").lower()
    if status not in ("", "lesion", "partial", "none"):
        raise InputError(f"the status {row['status']!r} is not lesion, partial, none or unsure")

    has_x, has_y = ~np.isnan(tips.T)
    if (has_x != has_y).any():
        raise InputError("a tip needs both x and y")
    if not has_x.any():
        return tips if status in ("lesion", "partial") else None
    if status == "none":
        raise InputError("the status is none but a tip is given; clear the tips, or set the status to lesion")
    _check_places(tips, size)
    return tips


def _check_places(tips: np.ndarray, size: tuple[int, ...]) -> None:
    """Refuse tips that cannot be right. A missing one passes, as every comparison with NaN is false."""
    width, height = size
    x, y = tips.T
    outside = (x < -0.5) | (x > width - 0.5) | (y < -0.5) | (y > height - 0.5)
    if outside.any():
        raise InputError(f"a tip lies outside the picture, which is {width} x {height} pixels")
    left_x, right_x = x
    if left_x >= right_x:
        raise InputError("the left tip is not left of the right tip")


def whole_number(row: Mapping[str, str], column: str) -> int | None:
    """Read a count or an index. Returns None where the cell is empty or the column absent."""
    number = _number(column, row.get(column, ""))
    if np.isnan(number):
        return None
    if number < 0 or not number.is_integer():
        raise InputError(f"{column} is {row[column]!r}, not a whole number")
    return int(number)


def _number(column: str, cell: str) -> float:
    """Read a number with a decimal point or comma. Returns NaN for an empty cell."""
    if cell.lower() in EMPTY_CELLS:
        return np.nan
    if AMBIGUOUS_COMMA.fullmatch(cell):
        raise InputError(f"{column} is {cell!r}, which could be a decimal or a thousand; write it without the comma")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise InputError(f"{column} is {cell!r}, not a number") from None
