"""From a row that a user has typed in to the corrections that they mean."""

from collections.abc import Mapping
from typing import NamedTuple

from edgewalk.errors import InputError
from edgewalk.results.folder import summary_of
from edgewalk.results.job import REVIEW_COLUMNS, ROW_KEY, Row, Table
from edgewalk.results.record import Correction, Note, Verdict, VerdictName
from edgewalk.results.result import Result
from edgewalk.results.row_keys import RowKey, check_of, is_unedited
from edgewalk.tables import as_cell, cell_text

ROUNDED_BY = 0.0051  # a spreadsheet may save only the two decimals that it shows
VERDICTS: dict[str, VerdictName | None] = {
    "": None,
    "accept": "accepted",
    "accepted": "accepted",
    "reject": "rejected",
    "rejected": "rejected",
}


class RowEdits(NamedTuple):
    corrections: list[Correction]
    outdated: list[str]  # columns that still show what an earlier edit of the same row has replaced


def row_edits(result: Result, table: Table, index: int, typed: Mapping[str, str], key: RowKey | None) -> RowEdits:
    """Compare the row with what the user was shown in it, which may be older than the result as it now is."""
    if key and key.revision < result.record.first_revision:
        return RowEdits(_signed(_kept_as_note(result, table, index, typed), key), [])

    def row_of(revised: Result) -> Row:
        return table.rows(summary_of(revised))[index]

    if key is None:
        return RowEdits(_keyless_edits(result, table, typed, row_of(result)), [])
    if key.revision >= result.record.revision:
        shown = row_of(result)
        outdated = []
    else:
        # A sheet that stayed open may have been saved before, and another copy of it may have been too.
        as_written = result.record.at(key.revision)
        already_taken = [entry for entry in result.record.entries if entry.row_key == str(key)]
        shown = row_of(result.with_record(as_written.extended(already_taken)))
        outdated = _outdated_columns(table, typed, row_of(result.with_record(as_written)), shown)
        typed = {**typed, **{column: cell_text(as_cell(shown[column])) for column in outdated}}
    return RowEdits(_signed([*table.edits(typed, shown, result), *_review(typed, shown, result)], key), outdated)


def _signed(corrections: list[Correction], key: RowKey) -> list[Correction]:
    return [correction.model_copy(update={"row_key": str(key)}) for correction in corrections]


def _keyless_edits(result: Result, table: Table, typed: Mapping[str, str], current: Row) -> list[Correction]:
    """Take a row that does not say how old it is. It clears no verdict or note, and must show today's confidence."""
    typed = {column: cell for column, cell in typed.items() if cell or column not in REVIEW_COLUMNS}
    edits = table.edits(typed, current, result)
    confidences = [column for column in typed if column.endswith("confidence")]
    has_changed = result.record.revision > 0 and not all(_shows(typed[name], current[name]) for name in confidences)
    if edits and has_changed:
        raise InputError(
            f"has no {ROW_KEY} and is older than its result, so its edits are not taken; delete the row to renew it"
        )
    return [*edits, *_review(typed, current, result)]


def _shows(cell: str, value: float | None) -> bool:
    try:
        return value is not None and abs(float(cell.replace(",", ".")) - value) <= ROUNDED_BY
    except ValueError:
        return value is None


def _outdated_columns(table: Table, typed: Mapping[str, str], written: Row, shown: Row) -> list[str]:
    """List the cells that are as they were written, though an edit has changed them since. They take nothing back."""
    columns = [column for column in table.editable if column in typed]
    untouched = [column for column in columns if is_unedited([typed[column]], check_of([as_cell(written[column])]))]
    outdated = [column for column in untouched if shown[column] != written[column]]
    finding = [column for column in columns if column not in REVIEW_COLUMNS]
    if shown.get("status") != written.get("status") and not set(finding) <= set(untouched):
        return [column for column in outdated if column in REVIEW_COLUMNS]  # tips go with their own status
    return outdated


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
