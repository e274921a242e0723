"""Taking the edits in a cohort's tables into its results, and writing the tables and the index again."""

from codecs import BOM_UTF8
from collections import defaultdict
from pathlib import Path

from edgewalk.console import tell
from edgewalk.errors import InputError, prefix_errors
from edgewalk.files import atomic_write
from edgewalk.results.cohort import Cohort
from edgewalk.results.edited_table import EditedTable, TypedRow
from edgewalk.results.index_page import write_index
from edgewalk.results.job import Table
from edgewalk.results.listing import Failure, Listing, list_failure
from edgewalk.results.record import Correction
from edgewalk.results.result import Result
from edgewalk.results.row_edits import row_edits
from edgewalk.results.source import origin_of

EDITS_WAITING = "edits-waiting"  # marks a cohort whose tables hold edits that could not be taken

TypedRows = list[tuple[EditedTable, TypedRow]]


def has_edited_tables(cohort: Cohort) -> bool:
    """Tell whether the user has saved a table since it was written, or edits in it could not be taken."""
    if (cohort.work / EDITS_WAITING).exists():
        return True
    return any(_on_disk(cohort, table) not in (b"", _last_written(cohort, table)) for table in cohort.job.tables)


def refresh_tables(cohort: Cohort, by: str | None = None, edited_files_too: bool = False) -> Refresh:
    refresh = Refresh(cohort, by, edited_files_too)
    with cohort.lock("tables"):
        refresh.take_edits()
        refresh.write_tables()
    return refresh


