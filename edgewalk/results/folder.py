"""One result's folder. It appears only when it is whole, and is revised in place."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from edgewalk.errors import InputError
from edgewalk.results import version1
from edgewalk.results.record import Correction, Record
from edgewalk.results.result import Result
from edgewalk.results.source import Source
from edgewalk.results.stored import ANSWER, CORRECTIONS, FORMAT_VERSION, REPORT, RESULT, SOURCE, read_json, write_json

PARTIAL = ".partial"
PREVIOUS = ".previous"


class ResultFolder[AnyResult: Result](ABC):
    """Callers hold the result's lock while they write. The order of writes makes a kill at any point harmless."""

    task: ClassVar[str]
    record_type: ClassVar[type[Record]]
    own_files: ClassVar[tuple[str, ...]]  # beside those of every result; anything else in the folder is the user's
    editable_files: ClassVar[tuple[str, ...]] = ()  # derived files that users may edit

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def _read_answer(self, record: Record) -> AnyResult: ...

    @abstractmethod
    def _read_version_1(self) -> AnyResult:
        """Recover an answer and a record from the files of version 1, which kept them mixed."""

    @abstractmethod
    def _write_answer(self, result: AnyResult) -> None:
        """Write the images and then `answer.json`, which marks the folder as of this version."""

    @abstractmethod
    def _write_derived(self, result: AnyResult, source: Source | None) -> dict[str, Any]:
        """Write all derived files but `result.json`. Returns what that must also note about them."""

    def _file_edits(self, result: AnyResult) -> list[Correction]:
        """Find what the user has changed in `editable_files`."""
        return []

    def _editable_files_changed(self, summary: dict[str, Any]) -> bool:
        """Tell cheaply whether `_file_edits` could find anything."""
        return False

    def _check_writable(self, result: AnyResult, is_new: bool) -> None:  # noqa: B027
        """Refuse a revision whose derived files could not be made, before any of it is kept."""

    @property
    def is_version_1(self) -> bool:
        return not (self.path / ANSWER).exists() and read_json(self.path / RESULT)["format_version"] == 1

    def read(self) -> AnyResult:
        """Derive the result from the answer and the record. Nothing is written."""
        if self.is_version_1:
            return self._read_version_1()
        return self._read_answer(self.read_record())

    def read_record(self) -> Record:
        return self.record_type.read(self.path / CORRECTIONS)

    def read_source(self) -> Source | None:
        if (self.path / SOURCE).exists():
            return Source.read(self.path / SOURCE)
        return version1.source_of(read_json(self.path / RESULT)) if self.is_version_1 else None

    def write_source(self, source: Source) -> None:
        source.write(self.path / SOURCE)

    def read_summary(self) -> dict[str, Any]:
        """Read `result.json`, or derive it where it is deleted, of version 1, or left behind the record by a kill."""
        if (self.path / RESULT).exists():
            summary = read_json(self.path / RESULT)
            if self._is_current(summary) or self._lists_version_1_as_it_is():
                return summary
        return summary_of(self.read())

    def _is_current(self, summary: dict[str, Any]) -> bool:
        """Tell whether a summary was read from an up-to-date `result.json`. A derived one has no version."""
        return summary.get("format_version") == FORMAT_VERSION and summary["revision"] == self.last_revision()

    def _lists_version_1_as_it_is(self) -> bool:
        """Tell whether version 1's `result.json` has all that the tables need."""
        return False

    def needs_revising(self, summary: dict[str, Any]) -> bool:
        """Tell whether files were edited or deleted, or a kill left them behind the record."""
        if not all((self.path / name).exists() for name in (RESULT, REPORT)):
            return True
        if (self.path / ANSWER).exists() and not self._is_current(summary):
            return True
        return self._editable_files_changed(summary)

    def last_revision(self) -> int:
        """Give the highest revision that a table may show of this result."""
        try:
            return self.read_record().revision
        except InputError:
            return 0  # in version 1 there is no record

    def holds_result(self) -> bool:
        return task_of(self.path) == self.task

    def holds_corrections(self) -> bool:
        try:
            result = self.read()
            return bool(result.record.entries or result.as_json()["edited"] or self._file_edits(result))
        except InputError:
            return True  # what cannot be read may well be the user's work

    def revise(
        self, decide: Callable[[AnyResult], Sequence[Correction]] = lambda _: (), by: str | None = None
    ) -> AnyResult:
        """Record edited files, then what `decide` asks for, and derive all again. An error changes nothing."""
        stored = self.read()
        source = self.read_source()
        result = self.with_file_edits(stored, by)
        result = result.corrected(_signed(decide(result), by))
        self._check_writable(result, is_new=False)
        if self.is_version_1:
            self._write_originals(stored, source)
        result.record.write(self.path / CORRECTIONS)
        self._derive(result, source)
        return result

    def with_file_edits(self, result: AnyResult, by: str | None) -> AnyResult:
        return result.corrected(_signed(self._file_edits(result), by))

    def upgrade(self) -> None:
        """Give a result of version 1 an answer and a record of their own."""
        self._write_originals(self.read(), self.read_source())

    def write_record(self, result: AnyResult) -> None:
        """Keep corrections now, and leave the rest to `derive`. Until then the folder is as a kill would leave it."""
        result.record.write(self.path / CORRECTIONS)
        with (self.path / CORRECTIONS).open("ab") as written:
            os.fsync(written.fileno())

    def derive(self, result: AnyResult) -> None:
        """Write the derived files of a result whose record is kept, with any edits to its files."""
        self._check_writable(result, is_new=False)
        self._derive(result, self.read_source())

    def create(self, result: AnyResult, source: Source | None, overwrite: bool) -> None:
        """Write a new result, in the place of any earlier one. Files that the user added are carried over."""
        if self.path.exists() and any(self.path.iterdir()) and not (overwrite and self.holds_result()):
            raise InputError(f"{self.path}: is not empty, and only an earlier result can be overwritten, on request")
        self._check_writable(result, is_new=True)
        own = {ANSWER, CORRECTIONS, SOURCE, RESULT, REPORT, *self.own_files}
        final = self.path
        with replacing_folder(final) as partial:
            if final.exists():
                shutil.copytree(
                    final, partial, dirs_exist_ok=True, ignore=lambda at, _: own if Path(at) == final else ()
                )
            self.path = partial
            try:
                self._write_originals(result, source)
                self._derive(result, source)
            finally:
                self.path = final

    def _write_originals(self, result: AnyResult, source: Source | None) -> None:
        if source:
            self.write_source(source)
        result.record.write(self.path / CORRECTIONS)
        self._write_answer(result)

    def _derive(self, result: AnyResult, source: Source | None) -> None:
        about_files = self._write_derived(result, source)
        summary = {"task": self.task, **summary_of(result), "source": source.path if source else None}
        write_json(self.path / RESULT, summary | about_files)


