"""An output folder: many results, the tables and index page over them, and the locks that let commands share it."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from pathlib import Path

from filelock import FileLock

from edgewalk.console import tell
from edgewalk.errors import InputError, prefix_errors
from edgewalk.files import atomic_write, fingerprint
from edgewalk.results.edited_table import EditedTable, TypedRow
from edgewalk.results.folder import PREVIOUS, ResultFolder, finish_replacing, replacing_folder
from edgewalk.results.index_page import INDEX, is_index_of, write_index
from edgewalk.results.job import Job, Table
from edgewalk.results.listing import Failure, Listing, list_failure, list_results
from edgewalk.results.record import Correction
from edgewalk.results.result import Result
from edgewalk.results.row_edits import row_corrections

WORK = ".edgewalk"  # locks, failed inputs, and caches
REPLACED = "replaced"  # corrected results that were redone, and tables as users last saved them
EDITS_WAITING = "edits-waiting"
RESERVED_NAMES = (INDEX, "summary.csv", "measurements.csv", "examinations.csv", REPLACED)


@dataclass
class Refresh:
    """What bringing the tables up to date found."""

    out: Path
    revised: dict[str, Result] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)  # edits that could not be taken; they stay where they are
    problems_by_result: dict[str, str] = field(default_factory=dict)

    def add_problem(self, name: str, problem: str) -> None:
        self.problems.append(problem)
        self.problems_by_result[name] = problem

    def tell_edits_taken(self) -> None:
        for name, result in self.revised.items():
            tell(f"{self.out / name}: took your edits from the table. {result.describe()}")

    def tell_edits_left(self) -> None:
        for problem in self.problems:
            tell(f"Not taken, and left as it is: {problem}")


class Cohort:
    """Whoever needs both takes the tables' lock before a result's."""

    def __init__(self, out: Path, job: Job) -> None:
        self.out = out
        self.job = job
        self.work = out / WORK / job.task

    @classmethod
    def at(cls, out: Path, job: Job) -> "Cohort | None":
        """Open a folder that a batch of this job wrote. Any other folder's tables are not ours to touch."""
        cohort = cls(out, job)
        return cohort if cohort.work.is_dir() or is_index_of(out / INDEX, job.task) else None

    @classmethod
    def create(cls, out: Path, job: Job) -> "Cohort":
        cohort = cls(out, job)
        # Listed before asking whose they are: another command may be making this very cohort.
        in_the_way = ["the other job's results" for path in (out / WORK).glob("*/") if path.name != job.task]
        in_the_way += [f"{name}, which this job did not write" for name in RESERVED_NAMES if (out / name).is_file()]
        if in_the_way and not cls.at(out, job):
            raise InputError(f"{out}: already holds {in_the_way[0]}; choose another folder")
        with prefix_errors(out):
            cohort.work.mkdir(parents=True, exist_ok=True)
        return cohort

    def work_file(self, kind: str, name: str) -> Path:
        (self.work / kind).mkdir(parents=True, exist_ok=True)
        return self.work / kind / name

    def lock(self, *what: str) -> FileLock:
        """Make a lock that waits for its holder. The system releases it if that process dies."""
        return FileLock(self.work_file("locks", fingerprint(*what)))

    @contextmanager
    def locked_result(self, name: str) -> Iterator[ResultFolder]:
        with self.lock("result", name.casefold()):
            finish_replacing(self.out / name)
            yield self.job.folder_type(self.out / name)

    @contextmanager
    def set_aside(self, name: str) -> Iterator[Path]:
        """Copy a result to where no later command changes it, before the block replaces it."""
        aside = _unused(self.out / REPLACED / f"{name}-{_timestamp()}")
        with replacing_folder(aside) as copy:
            shutil.copytree(self.out / name, copy, dirs_exist_ok=True)
        try:
            yield aside
        except InputError:  # the input could not be read, so the result is still in its place
            shutil.rmtree(aside)
            raise

    def note_failure(self, failure: Failure) -> None:
        failure.write(self.work_file("failed", failure.origin))

    def forget_failure(self, origin: str) -> None:
        (self.work / "failed" / origin).unlink(missing_ok=True)

    def failures(self) -> list[Failure]:
        failures = []
        for path in (self.work / "failed").glob("[!.]*"):
            try:
                failures.append(Failure.read(path))
            except InputError:
                continue  # another command has just forgotten it
        return sorted(failures, key=lambda failure: failure.path)

    def results(self) -> dict[str, Listing]:
        for previous in self.out.glob(f".*{PREVIOUS}"):
            with self.locked_result(previous.name[1 : -len(PREVIOUS)]):
                pass  # taking the lock puts back a result whose replacement was killed
        return list_results(self.out, self.job, self.work_file("cache", "results.json"))

    def has_edited_tables(self) -> bool:
        """Tell whether the user has saved a table since it was written, or edits in it could not be taken."""
        if (self.work / EDITS_WAITING).exists():
            return True
        return any(self._on_disk(table) not in (b"", self._last_written(table)) for table in self.job.tables)

    def refresh(self, by: str | None = None, edited_files_too: bool = False) -> Refresh:
        """Take the edits in the tables into their results, then write the tables and the index again.

        With `edited_files_too`, also revise each result whose own files were edited or are out of date.
        """
        refresh = Refresh(self.out)
        with self.lock("tables"):
            while not self._refresh_once(refresh, by, edited_files_too):
                refresh.problems.clear()
            (self.work / EDITS_WAITING).unlink(missing_ok=True)
            if refresh.problems:
                (self.work / EDITS_WAITING).touch()
        return refresh

    def _refresh_once(self, refresh: Refresh, by: str | None, edited_files_too: bool) -> bool:
        """Returns False, with the tables left alone, if the user saved one meanwhile."""
        on_disk = {table.file: self._on_disk(table) for table in self.job.tables}
        edited = [self._parse(table, on_disk[table.file]) for table in self.job.tables]
        self._keep_version_1_failures(edited[0])
        listings = self._listings()
        rows = self._rows_to_take(edited, listings, refresh)
        names = set(rows)
        if edited_files_too:
            names |= {name for name, listing in listings.items() if listing["needs_revising"]}
        for name in sorted(names):
            self._revise(name, rows.get(name, []), by, refresh, listings[name]["needs_revising"] and edited_files_too)
        if names:
            listings = self._listings()

        by_doubt = dict(sorted(listings.items(), key=lambda item: _doubt_order(item[1])))
        for one in edited:
            content = on_disk[one.table.file]
            last_written = self._last_written(one.table)
            is_touched = content != last_written
            earlier = EditedTable(one.table, one.path, last_written) if is_touched and one.user_columns else None
            text = one.rewritten(listings if one.table.row_columns else by_doubt, earlier)
            if self._on_disk(one.table) != content:
                return False
            if content and is_touched:
                self._keep_users_copy(one.path, content)
            self._write_table(one.table, text.encode(errors="replace"), content, last_written)
        write_index(self.out, self.job, [listing["overview"] for listing in by_doubt.values()])
        return True

    def _listings(self) -> dict[str, Listing]:
        # No folder's name has a slash.
        failed = {f"/{failure.origin}": list_failure(failure, self.job) for failure in self.failures()}
        return self.results() | failed

    def _on_disk(self, table: Table) -> bytes:
        return _content(self.out / table.file)

    def _last_written(self, table: Table) -> bytes:
        return _content(self.work / "tables" / table.file)

    def _parse(self, table: Table, content: bytes) -> EditedTable:
        """Read the table, or what was last written to it if it has been deleted."""
        return EditedTable(table, self.out / table.file, content or self._last_written(table))

    def _write_table(self, table: Table, content: bytes, on_disk: bytes, last_written: bytes) -> None:
        for path, before in ((self.out / table.file, on_disk), (self.work_file("tables", table.file), last_written)):
            if content != before:
                with atomic_write(path) as partial:
                    partial.write_bytes(content)

    def _keep_users_copy(self, path: Path, content: bytes) -> None:
        """Keep the table as the user saved it. A title, or text typed over our figures, has no place in the new one."""
        copy = _unused(self.work_file("saved", f"{path.stem}-{_timestamp()}{path.suffix}"))
        copy.write_bytes(content)

    def _keep_version_1_failures(self, table: EditedTable) -> None:
        """Version 1 listed a failed input in the table alone, under its path."""
        for row in table.rows:
            cells = {} if row.key else table.own_cells(row)
            if cells.get("status") == "error" and cells.get("format_version") == "1":
                name = cells[table.table.name_column]
                origin = fingerprint(Path(name).resolve(), "")
                self.note_failure(Failure(origin=origin, name=name, path=name, message=cells.get("flags", "")))

    def _rows_to_take(
        self, edited: Sequence[EditedTable], listings: dict[str, Listing], refresh: Refresh
    ) -> dict[str, list[tuple[EditedTable, TypedRow]]]:
        """Find, for each result, the rows that may hold an edit."""
        rows = defaultdict(list)
        for table in edited:
            is_touched = self._on_disk(table.table) != self._last_written(table.table)
            if not is_touched and not any(row.edited for row in table.rows):
                continue
            table.find_places(listings)
            for row in table.rows:
                if row.place and listings[row.place.name]["overview"].get("status") != "error":
                    # A sheet that stayed open has old keys, and may have taken an earlier edit back.
                    if row.edited or (is_touched and str(row.key) != row.place.key):
                        rows[row.place.name].append((table, row))
                elif row.key and row.edited and not row.place:
                    row.waiting = True
                    refresh.problems.append(f"{table.path}, row {row.line}: is there twice, or its result is gone")
        return rows

    def _revise(
        self, name: str, rows: list[tuple[EditedTable, TypedRow]], by: str | None, refresh: Refresh, anyway: bool
    ) -> None:
        try:
            with self.locked_result(name) as folder, prefix_errors(self.out / name):
                corrections = _take_rows(rows, refresh, folder.read()) if rows else []
                if corrections or anyway:
                    refresh.revised[name] = folder.revise(partial(_constant, corrections), by)
        except InputError as error:
            refresh.add_problem(name, str(error))
            for _, row in rows:
                row.waiting = row.edited


def _take_rows(rows: list[tuple[EditedTable, TypedRow]], refresh: Refresh, result: Result) -> list[Correction]:
    corrections = []
    for table, row in rows:
        assert row.place
        if row.key and row.key.revision < result.record.first_revision and not row.edited:
            continue  # it only shows an answer that has since been redone
        try:
            corrections += row_corrections(result, table.table, row.place.index, table.own_cells(row), row.key)
        except InputError as error:
            row.waiting = True
            refresh.add_problem(row.place.name, f"{table.path}, row {row.line}: {error}")
    return corrections


def _constant(corrections: list[Correction], _result: Result) -> list[Correction]:
    return corrections


def _doubt_order(listing: Listing) -> tuple[bool, bool, float]:
    """Put failures first, then what has no verdict yet, the least confident first."""
    row = listing["overview"]
    return row.get("status") != "error", bool(row.get("verdict")), row["confidence"]


def _content(path: Path) -> bytes:
    with prefix_errors(path):
        return path.read_bytes() if path.exists() else b""


def _timestamp() -> str:
    return datetime.now().strftime("%Y-%m-%d_%H-%M-%S")


def _unused(path: Path) -> Path:
    while path.exists():
        path = path.with_name(f"{path.stem}+{path.suffix}")
    return path
