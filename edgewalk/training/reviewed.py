"""An output folder as a data set, as far as both jobs are alike. Nothing in it is changed."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edgewalk.console import tell
from edgewalk.datamodules.cscr.label_tables import COLUMNS_USERS_ADD, Row, check_unambiguous, read_columns
from edgewalk.errors import InputError, prefix_errors
from edgewalk.files import natural_order
from edgewalk.models.model import Model
from edgewalk.results.cohort import Cohort, is_cohort
from edgewalk.results.folder import ResultFolder, task_of
from edgewalk.results.job import Job, Table
from edgewalk.results.refreshing import has_edited_tables
from edgewalk.results.stored import ANSWER
from edgewalk.tables import read_sheet

COMMANDS = {"lv": "segment", "cscr": "measure"}
ACCEPTED, CORRECTED = "accepted", "corrected"  # the states that are used; any other says why not
REJECTED, UNREVIEWED = "rejected", "unreviewed"


def is_output_folder(root: Path | None, job: Job) -> bool:
    if root is None or not root.is_dir():
        return False
    for task, command in COMMANDS.items():
        if task != job.task and is_cohort(root, task):
            raise InputError(f"{root}: holds the results of `edgewalk {command}`, which are data for the {task} task")
    return is_cohort(root, job.task)


def state_of(verdict: str | None, is_edited: bool) -> str:
    return verdict or (CORRECTED if is_edited else UNREVIEWED)


class ReviewedFolder:
    """Lists a folder's results, and keeps count of those that are used and left out."""

    def __init__(self, root: Path, job: Job, noun: str, scored: Model | None) -> None:
        """`noun` says what is counted. `scored` is the model that is to be scored on them, if any."""
        self.root = root
        self.job = job
        self.noun = noun
        self.scored = scored
        self.states: Counter[str] = Counter()
        self.own_answers = 0
        if has_edited_tables(Cohort(root, job)):
            raise self._behind("a table was saved since it was written")

    def _behind(self, cause: str) -> InputError:
        return InputError(f"{self.root}: {cause}; run `edgewalk revise {self.root}` first, to take in any edits")

    def results(self) -> Iterator[tuple[ResultFolder, dict[str, Any]]]:
        """Yield each result's folder with its summary, which spares reading the images of those left out."""
        for path in sorted(self.root.glob("[!.]*/"), key=lambda path: natural_order(path.name)):
            if task_of(path) != self.job.task and not (path / ANSWER).exists():
                continue
            folder = self.job.folder_type(path)
            with prefix_errors(path):
                summary = folder.read_summary()
                has_changed = summary.get("verdict") != REJECTED and folder.needs_revising(summary)
            if has_changed:
                raise self._behind(f"the files of {path.name} have changed")
            yield folder, summary

    def users_columns(self, table: Table, *keys: str) -> dict[tuple[str, ...], Row]:
        """Read the `patient` and `fold` that a user has added to a table, by the result's name and other `keys`."""
        path = self.root / table.file
        if not path.exists():
            return {}
        keys = (table.name_column, *keys)
        sheet = read_sheet(path, keys)
        check_unambiguous(path, sheet, COLUMNS_USERS_ADD)
        return {
            tuple(row[key] for key in keys): {column: row[column] for column in COLUMNS_USERS_ADD if row.get(column)}
            for row in read_columns(sheet, (*keys, *COLUMNS_USERS_ADD)).values()
        }

    def count(self, state: str, model: dict[str, Any] | None = None) -> None:
        """Count one. `model` is the identity of the model that a used one came from."""
        self.states[state] += 1
        if model and self.scored and model.get("sha256") == self.scored.weights_sha256:
            self.own_answers += 1

    def tell_counts(self) -> None:
        """Say how many are used, and raise `InputError` if none is."""
        used = self.states[ACCEPTED] + self.states[CORRECTED]
        others = [f"{count} {state}" for state, count in self.states.items() if state not in (ACCEPTED, CORRECTED)]
        left_out = f"left out: {', '.join(others) or 'none'}"
        if not used:
            raise InputError(
                f"{self.root}: has no accepted or corrected {self.noun} to use ({left_out}); "
                f"accept a result with `edgewalk revise {self.root / 'NAME'} --accept`"
            )
        tell(
            f"{self.root}: using {used} of {self.states.total()} {self.noun} ({self.states[ACCEPTED]} accepted, "
            f"{self.states[CORRECTED]} corrected without a verdict); {left_out}."
        )
        if self.own_answers:
            tell(f"{self.own_answers} of them began as this model's own answers, so these scores flatter it.")
