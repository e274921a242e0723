"""The rows to learn from in a table of key points: a `labels.csv`, or the `measurements.csv` of `edgewalk measure`."""

import re
from pathlib import Path

from edgewalk.errors import InputError
from edgewalk.imaging.oct.tip_tables import TIP_COLUMNS
from edgewalk.tables import Sheet, cell_text, read_sheet

Row = dict[str, str]

MEASUREMENTS = "measurements.csv"
EXAMINATIONS = "examinations.csv"
REQUIRED_COLUMNS = ("file", *TIP_COLUMNS)
COLUMNS_USERS_ADD = ("patient", "fold")
OPTIONAL_COLUMNS = ("status", "verdict", "confidence", "examination", "source", "page", "part", "row_key")
STATUSES_LEFT_OUT = ("unsure", "error", "removed")
REJECTED = ("reject", "rejected")
ZERO = re.compile(r"0([.,]0*)?")


def labelled_rows(table: Path) -> dict[int, Row]:
    """Read the rows that hold a label, by line number."""
    rows = {line: row for line, row in all_rows(table).items() if _is_label(row)}
    if table.name.lower() != MEASUREMENTS:
        return rows
    rejected = _rejected_examinations(table.with_name(EXAMINATIONS))
    return {line: row for line, row in rows.items() if row.get("examination") not in rejected and _was_measured(row)}


def all_rows(table: Path) -> dict[int, Row]:
    """Read every scan's row, by line number. Columns that training does not read may hold anything."""
    sheet = read_sheet(table, REQUIRED_COLUMNS)
    is_measured = {"examination", "format_version"} <= set(sheet.names)
    rows = read_columns(sheet, (*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS, *COLUMNS_USERS_ADD))
    if is_measured:
        check_unambiguous(table, sheet, COLUMNS_USERS_ADD)
        # A row of no examination is the user's own, such as one of means.
        return {line: row for line, row in rows.items() if row["file"] and row["examination"]}
    check_unambiguous(table, sheet, (*REQUIRED_COLUMNS, *COLUMNS_USERS_ADD, "status", "page", "part"))
    _check_widths(table, sheet)
    return rows


def _is_label(row: Row) -> bool:
    return row.get("status", "").lower() not in STATUSES_LEFT_OUT and row.get("verdict", "").lower() not in REJECTED


def _was_measured(row: Row) -> bool:
    """A picture with no retina has no tips and a confidence of 0. It is no example of a retina without fluid."""
    return any(row[column] for column in TIP_COLUMNS) or not ZERO.fullmatch(row.get("confidence", ""))


def _rejected_examinations(table: Path) -> set[str]:
    if not table.exists():
        return set()
    rows = read_columns(read_sheet(table, ["examination"]), ("examination", "verdict")).values()
    return {row["examination"] for row in rows if row.get("verdict", "").lower() in REJECTED}


def read_columns(sheet: Sheet, columns: tuple[str, ...]) -> dict[int, Row]:
    """Read these columns. As in `edgewalk revise`, of several with one name the first that is spelt so counts."""
    names = sheet.names
    positions = {
        column: sheet.header.index(column) if column in sheet.header else names.index(column)
        for column in columns
        if column in names
    }
    return {line: {column: _cell(cells, at) for column, at in positions.items()} for line, cells in sheet.rows}


def _cell(cells: list[str], position: int) -> str:
    return cell_text(cells[position]) if position < len(cells) else ""


def check_unambiguous(table: Path, sheet: Sheet, columns: tuple[str, ...]) -> None:
    for column in columns:
        positions = [position for position, name in enumerate(sheet.names) if name == column]
        if len(positions) < 2:
            continue
        for line, cells in sheet.rows:
            if len({_cell(cells, position) for position in positions}) > 1:
                raise InputError(f"{table}: the column {column} appears twice, and differs in row {line}; rename one")


def _check_widths(table: Path, sheet: Sheet) -> None:
    """Cells beyond the header mean that others have shifted, as an unquoted decimal comma makes them."""
    for line, cells in sheet.rows:
        if "".join(cells[len(sheet.header) :]).strip():
            raise InputError(f"{table}, row {line}: more cells than the header has columns")
