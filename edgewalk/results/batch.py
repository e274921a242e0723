"""Running many inputs into one cohort: only those that are new or have changed, and safely beside other commands."""

import itertools
import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from tqdm import tqdm

from edgewalk.console import tell
from edgewalk.errors import InputError, first_line, prefix_errors
from edgewalk.files import atomic_write, fingerprint
from edgewalk.results.cohort import RESERVED_NAMES, Cohort
from edgewalk.results.folder import ResultFolder
from edgewalk.results.listing import Failure
from edgewalk.results.names import candidate_names, could_be_named, name_parts
from edgewalk.results.refreshing import has_edited_tables, refresh_tables
from edgewalk.results.result import Result
from edgewalk.results.source import Input, Source

AnyFolder = TypeVar("AnyFolder", bound=ResultFolder)
LONGEST_CAUSE = 200  # characters of a library's own message


class Shard(NamedTuple):
    """One of `total` commands that share the same inputs, counted from 1."""

    number: int
    total: int

    def holds(self, position: int) -> bool:
        return position % self.total == self.number - 1


EVERYTHING = Shard(1, 1)


@dataclass(frozen=True)
class BatchOptions:
    overwrite: bool = False
    shard: Shard = EVERYTHING
    jobs: int = 1


class Method(ABC, Generic[AnyFolder]):
    """A job's model with the command's options. It is sent to worker processes, so it names the model."""

    @abstractmethod
    def settings(self) -> object:
        """Give the plain values that change a result."""

    @abstractmethod
    def version_1_statuses(self, one: Input, out: Path) -> Iterator[str]:
        """Yield each `status` that version 1 could have stored for this input, unchanged."""

    @abstractmethod
    def version_1_origins(self, one: Input) -> list[str]:
        """List the fingerprints that version 1 could have known this input by."""

    @abstractmethod
    def repeats_version_1(self, one: Input, folder: AnyFolder) -> bool:
        """Run the model, and tell whether it answers as in this result. Version 1 kept no fingerprint of content."""

    @abstractmethod
    def write_result(self, one: Input, folder: AnyFolder, source: Source, first_revision: int) -> Result:
        """Run the model on the input, and create its result's folder."""

    def complete(self, one: Input, folder: AnyFolder) -> list[str]:
        """Add to a finished result any extra files that were asked for. Returns errors that it holds."""
        return []


class Outcome(NamedTuple):
    line: str | None
    errors: Sequence[str]


@dataclass(frozen=True)
class _Task:
    input: Input
    name_parts: tuple[str, ...]
    known_as: str | None  # the result that is taken to be this input's
    known_origin: str | None  # as that result has it


def run_batch(cohort: Cohort, inputs: Sequence[Input], method: Method, options: BatchOptions) -> bool:
    """Make a result of each input that lacks one. One that fails does not stop the others. Returns whether none did."""
    inputs = list({one.origin: one for one in inputs}.values())
    _forget_vanished_failures(cohort, inputs)
    if has_edited_tables(cohort):  # before any work, since they may be unreadable, or hold edits to what is redone
        refresh_tables(cohort).tell_edits_taken()
    known = _KnownResults(cohort, method, inputs)
    names = name_parts(inputs, {name: Path(source.path) for name, source in known.sources.items() if source.path})
    named = [pair for position, pair in enumerate(zip(inputs, names, strict=True)) if options.shard.holds(position)]
    tasks = (known.task_for(one, parts) for one, parts in named)
    all_read = True
    try:
        with tqdm(total=len(named), unit="input", leave=False, disable=None) as bar:
            for outcome in _outcomes(_Worker(cohort, method, options.overwrite), tasks, min(options.jobs, len(named))):
                with tqdm.external_write_mode():
                    if outcome.line:
                        tell(outcome.line)
                    for error in outcome.errors:
                        tell(error, is_error=True)
                all_read &= not outcome.errors
                bar.update()
    finally:
        refresh = refresh_tables(cohort)
        refresh.tell_edits_taken()
        refresh.tell_edits_left()
    return all_read


def _forget_vanished_failures(cohort: Cohort, inputs: Sequence[Input]) -> None:
    """Forget what is gone, and what a search of its folder no longer gives, such as half of a completed pair."""
    asked_for = {one.origin for one in inputs}
    searched = {one.root for one in inputs}
    for failure in cohort.failures():
        path = Path(failure.path)
        if failure.origin not in asked_for and (not os.path.exists(path) or searched & {path, *path.parents}):
            cohort.forget_failure(failure.origin)


def _outcomes(worker: "_Worker", tasks: Iterable[_Task], jobs: int) -> Iterable[Outcome]:
    if jobs <= 1:
        return map(worker.run, tasks)
    from joblib import Parallel, delayed

    return Parallel(jobs, return_as="generator_unordered", batch_size=1)(delayed(worker.run)(task) for task in tasks)


