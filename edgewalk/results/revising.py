"""`edgewalk revise`, as far as it is the same for both jobs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from filelock import FileLock

from edgewalk.console import tell
from edgewalk.errors import InputError, prefix_errors
from edgewalk.results.cohort import Cohort
from edgewalk.results.folder import ResultFolder
from edgewalk.results.job import Job
from edgewalk.results.record import Correction, Note, Undo, Verdict, VerdictName
from edgewalk.results.refreshing import Refresh, has_edited_tables, refresh_tables
from edgewalk.results.result import Result

# From the result as it stands to the corrections that a job's own options ask for.
Corrector = Callable[[Any], Sequence[Correction]]


@dataclass(frozen=True, kw_only=True)
class Review:
    """The options that apply to any result."""

    reset: bool = False
    undo: str | None = None
    verdict: VerdictName | None = None
    note: str | None = None
    by: str | None = None

    @property
    def asks_for_nothing(self) -> bool:
        return self == Review(by=self.by)

    def corrections(self, result: Result, corrector: Corrector) -> list[Correction]:
        """Go back first, then correct, then judge."""
        corrections: list[Correction] = []
        if self.undo is not None:
            corrections.append(result.record.undo(self.undo))
        if self.reset:
            corrections += result.record.extended(corrections).reset()
        corrections += corrector(result.corrected(corrections))
        if self.verdict:
            corrections.append(Verdict(verdict=self.verdict))
        if self.note:
            corrections.append(Note(text=self.note))
        return corrections


def revise_result(job: Job, folder: ResultFolder, review: Review, corrector: Corrector = lambda _: ()) -> None:
    """Record what was edited and what is asked for in one result, and bring it and its cohort up to date."""
    cohort = Cohort.at(folder.path.parent, job)
    if cohort is None:
        with FileLock(folder.path / ".lock"):
            _revise(folder, review, corrector)
        return
    with cohort.lock("tables"):
        refresh = Refresh(cohort, review.by)
        refresh.take_edits()  # they came first, and --undo and --reset must see them
        refresh.tell_edits_taken()
        with cohort.locked_result(folder.path.name):
            _revise(folder, review, corrector)
        try:
            refresh.write_tables()
        except InputError as error:
            tell(f"Saved, but the tables do not show it until `edgewalk revise {cohort.out}` can write them: {error}")
        refresh.tell_edits_left()


def _revise(folder: ResultFolder, review: Review, corrector: Corrector) -> None:
    made: list[Correction] = []

    def decide(current: Result) -> list[Correction]:
        made.extend(review.corrections(current, corrector))
        return made

    with prefix_errors(folder.path):
        result = folder.revise(decide, review.by)
    for undo in (entry for entry in made if isinstance(entry, Undo)):
        tell(f"Undone: {'; '.join(result.record.entries[number - 1].describe() for number in undo.numbers)}")
    tell(f"{folder.path}: {result.describe()}")
    tell(f"In force: {'; '.join(result.record.standing()) or 'no corrections'}.")


def tell_history(job: Job, folder: ResultFolder) -> None:
    for line in folder.read().record.history() or ["No corrections."]:
        tell(line)
    cohort = Cohort.at(folder.path.parent, job)
    if cohort and has_edited_tables(cohort):
        tell(f"A table was saved since. Any edits in it come next, once `edgewalk revise {cohort.out}` takes them.")


def revise_cohort(cohort: Cohort, by: str | None) -> bool:
    """Take every edit in the cohort's tables and files. Returns whether all could be taken."""
    refresh = refresh_tables(cohort, by, edited_files_too=True)
    for name, result in refresh.revised.items():
        tell(f"{cohort.out / name}: {result.describe()}")
    for problem in refresh.problems:
        tell(problem, is_error=True)
    if not refresh.revised and not refresh.problems:
        tell("No result has changed.")
    return not refresh.problems
