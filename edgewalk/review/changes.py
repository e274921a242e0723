"""What the page may ask of any result. Each change becomes corrections, which the record keeps."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from edgewalk.errors import InputError
from edgewalk.results.record import Correction, Note, Verdict, VerdictName

LONGEST_NOTE = 5000  # characters
MOST_STROKE_POINTS = 5000

Coordinate = Annotated[float, Field(allow_inf_nan=False, ge=-1e5, le=1e5)]
Point = tuple[Coordinate, Coordinate]
Stroke = Annotated[list[Point], Field(min_length=2, max_length=MOST_STROKE_POINTS)]
Text = Annotated[str, Field(max_length=LONGEST_NOTE)]


@dataclass
class Context:
    model: str | None  # whose agents retrace
    walk: list[list[float]] = field(default_factory=list)  # a change leaves the agent's path here, to be shown


class Change(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    def corrections(self, result: Any, context: Context) -> list[Correction]:
        raise NotImplementedError


class Judge(Change):
    do: Literal["judge"]
    verdict: VerdictName | None
    note: Text = ""

    def corrections(self, result: Any, context: Context) -> list[Correction]:
        verdicts: list[Correction] = [] if self.verdict == result.verdict else [Verdict(verdict=self.verdict)]
        return verdicts + _notes(self.note)


class AddNote(Change):
    do: Literal["note"]
    note: Text

    def corrections(self, result: Any, context: Context) -> list[Correction]:
        return _notes(self.note)


class Step(Change):
    do: Literal["undo", "redo"]

    def corrections(self, result: Any, context: Context) -> list[Correction]:
        entry = result.record.step_back() if self.do == "undo" else result.record.step_forward()
        if entry is None:
            raise InputError(f"there is nothing to {self.do}")
        return [entry]


def _notes(text: str) -> list[Correction]:
    return [Note(text=text.strip())] if text.strip() else []
