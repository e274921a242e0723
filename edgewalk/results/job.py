"""What a cohort needs to know of its job, LV or CSCR."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from edgewalk.results.folder import ResultFolder
from edgewalk.results.record import Correction

Row = dict[str, Any]

ROW_KEY = "row_key"
REVIEW_COLUMNS = ("verdict", "verdict_note")


@dataclass(frozen=True)
class Table:
    """One of the CSV files over a cohort's results."""

    file: str
    columns: tuple[str, ...]  # those of version 1, which every table of ours has
    added_columns: tuple[str, ...]  # since then; they follow, so that no column has moved
    name_column: str
    rows: Callable[[dict[str, Any]], list[Row]]  # from `result.json`; the cohort adds the name and the key
    later_columns: tuple[str, ...] = ()  # a table with keys may lack these, or have a user's column of that name
    editable: tuple[str, ...] = REVIEW_COLUMNS
    row_columns: tuple[str, ...] = ()  # those that tell one result's rows apart; without any, it has one row
    # From a row as it is typed, the row as it was written, and the result: corrections beyond verdicts and notes.
    edits: Callable[[Mapping[str, str], Row, Any], list[Correction]] = lambda *_: []

    @property
    def all_columns(self) -> tuple[str, ...]:
        return (*self.columns, *self.added_columns, *self.later_columns, ROW_KEY)


@dataclass(frozen=True)
class Job:
    folder_type: type[ResultFolder]
    title: str
    tables: tuple[Table, ...]  # the first has a row a result, and lists the inputs that failed
    figures: Mapping[str, str]  # the index page's columns: keys of that row, with their labels
    ranges: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # by figure, the keys of its range's ends
    decimals: Mapping[str, int] = field(default_factory=dict)  # of the figures that need more than one

    @property
    def task(self) -> str:
        return self.folder_type.task
