"""What the reports of both jobs share: the way back to the index, the source, and the record of corrections."""

from pathlib import Path
from typing import Any, NamedTuple

from edgewalk.results.cohort import is_cohort
from edgewalk.results.pages import write_page
from edgewalk.results.record import Record, Undo
from edgewalk.results.result import Result
from edgewalk.results.source import Source

MOST_PRINTED_ENTRIES = 8  # the latest; with more, a heart's report may run past two pages


class Card(NamedTuple):
    """One of the figures at the top of a report."""

    label: str
    text: str
    unit: str = ""
    withheld_because: str = ""


class HistoryLine(NamedTuple):
    number: int
    what: str
    when: str
    by: str
    is_undone: bool


def write_report_page(
    path: Path, template: str, task: str, result: Result, source: Source | None, cards: list[Card], **values: Any
) -> None:
    write_page(
        path,
        template,
        task=task,
        result=result,
        source=source,
        has_index=is_cohort(path.parent.parent, task),
        cards=cards,
        causes=_labels_by_cause(cards),
        in_force=result.record.standing(),
        history=_history(result.record),
        most_printed=MOST_PRINTED_ENTRIES,
        **values,
    )


def _labels_by_cause(cards: list[Card]) -> dict[str, list[str]]:
    labels: dict[str, list[str]] = {}
    for card in cards:
        if card.withheld_because:
            words = [word if word.isupper() else word.lower() for word in card.label.split()]
            labels.setdefault(card.withheld_because, []).append(" ".join(words))
    return labels


def _history(record: Record) -> list[HistoryLine]:
    in_force = set(record.numbers_in_force())
    return [
        HistoryLine(
            number=number,
            what=entry.describe(),
            when=entry.time.replace("T", " ").replace("+00:00", " UTC") if entry.time else "unknown",
            by=entry.by or "",
            is_undone=number not in in_force and not isinstance(entry, Undo),
        )
        for number, entry in enumerate(record.entries, 1)
    ]
