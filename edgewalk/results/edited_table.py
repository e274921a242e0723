"""A cohort's table as the user has left it: their own columns, their edits, and how to write it again with both."""

import csv
import io
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from edgewalk.errors import InputError
from edgewalk.results.job import ROW_KEY, Table
from edgewalk.results.listing import Listing, could_have_shown, keyed_line
from edgewalk.results.row_keys import RowKey, is_unedited, row_id_in
from edgewalk.results.row_places import Place, Places
from edgewalk.tables import Sheet, cell_text, column_name, csv_line, parse_sheet

REMOVED = "removed"  # the status of a row that is kept for its notes alone
SPARE_CELL = -1  # the empty last cell of every row, which stands for any column that the table lacks


class Heading(NamedTuple):
    """Of a user's column."""

    text: str  # as typed
    repeat: int  # how many columns before it have the same


@dataclass(slots=True)
class TypedRow:
    line: int
    cells: list[str]
    key: RowKey | None
    edited: bool  # a row without a key may be, so it counts as such
    place: Place | None = None
    waiting: bool = False  # its edit could not be taken, so it is written back as it was typed


class EditedTable:
    def __init__(self, table: Table, path: Path, content: bytes, last_written: bytes) -> None:
        self.table = table
        self.path = path
        self.content = content
        required = [table.name_column, *(column for column in table.editable if column in table.columns)]
        sheet = parse_sheet(content, path, required) if content.strip() else Sheet(list(table.all_columns), [])
        width = max([len(sheet.header), *(len(cells) for _, cells in sheet.rows)])
        self.positions = _own_positions(sheet, table, _written_header(last_written))
        # An older table's keys check only the columns that it has.
        checked = [name for name in table.editable if name in self.positions or name not in table.later_columns]
        self._editable_cells = itemgetter(*(self.positions.get(column, SPARE_CELL) for column in checked))
        self._key_at = self.positions.get(ROW_KEY, SPARE_CELL)
        self.rows = [self._row(line, cells + [""] * (width + 1 - len(cells))) for line, cells in sheet.rows]
        self.user_columns = self._user_columns(sheet.header, width)

    def _row(self, line: int, cells: list[str]) -> TypedRow:
        key = RowKey.parse(cells[self._key_at])
        edited = key is None or not is_unedited(self._editable_cells(cells), key.check)
        return TypedRow(line, cells, key, edited)

    def _user_columns(self, header: list[str], width: int) -> dict[Heading, int]:
        columns: dict[Heading, int] = {}
        for position in sorted(set(range(width)) - set(self.positions.values())):
            text = header[position] if position < len(header) else ""
            if text.strip() or any(row.cells[position].strip() for row in self.rows):
                repeat = sum(earlier.text == text for earlier in columns)
                columns[Heading(text, repeat)] = position
        return columns

    def own_cells(self, row: TypedRow) -> dict[str, str]:
        """Give the row's text in those of our columns that the table has."""
        return {column: cell_text(row.cells[position]) for column, position in self.positions.items()}

    def has_notes(self, row: TypedRow) -> bool:
        return any(row.cells[position].strip() for position in self.user_columns.values())

    def find_places(self, listings: Mapping[str, Listing]) -> None:
        """Match each row with a result's. Of two rows for one place, the later gets none."""
        places = Places(self.table, listings)
        free = dict(places.by_id)
        for row in self.rows:
            row.place = free.pop(row.key.row_id, None) if row.key else None
        for row in self.rows:
            if row.place is None and not (row.key and row.key.row_id in places.by_id):
                place = places.by_cells(self.own_cells(row), trust_name=row.key is None)
                if place and (row.key is None or could_have_shown(listings[place.name], row.key)):
                    row.place = free.pop(row_id_in(place.key), None)

    def check_rows_are_whole(self, listings: Mapping[str, Listing]) -> None:
        """Refuse a table that was sorted with only some columns selected, so that keys stand in others' rows."""
        name_at = self.positions[self.table.name_column]
        source_at = self.positions.get("source", SPARE_CELL)
        places = Places(self.table, listings)
        for row in self.rows:
            if not row.place or not row.key:
                continue
            line = places.line_at(row.place)
            if not row.edited and row.cells[name_at] in line and row.cells[source_at] in line:
                continue
            if named := places.other_than(row.place, self.own_cells(row)):
                raise InputError(
                    f"{self.path}, row {row.line}: is about {named.name}, but has the {ROW_KEY} of another row."
                    " Undo the sort and select all columns for it, or delete the table to have it as it was before"
                )

    def notes_lost_since(self, last_written: bytes) -> Counter[str]:
        """Count, by heading, the user's cells that are now empty or gone, in rows that are still there."""
        lost: Counter[str] = Counter()
        header = _written_header(last_written)
        if ROW_KEY not in header[:-1]:  # the user's columns follow it
            return lost
        key_at = header.index(ROW_KEY)
        own_count = key_at + 1
        now = {row.key.row_id: row.cells for row in self.rows if row.key}
        for _, cells in parse_sheet(last_written, self.path, [ROW_KEY]).rows:
            typed = now.get(row_id_in(cells[key_at]))
            if typed is None:
                continue
            for text, note in zip(header[own_count:], cells[own_count:], strict=True):
                if note in typed or not note.strip():  # a renamed column still holds it
                    continue
                if not typed[self.user_columns.get(Heading(text, 0), SPARE_CELL)].strip():
                    lost[text] += 1
        return lost

    def rewritten(self, listings: Mapping[str, Listing], last_written: bytes) -> str:
        """Write the results' rows with the user's cells beside them. A row that was deleted gets its cells back."""
        self.find_places(listings)
        columns = list(self.user_columns)
        typed = {row.place.row: row for row in self.rows if row.place and (columns or row.waiting)}
        earlier_notes = {}
        lacks_rows = len(typed) < sum(len(listing["lines"][self.table.file]) for listing in listings.values())
        if columns and lacks_rows and last_written != self.content:
            earlier = EditedTable(self.table, self.path, last_written, last_written)
            earlier.find_places(listings)
            earlier_notes = {row.place.row: earlier._notes(row, columns) for row in earlier.rows if row.place}
        no_notes = "," * len(columns)
        lines = [csv_line([*self.table.all_columns, *(heading.text for heading in columns)])]
        for name, listing in listings.items():
            for index, line in enumerate(listing["lines"][self.table.file]):
                row = typed.get((name, index))
                if row is None:
                    lines.append(line + earlier_notes.get((name, index), no_notes))
                else:
                    lines.append((self._as_typed(row, line) if row.waiting else line) + self._notes(row, columns))
        lines += self._lines_without_result(columns)
        return "\n".join(lines) + "\n"

    def _lines_without_result(self, columns: Sequence[Heading]) -> Iterator[str]:
        for row in self.rows:
            if row.place:
                continue
            if row.waiting or (not row.key and self._is_worth_keeping(row)):
                yield self._as_typed(row) + self._notes(row, columns)
            elif row.key and self.has_notes(row):
                naming = (self.table.name_column, "source", *self.table.row_columns)
                kept = {column: row.cells[self.positions[column]] for column in naming if column in self.positions}
                line = keyed_line(kept | {"status": REMOVED}, self.table, row.key.row_id, row.key.revision)
                yield line + self._notes(row, columns)

    def _is_worth_keeping(self, keyless: TypedRow) -> bool:
        """Keep a row that the user added or wrote in, and one that may hold edits to a result that cannot be read."""
        cells = self.own_cells(keyless)
        return not cells.get("format_version") or self.has_notes(keyless) or self._folder_exists(cells)

    def _folder_exists(self, cells: Mapping[str, str]) -> bool:
        return os.path.isdir(self.path.parent / cells[self.table.name_column])

    def _as_typed(self, row: TypedRow, current: str = "") -> str:
        """Fill the later columns that the table lacks from the result's `current` line: an empty cell is an edit."""
        cells = dict(zip(self.table.all_columns, next(csv.reader([current])), strict=False))
        cells = {column: cell for column, cell in cells.items() if column in self.table.later_columns}
        cells |= {column: row.cells[position] for column, position in self.positions.items()}
        return csv_line([cells.get(column, "") for column in self.table.all_columns])

    def _notes(self, row: TypedRow, columns: Sequence[Heading]) -> str:
        """Give the user's cells as the end of a line. They are the user's own text, so nothing is escaped."""
        cells = [row.cells[self.user_columns.get(column, SPARE_CELL)] for column in columns]
        return csv_line(["", *cells]) if any(cells) else "," * len(cells)


