"""Key points in a table's row. Training labels and `measurements.csv` share this form."""

import re
from collections.abc import Mapping

import numpy as np

from edgewalk.errors import InputError

TIP_COLUMNS = ("left_x", "left_y", "right_x", "right_y")
EMPTY_CELLS = ("", "na", "n/a", "nan", "null", "none", "-", "#n/a")


def read_tips(row: Mapping[str, str], size: tuple[int, ...]) -> np.ndarray | None:
    """(side, xy) with NaN for a side that runs off the picture, or None for no lesion."""
    tips = np.array([_number(name, row[name]) for name in TIP_COLUMNS]).reshape(2, 2)
    given, status = ~np.isnan(tips), row.get("status", "").lower()
    if status not in ("", "lesion", "partial", "none"):
        raise InputError(f"the status {row['status']!r} is not lesion, partial, none or unsure")
    if (given[:, 0] != given[:, 1]).any():
        raise InputError("a tip needs both x and y")
    if status == "none" and given.any():
        raise InputError("the status is none but a tip is given; clear the tips, or set the status to lesion")
    if ((tips < -0.5) | (tips > np.subtract(size, 0.5))).any():
        raise InputError(f"a tip lies outside the picture, which is {size[0]} x {size[1]} pixels")
    if tips[0, 0] >= tips[1, 0]:
        raise InputError("the left tip is not left of the right tip")
    return tips if given.any() or status in ("lesion", "partial") else None


def _number(column: str, cell: str) -> float:
    if cell.lower() in EMPTY_CELLS:
        return np.nan
    if re.fullmatch(r"[1-9],\d{3}", cell):
        raise InputError(f"{column} is {cell!r}, which could be a decimal or a thousand; write it without the comma")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        raise InputError(f"{column} is {cell!r}, not a number") from None


def whole_number(row: Mapping[str, str], column: str) -> int | None:
    """None where the cell is empty or the column absent."""
    number = _number(column, row.get(column, ""))
    if not np.isnan(number) and (number < 0 or not number.is_integer()):
        raise InputError(f"{column} is {row[column]!r}, not a whole number")
    return None if np.isnan(number) else int(number)
