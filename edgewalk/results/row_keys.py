"""The `row_key` column, which says whose row it is and what was written in it.

Spreadsheets turn `001` into `1` and names into dates, and a table on disk may be older than its results. The key
survives the first and tells the second from an edit.
"""

import re
import zlib
from collections.abc import Sequence
from typing import NamedTuple

from edgewalk.files import fingerprint

ID_LENGTH = 12
PATTERN = re.compile(rf"(r[0-9a-f]{{{ID_LENGTH}}})-(\d+)-([0-9a-f]{{8}})")


class RowKey(NamedTuple):
    row_id: str  # starts with a letter, so that no spreadsheet reads the key as a number
    revision: int
    check: str  # of the editable cells

    def __str__(self) -> str:
        return f"{self.row_id}-{self.revision}-{self.check}"

    @classmethod
    def parse(cls, cell: str) -> RowKey | None:
        found = PATTERN.fullmatch(cell.strip().lower())
        return cls(found[1], int(found[2]), found[3]) if found else None


def row_id(*identity: object) -> str:
    return "r" + fingerprint(*identity)[:ID_LENGTH]


def row_id_in(key: str) -> str:
    """Take the id from a key that edgewalk wrote. It is faster than `RowKey.parse`, which is for users' cells."""
    return key.partition("-")[0]


def check_of(cells: Sequence[str]) -> str:
    return f"{zlib.crc32(chr(31).join(cells).encode(errors='replace')):08x}"


def is_unedited(cells: Sequence[str], check: str) -> bool:
    """Tell whether the cells say what they did. A spreadsheet writes 200.0 as 200, and may use a decimal comma."""
    return check_of(cells) == check or check_of([_as_written(cell) for cell in cells]) == check


def _as_written(cell: str) -> str:
    if not cell[:1].isdigit():
        return cell
    try:
        return str(float(cell.replace(",", ".")))
    except ValueError:
        return cell