class Refresh:
    """The caller holds the tables' lock from `take_edits` to `write_tables`.

    With `edited_files_too`, each result whose own files were edited or are out of date is revised as well.
    """

    def __init__(self, cohort: Cohort, by: str | None = None, edited_files_too: bool = False) -> None:
        self.cohort = cohort
        self.by = by
        self.edited_files_too = edited_files_too
        self.revised: dict[str, Result] = {}
        self.problems: list[str] = []  # edits that could not be taken; they stay where they are
        self.problems_by_result: dict[str, str] = {}
        self._on_disk: dict[str, bytes] = {}
        self._last_written: dict[str, bytes] = {}
        self._tables: list[EditedTable] = []
        self._results: dict[str, Listing] | None = None

    def tell_edits_taken(self) -> None:
        for name, result in self.revised.items():
            tell(f"{self.cohort.out / name}: took your edits from the table. {result.describe()}")

    def tell_edits_left(self) -> None:
        for problem in self.problems:
            tell(f"Not taken, and left as it is: {problem}")

    def take_edits(self) -> None:
        self.problems.clear()
        self._read_tables()
        self._keep_version_1_failures(self._tables[0])
        edited = [table for table in self._tables if self._was_saved(table) or any(row.edited for row in table.rows)]
        if not edited and not self.edited_files_too:
            return
        listings = self._listings()
        rows = self._rows_to_take(edited, listings)
        out_of_date = {name for name, one in listings.items() if one["needs_revising"] and self.edited_files_too}
        for name in sorted(out_of_date | set(rows)):
            self._revise(name, rows.get(name, []), name in out_of_date)

    def write_tables(self) -> None:
        while not self._write_unless_saved_meanwhile():
            self.take_edits()
        marker = self.cohort.work / EDITS_WAITING
        if self.problems:
            marker.touch()
        else:
            marker.unlink(missing_ok=True)

    def _read_tables(self) -> None:
        """Read each table, or what was last written to it if it has been deleted."""
        self._tables = []
        for table in self.cohort.job.tables:
            on_disk = self._on_disk[table.file] = _on_disk(self.cohort, table)
            last_written = self._last_written[table.file] = _last_written(self.cohort, table)
            self._tables.append(EditedTable(table, self.cohort.out / table.file, on_disk or last_written, last_written))

    def _was_saved(self, edited: EditedTable) -> bool:
        return self._on_disk[edited.table.file] != self._last_written[edited.table.file]

    def _listings(self) -> dict[str, Listing]:
        self._results = self.cohort.results(self._results)
        # No folder's name has a slash.
        failed = {f"/{failure.origin}": list_failure(failure, self.cohort.job) for failure in self.cohort.failures()}
        return self._results | failed

    def _keep_version_1_failures(self, table: EditedTable) -> None:
        """Version 1 listed a failed input in the table alone, under its path."""
        for row in table.rows:
            cells = {} if row.key else table.own_cells(row)
            if cells.get("status") == "error" and cells.get("format_version") == "1":
                name = cells[table.table.name_column]
                origin = origin_of(name)
                self.cohort.note_failure(Failure(origin=origin, name=name, path=name, message=cells.get("flags", "")))

    def _rows_to_take(self, tables: list[EditedTable], listings: dict[str, Listing]) -> dict[str, TypedRows]:
        """Find, for each result, the rows that may hold an edit."""
        rows = defaultdict(list)
        for table in tables:
            was_saved = self._was_saved(table)
            table.find_places(listings)
            if was_saved:
                table.check_rows_are_whole(listings)
            for row in table.rows:
                if row.place and listings[row.place.name]["overview"].get("status") == "error":
                    row.waiting = row.edited and row.key is not None  # until there is a result to take it
                elif row.place:
                    # A sheet that stayed open has old keys, and may show what an edit has replaced.
                    if row.edited or (was_saved and str(row.key) != row.place.key):
                        rows[row.place.name].append((table, row))
                elif row.key and row.edited:
                    row.waiting = True
                    self.problems.append(f"{table.path}, row {row.line}: is there twice, or its result is gone")
        return rows

    def _revise(self, name: str, rows: TypedRows, is_out_of_date: bool) -> None:
        try:
            with self.cohort.locked_result(name) as folder, prefix_errors(self.cohort.out / name):
                corrections = self._corrections_in(rows, folder.read()) if rows else []
                if corrections or is_out_of_date:
                    self.revised[name] = folder.revise(lambda _: corrections, self.by)
        except InputError as error:
            self._add_problem(name, str(error))
            for _, row in rows:
                row.waiting = row.edited

    def _corrections_in(self, rows: TypedRows, result: Result) -> list[Correction]:
        corrections = []
        for table, row in rows:
            assert row.place
            if row.key and row.key.revision < result.record.first_revision and not row.edited:
                continue  # it only shows an answer that has since been redone
            try:
                edits = row_edits(result, table.table, row.place.index, table.own_cells(row), row.key)
            except InputError as error:
                row.waiting = True
                self._add_problem(row.place.name, f"{table.path}, row {row.line}: {error}")
                continue
            corrections += edits.corrections
            if edits.outdated:
                tell(
                    f"{table.path}, row {row.line}: shows {', '.join(edits.outdated)} from before an edit, which stays."
                    " To take it back, open the table again or use --undo."
                )
        return corrections

    def _add_problem(self, name: str, problem: str) -> None:
        self.problems.append(problem)
        self.problems_by_result[name] = problem

    def _write_unless_saved_meanwhile(self) -> bool:
        """Write the tables and the index. Returns False, leaving that table alone, if the user has just saved one."""
        listings = self._listings()
        by_doubt = dict(sorted(listings.items(), key=lambda item: doubt_order(item[1])))
        self.cohort.note_revisions(listing["revision"] for listing in listings.values())
        for edited in self._tables:
            file = edited.table.file
            text = edited.rewritten(listings if edited.table.row_columns else by_doubt, self._last_written[file])
            on_disk = self._on_disk[file]
            if _on_disk(self.cohort, edited.table) != on_disk:
                return False
            if on_disk and self._was_saved(edited):
                self._keep_copies(edited)
            # Excel needs the mark that it wrote to read accents rightly. Elsewhere it is only in the way.
            needs_mark = on_disk.startswith(BOM_UTF8) and not text.isascii()
            content = text.encode("utf-8-sig" if needs_mark else "utf-8", errors="replace")
            _write_if_changed(edited.path, content, on_disk)
            _write_if_changed(self.cohort.work_file("tables", file), content, self._last_written[file])
        write_index(self.cohort.out, self.cohort.job, [listing["overview"] for listing in by_doubt.values()])
        return True

    def _keep_copies(self, edited: EditedTable) -> None:
        """Keep the table as it was saved, since a title is not carried over, and as it was before if notes are gone."""
        last_written = self._last_written[edited.table.file]
        if emptied := edited.notes_lost_since(last_written):
            copy = self.cohort.keep_copy(edited.path, last_written)
            tell(
                f"{edited.path}: was saved without {emptied.total()} of your cells, under {', '.join(emptied)}."
                f" If an older copy was saved over it, they are in {copy}"
            )
        self.cohort.keep_copy(edited.path, edited.content)


def doubt_order(listing: Listing) -> tuple[bool, bool, float]:
    """Put failures first, then what has no verdict yet, the least confident first."""
    row = listing["overview"]
    return row.get("status") != "error", bool(row.get("verdict")), row["confidence"]


def _on_disk(cohort: Cohort, table: Table) -> bytes:
    return _content(cohort.out / table.file)


def _last_written(cohort: Cohort, table: Table) -> bytes:
    return _content(cohort.work / "tables" / table.file)


def _content(path: Path) -> bytes:
    with prefix_errors(path):
        return path.read_bytes() if path.exists() else b""


def _write_if_changed(path: Path, content: bytes, before: bytes) -> None:
    if content != before:
        with atomic_write(path) as partial:
            partial.write_bytes(content)
