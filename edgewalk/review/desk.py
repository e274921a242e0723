"""The cohort under review: its queue, and the results that are open."""

import threading
from pathlib import Path
from typing import Any

from edgewalk.errors import InputError
from edgewalk.results.cohort import Cohort
from edgewalk.results.folder import task_of
from edgewalk.results.listing import Listing, list_failure
from edgewalk.results.refreshing import doubt_order, has_edited_tables, refresh_tables
from edgewalk.review.deriving import Deriver
from edgewalk.review.shared_result import SharedResult

KEPT_IN_MEMORY = 4  # results; a cine takes about 50 MB


class NoSuchResultError(InputError):
    pass


class Desk:
    def __init__(self, cohort: Cohort, by: str | None) -> None:
        self.cohort = cohort
        self.by = by
        self.deriver = Deriver(lambda name: self.result(name).derive(), self._write_tables)
        self._table_problems: list[str] = []
        self._results: dict[str, SharedResult] = {}  # the one that was used last is last
        self._results_turn = threading.Lock()
        self._listings: dict[str, Listing] | None = None

    def open(self) -> None:
        """Start, and finish what a kill has left behind."""
        self.deriver.start()
        for name, listing in self._list().items():
            if listing["needs_revising"]:
                self.deriver.note(name)

    def close(self) -> None:
        self.deriver.close()

    @property
    def problems(self) -> list[str]:
        return self.deriver.problems + self._table_problems

    def result(self, name: str) -> SharedResult:
        is_plain = name == Path(name).name and name.isprintable() and name[:1] not in ("", ".")
        if not is_plain or task_of(self.cohort.out / name) != self.cohort.job.task:
            raise NoSuchResultError(f"there is no result {name!r}")
        with self._results_turn:
            shared = self._results.pop(name, None) or SharedResult(self.cohort, name, self.by, self.deriver.note)
            self._results[name] = shared
            for older in list(self._results.values())[:-KEPT_IN_MEMORY]:
                older.forget()
        return shared

    def queue(self) -> list[dict[str, Any]]:
        """List the results in the index's order, after taking in any edits to the tables."""
        if has_edited_tables(self.cohort):
            try:
                self._write_tables()
            except InputError as error:
                self._table_problems = [str(error)]
        failures = [list_failure(failure, self.cohort.job) for failure in self.cohort.failures()]
        return [self._queue_row(listing) for listing in sorted([*self._list().values(), *failures], key=doubt_order)]

    def _queue_row(self, listing: Listing) -> dict[str, Any]:
        row = listing["overview"]
        return {
            "name": row[self.cohort.job.tables[0].name_column],
            "failed": row.get("status") == "error",
            "reason": row.get("reasons") or row.get("flags") or "",
            "note": row.get("verdict_note") or "",
            "revision": listing["revision"],
            **{column: row.get(column) for column in ("confidence", "doubtful", "edited", "verdict")},
        }

    def _list(self) -> dict[str, Listing]:
        with self.cohort.lock("tables"):  # listing writes a cache, as writing the tables does
            self._listings = self.cohort.results(self._listings)
            return self._listings

    def _write_tables(self) -> None:
        problems = refresh_tables(self.cohort, self.by).problems
        self._table_problems = [f"Not taken from the table: {problem}" for problem in problems]
