"""CSV files as spreadsheets save them, and CSV files that are safe to open in one."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from edgewalk.errors import InputError, first_line

FORMULA_START = ("=", "+", "-", "@", "\t", "\r", "'")


def read_table(path: Path, required: Sequence[str]) -> dict[int, dict[str, str]]:
    """Rows by line number. The header is the first line that names the required columns."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {first_line(error)}") from error
    except UnicodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from error
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader if "".join(cells).strip()]
        except csv.Error:
            continue
        for start, cells in lines:
            names = [re.sub(r"[\s-]+", "_", cell.lower()) for cell in cells]
            if set(required) <= set(names):
                return {n: _row(path, n, names, row) for n, row in lines if n > start and row != cells}
    raise InputError(f"{path}: no header row with the columns {', '.join(required)}")


def _row(path: Path, line: int, names: list[str], cells: list[str]) -> dict[str, str]:
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path}: the column {repeated[0]} appears twice")
    if any(cells[len(names) :]):
        raise InputError(f"{path}, row {line}: more cells than the header has columns")
    plain = [cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_START) else cell for cell in cells]
    return dict.fromkeys(names, "") | dict(zip(names, plain, strict=False))


def table_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_table` removes."""
    writer = csv.DictWriter(text := io.StringIO(), columns, lineterminator="\n")
    writer.writeheader()
    for row in rows:
        writer.writerow(
            {k: f"'{v}" if isinstance(v, str) and v.startswith(FORMULA_START) else v for k, v in row.items()}
        )
    return text.getvalue()


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    path.write_text(table_text(columns, rows), encoding="utf-8", errors="replace")
