"""Running many inputs into one cohort: only those that are new or have changed, and safely beside other commands."""

import itertools
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from edgewalk.console import tell
from edgewalk.errors import InputError, first_line, prefix_errors
from edgewalk.files import atomic_write, fingerprint
from edgewalk.own_files import RESERVED_NAMES
from edgewalk.results.cohort import Cohort
from edgewalk.results.folder import ResultFolder
from edgewalk.results.listing import Failure
from edgewalk.results.matching import KnownResults, Match
from edgewalk.results.method import Method
from edgewalk.results.names import candidate_names, name_parts
from edgewalk.results.refreshing import has_edited_tables, refresh_tables
from edgewalk.results.source import Input, Source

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


class Outcome(NamedTuple):
    lines: list[str]
    errors: Sequence[str]


@dataclass(frozen=True)
class _Task:
    input: Input
    name_parts: tuple[str, ...]
    match: Match


def run_batch(cohort: Cohort, inputs: Sequence[Input], method: Method, options: BatchOptions) -> bool:
    """Make a result of each input that lacks one. One that fails does not stop the others. Returns whether none did."""
    inputs = list({one.origin: one for one in inputs}.values())
    _forget_vanished_failures(cohort, inputs)
    if has_edited_tables(cohort):  # before any work, since they may be unreadable, or hold edits to what is redone
        refresh_tables(cohort).tell_edits_taken()
    known = KnownResults(cohort, method, inputs)
    names = name_parts(inputs, {name: Path(source.path) for name, source in known.sources.items() if source.path})
    named = [pair for position, pair in enumerate(zip(inputs, names, strict=True)) if options.shard.holds(position)]
    tasks = (_Task(one, parts, known.match(one, parts)) for one, parts in named)
    all_read = True
    try:
        with tqdm(total=len(named), unit="input", leave=False, disable=None) as bar:
            for outcome in _outcomes(_Worker(cohort, method, options.overwrite), tasks, min(options.jobs, len(named))):
                with tqdm.external_write_mode():
                    for line in outcome.lines:
                        tell(line)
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


def _outcomes(worker: _Worker, tasks: Iterable[_Task], jobs: int) -> Iterable[Outcome]:
    if jobs <= 1:
        return map(worker.run, tasks)
    from joblib import Parallel, delayed

    return Parallel(jobs, return_as="generator_unordered", batch_size=1)(delayed(worker.run)(task) for task in tasks)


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
        name = task.match.name or next(candidate_names(one, task.name_parts))
        cause = message.removeprefix(f"{one.path}: ")
        self.cohort.note_failure(Failure(origin=one.origin, name=name, path=str(one.path), message=cause))
        return Outcome([], [message])

    def _in_its_folder(self, task: _Task) -> Outcome:
        """Work in the input's own folder if it has one, else in the first that is free."""
        one = task.input
        match = task.match
        claim = self.cohort.work_file("names", one.origin)  # another command may have named it since this one began
        earlier_names = [match.name, claim.read_text(encoding="utf-8") if claim.exists() else None]
        for name in itertools.chain(filter(None, earlier_names), candidate_names(one, task.name_parts)):
            if name.lower() in RESERVED_NAMES or name == match.given_away:
                continue
            with self.cohort.locked_result(name) as folder:
                if not folder.path.exists():
                    with atomic_write(claim) as path:
                        path.write_text(name, encoding="utf-8")
                    return self._create(one, folder, match)
                source = folder.read_source() if folder.holds_result() else None
                if source and (source.origin == one.origin or (name, source.origin) == (match.name, match.origin)):
                    return self._revisit(one, folder, source, match.is_out_of_date)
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

    def _create(self, one: Input, folder: ResultFolder, match: Match) -> Outcome:
        result_id = fingerprint(one.origin, one.content_fingerprint)  # another scan at this path gets other rows
        outcome = self._write(one, folder, self._source(one, result_id), self.cohort.unused_revision())
        if match.overlapping:
            outcome.lines.append(
                f"  Its files also gave {', '.join(match.overlapping)}, whose corrections it does not take."
                " Delete what you no longer need, so that nobody is counted twice."
            )
        return outcome

    def _revisit(self, one: Input, folder: ResultFolder, source: Source, is_out_of_date: bool) -> Outcome:
        if not one.path.exists() and not any(path.exists() for path in one.files):
            raise InputError(f"no such file or folder; {folder.path} is kept")
        change = self._change(one, folder, source)
        if change is None:
            return self._keep(one, folder, source, is_out_of_date)
        if not self.overwrite:
            raise InputError(f"{change} since {folder.path} was made; --overwrite redoes what has changed")
        return self._redo(one, folder, source)

    def _keep(self, one: Input, folder: ResultFolder, source: Source, is_out_of_date: bool) -> Outcome:
        """Bring the result of an unchanged input up to date with where that is, and with any edited files."""
        line = f"{folder.path}: already done"
        if source.status != one.status_fingerprint or source.origin != one.origin:
            folder.write_source(self._source(one, source.id, source.replaced))
        has_moved = source.path not in (None, str(one.path))
        if has_moved:
            line += f"; its input is now {one.path}"
        if has_moved or is_out_of_date:
            try:
                result = folder.revise()
            except InputError as error:
                return Outcome([line], [f"{folder.path}: {error}"])
            if is_out_of_date:
                line += f"; brought up to date with its files: {result.describe()}"
        return Outcome([line], self.method.complete(one, folder))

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
        first_revision = max(folder.last_revision() + 1, self.cohort.unused_revision())
        if not folder.holds_corrections():
            return self._write(one, folder, self._source(one, source.id, source.replaced), first_revision)
        with self.cohort.set_aside(name) as aside:
            replaced = aside.relative_to(self.cohort.out).as_posix()
            outcome = self._write(one, folder, self._source(one, source.id, replaced), first_revision)
        outcome.lines.append(f"  The corrected result that it replaces is kept in {aside}")
        return outcome

    def _write(self, one: Input, folder: ResultFolder, source: Source, first_revision: int) -> Outcome:
        result = self.method.write_result(one, folder, source, first_revision)
        return Outcome([f"{folder.path}: {result.describe()}"], result.errors())
