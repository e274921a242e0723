"""What a result of either job is: the model's answer and the user's corrections, from which all else follows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, Self

from edgewalk.flags import NOT_MEASURED
from edgewalk.results.record import Correction, Record, VerdictName


class Result(ABC):
    name: str
    record: Record

    @abstractmethod
    def with_record(self, record: Record) -> Self:
        """Derive the result of the same answer under other corrections."""

    @abstractmethod
    def as_json(self) -> dict[str, Any]:
        """Give what `result.json` says of it."""

    @abstractmethod
    def describe(self) -> str:
        """Sum it up in one line."""

    def errors(self) -> list[str]:
        """List the files in it that could not be read."""
        return []

    def corrected(self, corrections: Iterable[Correction]) -> Self:
        record = self.record.extended(corrections)
        return self if record.revision == self.record.revision else self.with_record(record)

    @property
    def verdict(self) -> VerdictName | None:
        return self.record.verdict()

    @property
    def verdict_note(self) -> str:
        return self.record.note()


def reviewed_confidence(confidence: float, verdict: VerdictName | None) -> float:
    """Let a verdict settle the doubt. A rejected result stays doubtful, so that no filter takes it for a good one."""
    if verdict is None:
        return confidence
    return 1.0 if verdict == "accepted" else NOT_MEASURED