def _written_header(last_written: bytes) -> list[str]:
    return next(csv.reader(line.decode("utf-8-sig") for line in io.BytesIO(last_written)), [])


def _own_positions(sheet: Sheet, table: Table, written_header: list[str]) -> dict[str, int]:
    """Find our columns. A user's `Status` beside our `status` stays theirs, as does their `source` in version 1."""
    names = sheet.names
    is_version_1 = ROW_KEY not in names and not set(table.added_columns) <= set(names)
    positions = {}
    for column in table.columns if is_version_1 else table.all_columns:
        if column in sheet.header:
            positions[column] = sheet.header.index(column)
        elif column in names:
            positions[column] = names.index(column)
    for column in set(table.later_columns) & set(positions):
        if _is_users_namesake(column, names, table, list(map(column_name, written_header)) or names):
            del positions[column]
    return positions


def _is_users_namesake(column: str, names: list[str], table: Table, written: list[str]) -> bool:
    """Tell whether a column named like one of ours is the user's, such as an `rv_edv_ml` from another program.

    `names` are the sheet's. `written` are those that it was last written with: ours up to the key, then the user's.
    """
    key_at = written.index(ROW_KEY) if ROW_KEY in written else len(written)
    has_all_ours = set(table.all_columns) <= set(names)
    if column not in written[:key_at]:
        return not has_all_ours
    if column not in written[key_at:] or names.count(column) > 1:
        return False
    # It was written twice, and is there once: the sheet is older, or one of the two was deleted.
    return names.index(column) > names.index(ROW_KEY) if ROW_KEY in names else not has_all_ours
