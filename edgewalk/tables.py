"""CSV files as spreadsheets save them, and CSV files that are safe to open in one."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edgewalk.errors import InputError, first_line

SEPARATORS = ",;\t|"
FORMULA_START = ("=", "+", "-", "@", "\t", "\r", "'")
MOST_LINES_ABOVE_HEADER = 100
LONGEST_CELL = 1_000_000  # characters; spreadsheets stop at 32,767

csv.field_size_limit(max(csv.field_size_limit(), LONGEST_CELL))


@dataclass(frozen=True)
class Sheet:
    """A table's cells exactly as they were typed, without its title and its empty rows."""

    header: list[str]
    rows: list[tuple[int, list[str]]]  # each with its line number

    @property
    def names(self) -> list[str]:
        return [column_name(cell) for cell in self.header]


def column_name(heading: str) -> str:
    """Make `Left X` and `left-x` into `left_x`."""
    return re.sub(r"[\s-]+", "_", heading.strip().lower())


def read_sheet(path: Path, required: Sequence[str]) -> Sheet:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {first_line(error)}") from error
    return parse_sheet(content, path, required)


def parse_sheet(content: bytes, path: Path, required: Sequence[str]) -> Sheet:
    """Take the first line that names the required columns as the header, with whichever separator makes one do so."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from error
    lines = io.StringIO(text, newline="").readlines()
    for start, line in enumerate(lines[:MOST_LINES_ABOVE_HEADER]):
        for separator in SEPARATORS:
            padded = f"{separator} " in line
            reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=padded)
            try:
                header = next(csv.reader([line], delimiter=separator, skipinitialspace=padded), [])
                if not set(required) <= set(map(column_name, header)):
                    continue
                header = next(reader)  # a heading of the user's may run over several lines
                rows = [
                    (start + reader.line_num, cells) for cells in reader if "".join(cells).strip() and cells != header
                ]
            except csv.Error as error:
                raise InputError(f"{path}: cannot be read as CSV ({error})") from error
            return Sheet(header, rows)
    raise InputError(f"{path}: no header row with the columns {', '.join(required)}")


def read_table(path: Path, required: Sequence[str]) -> dict[int, dict[str, str]]:
    """Read rows by line number, as text by column name."""
    sheet = read_sheet(path, required)
    names = sheet.names
    for name in names:
        if name and names.count(name) > 1:
            raise InputError(f"{path}: the column {name} appears twice")
    rows = {}
    for line, cells in sheet.rows:
        if "".join(cells[len(names) :]).strip():
            raise InputError(f"{path}, row {line}: more cells than the header has columns")
        rows[line] = dict.fromkeys(names, "") | dict(zip(names, map(cell_text, cells), strict=False))
    return rows


def as_cell(value: object) -> str:
    """Write a value as text. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    if isinstance(value, str):
        return f"'{value}" if value.startswith(FORMULA_START) else value
    return "" if value is None else str(value)


def cell_text(cell: str) -> str:
    """Undo `as_cell`, and drop the spaces round the text."""
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_START) else cell


def csv_line(cells: Sequence[str]) -> str:
    """Join cells as they are, quoted where they need it."""
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue().removesuffix("\r\n")


def table_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    lines = [csv_line(columns)]
    lines += [csv_line([as_cell(row.get(column)) for column in columns]) for row in rows]
    return "\n".join(lines) + "\n"


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    path.write_text(table_text(columns, rows), encoding="utf-8", errors="replace")