class _KnownResults:
    """Finds an input's result among those that were there when the batch began."""

    def __init__(self, cohort: Cohort, method: Method, inputs: Sequence[Input]) -> None:
        self.method = method
        self.sources = {
            name: Source(**listing["source"]) for name, listing in cohort.results().items() if listing["source"]
        }
        # Of a result and a user's copy of it, the shorter name is likelier to be the first.
        self.by_origin = {self.sources[name].origin: name for name in sorted(self.sources, key=len, reverse=True)}
        asked_for = {one.origin for one in inputs}
        self.spare_by_content = defaultdict(list)
        for name, source in self.sources.items():
            if source.content and source.origin not in asked_for:
                self.spare_by_content[source.content].append(name)

    def task_for(self, one: Input, parts: tuple[str, ...]) -> _Task:
        name = self.by_origin.get(one.origin) or self._known_otherwise(one) or self._moved_or_copied(one, parts)
        return _Task(one, parts, name, self.sources[name].origin if name else None)

    def _known_otherwise(self, one: Input) -> str | None:
        origins = [*map(one.origin_at, one.other_paths), *self.method.version_1_origins(one)]
        return next((self.by_origin[origin] for origin in origins if origin in self.by_origin), None)

    def _moved_or_copied(self, one: Input, parts: tuple[str, ...]) -> str | None:
        """Find a result of the same content whose input has gone, or that this one is named like."""
        if not self.spare_by_content or not one.files:
            return None
        try:
            spare = self.spare_by_content.get(one.content_fingerprint, [])
        except OSError:
            return None  # reading it will say why
        own_name = next(candidate_names(one, parts))
        for name in sorted(spare, key=lambda name: name != own_name):
            was_at = Path(self.sources[name].path or "")
            is_nested = was_at.is_relative_to(one.path) or one.path.is_relative_to(was_at)
            is_named_alike = name == own_name or (was_at.name == one.path.name and could_be_named(one, name))
            if is_named_alike or is_nested or not was_at.exists():
                spare.remove(name)
                return name
        return None


@dataclass(frozen=True)
class _Worker:
    cohort: Cohort
    method: Method
    overwrite: bool

    def run(self, task: _Task) -> Outcome:
        one = task.input
        try:
            with prefix_errors(one.path), self.cohort.lock("input", one.origin):
                outcome = self._in_its_folder(task)
            self.cohort.forget_failure(one.origin)
            return outcome
        except InputError as error:
            message = str(error)
        except Exception as error:  # whatever one odd file sets off in a library, the others must still run
            cause = f"{type(error).__name__}: {first_line(error)[:LONGEST_CAUSE]}"
            message = f"{one.path}: could not be processed ({cause})"
        name = task.known_as or next(candidate_names(one, task.name_parts))
        cause = message.removeprefix(f"{one.path}: ")
        self.cohort.note_failure(Failure(origin=one.origin, name=name, path=str(one.path), message=cause))
        return Outcome(None, [message])

    def _in_its_folder(self, task: _Task) -> Outcome:
        """Work in the input's own folder if it has one, else in the first that is free."""
        one = task.input
        claim = self.cohort.work_file("names", one.origin)  # another command may have named it since this one began
        earlier_names = [task.known_as, claim.read_text(encoding="utf-8") if claim.exists() else None]
        for name in itertools.chain(filter(None, earlier_names), candidate_names(one, task.name_parts)):
            if name.lower() in RESERVED_NAMES:
                continue
            with self.cohort.locked_result(name) as folder:
                if not folder.path.exists():
                    with atomic_write(claim) as path:
                        path.write_text(name, encoding="utf-8")
                    return self._write(one, folder, self._source(one, one.origin), first_revision=0)
                source = folder.read_source() if folder.holds_result() else None
                if source and (
                    source.origin == one.origin or (name, source.origin) == (task.known_as, task.known_origin)
                ):
                    return self._revisit(one, folder, source)
        raise AssertionError("there is always another name")

    def _source(self, one: Input, result_id: str, replaced: str | None = None) -> Source:
        return Source(
            id=result_id,
            origin=one.origin,
            path=str(one.path),
            status=one.status_fingerprint,  # taken before the files are read, so that a change meanwhile is seen
            content=one.content_fingerprint,
            settings=fingerprint(self.method.settings()),
            replaced=replaced,
        )

    def _revisit(self, one: Input, folder: ResultFolder, source: Source) -> Outcome:
        if not one.path.exists() and not any(path.exists() for path in one.files):
            raise InputError(f"no such file or folder; {folder.path} is kept")
        change = self._change(one, folder, source)
        if change is None:
            if source.status != one.status_fingerprint or source.origin != one.origin:
                folder.write_source(self._source(one, source.id, source.replaced))
            return Outcome(f"{folder.path}: already done", self.method.complete(one, folder))
        if not self.overwrite:
            raise InputError(f"{change} since {folder.path} was made; --overwrite redoes what has changed")
        return self._redo(one, folder, source)

    def _change(self, one: Input, folder: ResultFolder, source: Source) -> str | None:
        if source.is_version_1:
            is_untouched = source.status in self.method.version_1_statuses(one, self.cohort.out)
            if is_untouched or self.method.repeats_version_1(one, folder):
                return None
            return "it, the model or the options have changed"
        if source.status != one.status_fingerprint and source.content != one.content_fingerprint:
            return "it has changed"
        return None if source.settings == fingerprint(self.method.settings()) else "the model or options have changed"

    def _redo(self, one: Input, folder: ResultFolder, source: Source) -> Outcome:
        name = folder.path.name
        first_revision = folder.last_revision() + 1
        if not folder.holds_corrections():
            return self._write(one, folder, self._source(one, source.id, source.replaced), first_revision)
        with self.cohort.set_aside(name) as aside:
            replaced = aside.relative_to(self.cohort.out).as_posix()
            line, errors = self._write(one, folder, self._source(one, source.id, replaced), first_revision)
        return Outcome(f"{line} The corrected result that it replaces is kept in {aside}", errors)

    def _write(self, one: Input, folder: ResultFolder, source: Source, first_revision: int) -> Outcome:
        result = self.method.write_result(one, folder, source, first_revision)
        return Outcome(f"{folder.path}: {result.describe()}", result.errors())
