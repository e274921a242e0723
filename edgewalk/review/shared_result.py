"""One result, shared by the server's threads and with any other command."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from edgewalk.errors import InputError
from edgewalk.results.cohort import Cohort
from edgewalk.results.listing import file_stamp
from edgewalk.results.record import Correction
from edgewalk.results.result import Result
from edgewalk.results.stored import ANSWER, CORRECTIONS, RESULT, SOURCE


class OutdatedError(InputError):
    """The page showed an earlier revision."""


class SharedResult:
    """A change writes the record alone, and does not wait for `derive`, which holds the result's lock for both."""

    def __init__(self, cohort: Cohort, name: str, by: str | None, on_change: Callable[[str], None]) -> None:
        self.cohort = cohort
        self.name = name
        self.by = by
        self.on_change = on_change
        self.folder = cohort.job.folder_type(cohort.out / name)
        self._turn = threading.Lock()  # taken before the result's lock
        self._is_deriving = False
        self._kept: tuple[list[int], Result] | None = None  # with the stamps of the files that it came from

    def read(self) -> Result:
        with self._held():
            return self._current()

    def forget(self) -> None:
        self._kept = None

    def change(self, revision: int | None, decide: Callable[[Result], Sequence[Correction]]) -> tuple[Result, Result]:
        """Keep corrections to the result as it was at `revision`. Returns it before and after. An error keeps none."""
        with self._held():
            before = self._current()
            if revision is not None and revision != before.record.revision:
                raise OutdatedError("this result was changed elsewhere, and is now shown as it stands")
            after = before.corrected(
                correction.model_copy(update={"by": self.by, "with_previous": number > 0})
                for number, correction in enumerate(decide(before))
            )
            if after is not before:
                self._keep(after)
            return before, after

    def derive(self) -> None:
        """Bring the mask, the report and the rest up to the record."""
        with ExitStack() as result_lock:
            with self._turn:
                result_lock.enter_context(self.cohort.locked_result(self.name))
                result = self._current()
                if self.folder.is_version_1:
                    return
                self._is_deriving = True
            try:
                self.folder.derive(result)
            finally:
                with self._turn:
                    self._is_deriving = False

    @contextmanager
    def _held(self) -> Iterator[None]:
        with self._turn, ExitStack() as result_lock:
            if not self._is_deriving:
                result_lock.enter_context(self.cohort.locked_result(self.name))
            yield

    def _current(self) -> Result:
        """Give the result as it is on disk. A mask that was painted meanwhile goes into the record first."""
        kept, stamps = self._kept, self._stamps()
        if kept is None or kept[0] != stamps:
            self._check_is_inside()
            kept = self._kept = stamps, self.folder.read()
        result = kept[1]
        if not self._is_deriving and (edited := self.folder.with_file_edits(result, self.by)) is not result:
            self._keep(edited)
            return edited
        return result

    def _keep(self, result: Result) -> None:
        if self.folder.is_version_1:
            self.folder.upgrade()
        self.folder.write_record(result)
        self._kept = self._stamps(), result
        self.on_change(self.name)

    def _stamps(self) -> list[int]:
        return [file_stamp(self.folder.path / name) for name in (ANSWER, CORRECTIONS)]

    def _check_is_inside(self) -> None:
        out = self.cohort.out.resolve()
        for name in (ANSWER, CORRECTIONS, RESULT, SOURCE, *self.folder.own_files):
            path = self.folder.path / name
            if not all(one.resolve().is_relative_to(out) for one in (path, *path.glob("*"))):
                raise InputError(f"{self.name}: is linked to files outside the output folder, which are not served")
