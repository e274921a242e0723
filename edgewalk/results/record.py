"""A user's corrections to one result, in order. Entries are only ever added: undoing one is an entry too."""

import operator
from collections.abc import Hashable, Iterable
from datetime import UTC, datetime
from typing import Literal, Self

from pydantic import Field

from edgewalk.errors import InputError
from edgewalk.results.stored import Stored

VerdictName = Literal["accepted", "rejected"]


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Correction(Stored):
    time: str | None = Field(default_factory=_now)  # None where it was made before there was a record
    by: str | None = None
    row_key: str | None = None  # of the table's row in which it was typed
    with_previous: bool = False  # one step of a review made both, so they are undone together

    def describe(self) -> str:
        raise NotImplementedError

    @property
    def subject(self) -> Hashable:
        """What it decides, if a later correction can decide the same and so replace it."""
        return id(self)


class Undo(Correction):
    kind: Literal["undo"] = "undo"
    numbers: list[int]  # of earlier entries, counted from 1
    is_reset: bool = False

    def describe(self) -> str:
        return f"{'reset, which ' if self.is_reset else ''}undid {', '.join(map(str, self.numbers))}"


class Verdict(Correction):
    kind: Literal["verdict"] = "verdict"
    verdict: VerdictName | None  # None takes an earlier one back
    scan: int | None = None  # one B-scan of an examination; None is the whole result

    def describe(self) -> str:
        return (self.verdict or "verdict cleared") + _of_scan(self.scan)

    @property
    def subject(self) -> Hashable:
        return self.kind, self.scan


class Note(Correction):
    kind: Literal["note"] = "note"
    text: str
    scan: int | None = None
    rewrites: bool = False  # it stands for all earlier notes, as an edited cell of a table does

    def describe(self) -> str:
        return f"note{_of_scan(self.scan)}: {self.text}"


def _of_scan(scan: int | None) -> str:
    return "" if scan is None else f" (scan {scan})"


def _is_plain_undo(entry: Correction) -> bool:
    return isinstance(entry, Undo) and not entry.is_reset


class Record[Entry: Correction](Stored):
    entries: tuple[Entry, ...] = ()
    # Each entry raises the revision by one. Tables and derived files say which revision they show, so that what
    # is merely out of date is never taken for an edit. A redone result counts on from the one that it replaced.
    first_revision: int = 0

    @property
    def revision(self) -> int:
        return self.first_revision + len(self.entries)

    def at(self, revision: int) -> Self:
        return self.model_copy(update={"entries": self.entries[: revision - self.first_revision]})

    def extended(self, corrections: Iterable[Correction]) -> Self:
        return self.model_copy(update={"entries": (*self.entries, *corrections)})

    def added_to(self, earlier: Record) -> tuple[Entry, ...] | None:
        """Give the entries by which `extended` made this record from another, or None if it did not."""
        count = len(earlier.entries)
        goes_on = count <= len(self.entries) and all(map(operator.is_, earlier.entries, self.entries, strict=False))
        return self.entries[count:] if goes_on else None

    def _numbers_not_undone(self) -> list[int]:
        """List the entries that have an effect. An undo that was itself undone has none."""
        undone: set[int] = set()
        numbers = []
        for number in range(len(self.entries), 0, -1):
            entry = self.entries[number - 1]
            if number in undone:
                continue
            if isinstance(entry, Undo):
                undone.update(entry.numbers)
            numbers.append(number)
        return numbers[::-1]

    def numbers_in_force(self) -> list[int]:
        return [number for number in self._numbers_not_undone() if not isinstance(self.entries[number - 1], Undo)]

    def in_force[Kind: Correction](self, kind: type[Kind]) -> list[Kind]:
        entries = (self.entries[number - 1] for number in self.numbers_in_force())
        return [entry for entry in entries if isinstance(entry, kind)]

    def standing(self) -> list[str]:
        """Describe the corrections in force, without notes and without those that later ones have replaced."""
        entries = [entry for entry in self.in_force(Correction) if not isinstance(entry, Note)]
        latest = {entry.subject: entry for entry in entries}
        return [entry.describe() for entry in entries if latest[entry.subject] is entry]

    def verdict(self, scan: int | None = None) -> VerdictName | None:
        """Give a scan's own verdict if it has one, else the whole result's, unless that was cleared for the scan."""
        own = latest = None
        for entry in self.in_force(Verdict):
            if entry.scan == scan:
                own = entry.verdict
            if entry.scan in (scan, None):
                latest = entry.verdict
        return own or latest

    def note(self, scan: int | None = None) -> str:
        texts: list[str] = []
        for entry in self.in_force(Note):
            if entry.scan == scan:
                texts = [entry.text] if entry.rewrites else [*texts, entry.text]
        return "; ".join(filter(None, texts))

    def undo(self, which: str) -> Undo:
        """Make the entry that undoes a numbered one, or the `last` correction or reset that is not undone."""
        in_force = self.numbers_in_force()
        if which.lower() == "last":
            for number in reversed(self._numbers_not_undone()):
                entry = self.entries[number - 1]
                if not isinstance(entry, Undo) or entry.is_reset:
                    return Undo(numbers=[number])
            raise InputError("there is no correction to undo")
        if not which.isdecimal() or not 1 <= int(which) <= len(self.entries):
            raise InputError(f"--undo {which}: give `last`, or a number that --history lists")
        undo = Undo(numbers=[int(which)])
        if self.extended([undo]).numbers_in_force() == in_force:
            raise InputError(f"--undo {which}: that is already undone")
        return undo

    def step_back(self) -> Undo | None:
        """Make the entry that undoes the last step, which may have added several entries. None if there is no step."""
        numbers: list[int] = []
        for number in reversed(self._numbers_not_undone()):
            entry = self.entries[number - 1]
            if _is_plain_undo(entry):
                continue
            if numbers and number != numbers[0] - 1:
                break
            numbers.insert(0, number)
            if not entry.with_previous:
                break
        return Undo(numbers=numbers) if numbers else None

    def step_forward(self) -> Undo | None:
        """Make the entry that takes back the last undo. None if there is none, or a correction has followed it."""
        for number in reversed(self._numbers_not_undone()):
            entry = self.entries[number - 1]
            if not isinstance(entry, Undo) or entry.is_reset:
                break
            if not any(_is_plain_undo(self.entries[undone - 1]) for undone in entry.numbers):
                return Undo(numbers=[number])
        return None

    def reset(self) -> list[Undo]:
        """Make the entry that goes back to the model's answer, if one is needed. Notes stay."""
        numbers = [number for number in self.numbers_in_force() if not isinstance(self.entries[number - 1], Note)]
        return [Undo(numbers=numbers, is_reset=True)] if numbers else []

    def history(self) -> list[str]:
        in_force = set(self.numbers_in_force())
        lines = []
        for number, entry in enumerate(self.entries, 1):
            state = "" if number in in_force or isinstance(entry, Undo) else " (undone)"
            signature = ", ".join(filter(None, (entry.time, entry.by))) or "time unknown"
            lines.append(f"{number}. {entry.describe()}{state} [{signature}]")
        return lines
