"""From a row that a user has typed in to the corrections that they mean."""

from collections.abc import Mapping

from edgewalk.errors import InputError
from edgewalk.results.folder import summary_of
from edgewalk.results.job import Row, Table
from edgewalk.results.record import Correction, Note, Verdict, VerdictName
from edgewalk.results.result import Result
from edgewalk.results.row_keys import RowKey

VERDICTS: dict[str, VerdictName | None] = {
    "": None,
    "accept": "accepted",
    "accepted": "accepted",
    "reject": "rejected",
    "rejected": "rejected",
}


def row_corrections(
    result: Result, table: Table, index: int, typed: Mapping[str, str], key: RowKey | None
) -> list[Correction]:
    """Compare the row with what the user was shown in it, which may be older than the result as it now is."""
    if key and key.revision < result.record.first_revision:
        corrections = _kept_as_note(result, table, index, typed)
    else:
        shown = table.rows(summary_of(_as_shown(result, key)))[index]
        corrections = [*table.edits(typed, shown, result), *_review(typed, shown, result)]
    return [correction.model_copy(update={"row_key": str(key) if key else None}) for correction in corrections]


def _as_shown(result: Result, key: RowKey | None) -> Result:
    """Go back to the row's revision, with what was already taken from the same copy of it in a sheet left open."""
    if key is None or key.revision >= result.record.revision:
        return result
    taken = [entry for entry in result.record.entries if entry.row_key == str(key)]
    return result.with_record(result.record.at(key.revision).extended(taken))


def _review(typed: Mapping[str, str], shown: Row, result: Result) -> list[Correction]:
    corrections: list[Correction] = []
    scan = shown.get("scan")
    if "verdict" in typed:
        if typed["verdict"].lower() not in VERDICTS:
            raise InputError(f"the verdict {typed['verdict']!r} is not accepted, rejected or empty")
        verdict = VERDICTS[typed["verdict"].lower()]
        if verdict != shown["verdict"] and verdict != result.record.verdict(scan):
            corrections.append(Verdict(verdict=verdict, scan=scan))
    text = typed.get("verdict_note")
    current = result.record.note(scan)
    if text is not None and text not in (shown["verdict_note"].strip(), current.strip()):
        # It must not rewrite a note that the user has not seen.
        corrections.append(Note(text=text, scan=scan, rewrites=current == shown["verdict_note"]))
    return corrections


def _kept_as_note(result: Result, table: Table, index: int, typed: Mapping[str, str]) -> list[Correction]:
    """Keep an edit to an answer that has since been redone. It may not suit the new one, so it is not applied."""
    cells = ", ".join(f"{column} {typed[column]}" for column in table.editable if typed.get(column))
    scan = table.rows(summary_of(result))[index].get("scan")
    text = f"Typed for the result that this one replaced, and not applied: {cells}"
    already_kept = any(
        isinstance(entry, Note) and (entry.text, entry.scan) == (text, scan) for entry in result.record.entries
    )
    return [] if already_kept else [Note(text=text, scan=scan)]