def summary_of(result: Result) -> dict[str, Any]:
    reviewed = {"verdict": result.verdict, "verdict_note": result.verdict_note, "revision": result.record.revision}
    return result.as_json() | reviewed


def _signed(corrections: Sequence[Correction], by: str | None) -> list[Correction]:
    return [correction.model_copy(update={"by": by}) for correction in corrections]


def task_of(folder: Path) -> str | None:
    """Give `lv` or `cscr` for a result's folder, and None for any other."""
    for name in (RESULT, ANSWER):
        try:
            return read_json(folder / name).get("task")
        except InputError:
            continue
    return None


@contextmanager
def replacing_folder(folder: Path) -> Iterator[Path]:
    """Yield a folder to fill, which takes `folder`'s place only once it is whole."""
    partial = folder.with_name(f".{folder.name}{PARTIAL}")
    previous = folder.with_name(f".{folder.name}{PREVIOUS}")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    try:
        yield partial
        if folder.exists():
            shutil.rmtree(previous, ignore_errors=True)
            folder.rename(previous)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
        finish_replacing(folder)


def finish_replacing(folder: Path) -> None:
    """Tidy up after `replacing_folder`, also if it was killed between its two moves."""
    previous = folder.with_name(f".{folder.name}{PREVIOUS}")
    if previous.exists() and not folder.exists():
        previous.rename(folder)
    shutil.rmtree(previous, ignore_errors=True)
