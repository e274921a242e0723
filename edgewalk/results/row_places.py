"""Which result a row of a cohort's table is about."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from edgewalk.results.job import ROW_KEY, Table
from edgewalk.results.listing import Listing
from edgewalk.results.row_keys import row_id_in
from edgewalk.tables import cell_text


class Clue(NamedTuple):
    """Cells that may tell whose row it is."""

    kind: Literal["source and name", "source", "name"]
    values: tuple[object, ...]


class Place(NamedTuple):
    """Where a row belongs among the results."""

    name: str
    index: int  # type: ignore[assignment]
    key: str  # as it would be written now

    @property
    def row(self) -> tuple[str, int]:
        return self.name, self.index


class Places:
    """Finds a result's row by its key or, failing that, by what else the row says."""

    def __init__(self, table: Table, listings: Mapping[str, Listing]) -> None:
        self.table = table
        self.lines = {name: listing["lines"][table.file] for name, listing in listings.items()}

    @cached_property
    def by_id(self) -> dict[str, Place]:
        places = {}
        for name, lines in self.lines.items():
            for index, line in enumerate(lines):
                key = line.rpartition(",")[2]
                places[row_id_in(key)] = Place(name, index, key)
        return places

    def line_at(self, place: Place) -> str:
        return self.lines[place.name][place.index]

    def other_than(self, place: Place, cells: Mapping[str, str]) -> Place | None:
        """Find the row that the cells name, if it is not this one."""
        own = set(self._clues(self._cells_in(self.line_at(place))))
        clues = list(self._clues(cells))
        surest, by_name = clues[0], clues[-1]
        # A source alone says little, as patients may have changed places since the row was written.
        for clue in (surest, by_name) if surest.kind == "source and name" else (by_name,):
            if clue not in own and (found := self._by_clue.get(clue)):
                return found[0]
        return None

    def _cells_in(self, line: str) -> dict[str, str]:
        (values,) = csv.reader([line])
        return dict(zip(self.table.all_columns, map(cell_text, values), strict=True))

    def by_cells(self, cells: Mapping[str, str], trust_name: bool) -> Place | None:
        """Find the one row that the cells point to.

        A name is not trusted in a row whose key has led nowhere: another patient may have that name by now.
        """
        for clue in self._clues(cells):
            found = self._by_clue.get(clue, [])
            if len(found) == 1 and (trust_name or clue.kind != "name"):
                return found[0]
        return None

    @cached_property
    def _by_clue(self) -> dict[Clue, list[Place]]:
        places = defaultdict(list)
        for name, lines in self.lines.items():
            for index, line in enumerate(lines):
                cells = self._cells_in(line)
                for clue in set(self._clues(cells)):
                    places[clue].append(Place(name, index, cells[ROW_KEY]))
        return places

    def _clues(self, cells: Mapping[str, str]) -> Iterator[Clue]:
        """Yield what a row says of its identity, the surest first."""
        name = cells[self.table.name_column]
        within = tuple(_whatever_its_format(cells.get(column, "")) for column in self.table.row_columns)
        source = cells.get("source")
        if source:
            yield Clue("source and name", (source, _whatever_its_format(name), within))
            yield Clue("source", (source, within))
        yield Clue("name", (name, within))
        yield Clue("name", (_whatever_its_format(name), within))


def _whatever_its_format(cell: str) -> object:
    """Give one value for what a spreadsheet would write in several ways: 001 and 1, 2024-01-15 and 1/15/2024."""
    if not re.fullmatch(r"[\d./-]+", cell):
        return cell
    return tuple(sorted(int(number) for number in re.findall(r"\d+", cell.removesuffix(".0"))))
