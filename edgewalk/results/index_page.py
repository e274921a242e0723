"""The page over all results of a cohort.

It is written again after every revision, so its rows are made here: a template takes several times as long.
"""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from html import escape
from pathlib import Path
from urllib.parse import quote_from_bytes

from markupsafe import Markup

from edgewalk.own_files import INDEX
from edgewalk.results.job import Job, Row
from edgewalk.results.pages import write_page
from edgewalk.results.stored import REPORT

MARK_WITHIN_BYTES = 1000
ROWS_A_GROUP = 25  # a browser lays out only the groups that are on the screen
STATES = ("failed", "doubtful", "unreviewed", "accepted", "rejected", "edited")  # that the list can be filtered by
NO_FIGURE = '<td class="none">\N{EN DASH}</td>'
WITHHELD = '<td class="withheld">withheld</td>'


def is_index_of(path: Path, task: str) -> bool:
    """Tell whether a page is one that edgewalk wrote for this task."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        start = stream.read(MARK_WITHIN_BYTES)
    return f'<meta name="generator" content="edgewalk"><meta name="task" content="{task}">'.encode() in start


def write_index(out: Path, job: Job, rows: Sequence[Row]) -> None:
    """List the rows of the job's first table in the order given, with the figures that any of them has."""
    figures = {key: label for key, label in job.figures.items() if _is_needed(key, rows)}
    name_column = job.tables[0].name_column
    folder = _common_folder(rows)
    states = [_states(row) for row in rows]
    counts = Counter(state for of_row in states for state in of_row)
    conventions = sorted({row["convention"] for row in rows if row.get("convention")})
    lines = [
        _line(row, of_row, figures, job, folder, len(conventions) > 1) for row, of_row in zip(rows, states, strict=True)
    ]
    write_page(
        out / INDEX,
        "index.html",
        task=job.task,
        title=job.title,
        key=name_column,
        figures=figures,
        tables=[table.file for table in job.tables],
        folder=folder,
        conventions=conventions,
        total=len(rows),
        counts={state: counts[state] for state in STATES if counts[state]},
        rows_a_group=ROWS_A_GROUP,
        groups=[Markup("".join(lines[start : start + ROWS_A_GROUP])) for start in range(0, len(lines), ROWS_A_GROUP)],
    )


def _is_needed(figure: str, rows: Sequence[Row]) -> bool:
    """Tell whether any row has this figure, or had it withheld. Pixels are shown only for want of micrometres."""
    if figure.endswith("_px"):
        rows = [row for row in rows if row.get("unit") == "px"]
    return any(row.get(figure) is not None or figure in row.get("withheld", ()) for row in rows)


def _common_folder(rows: Sequence[Row]) -> str:
    """Find the folder that holds every source, with its last separator, so that the rows need not repeat it."""
    start = os.path.commonprefix([row["source"] for row in rows if row.get("source")])  # noqa: RUF071
    end = start.rfind(os.sep)
    return start[: end + 1] if end > 0 else ""


def _states(row: Row) -> list[str]:
    if row["status"] == "error":
        return ["failed"]
    states = [row.get("verdict") or "unreviewed"]
    if row.get("error"):  # the number of an examination's scans that could not be read
        states.append("failed")
    if row["doubtful"] and not row.get("verdict"):
        states.append("doubtful")
    if row["edited"]:
        states.append("edited")
    return states


def _line(row: Row, states: list[str], figures: Collection[str], job: Job, folder: str, is_mixed: bool) -> str:
    """Where the cohort `is_mixed` of several conventions, each row names its own."""
    name = row[job.tables[0].name_column]
    if row["status"] == "error":
        title = escape(name)
        confidence = NO_FIGURE
    else:
        title = f'<a href="./{quote_from_bytes(os.fsencode(name))}/{REPORT}">{escape(name)}</a>'
        confidence = f"<td>{row['confidence']:.2f}</td>"
    source = escape((row.get("source") or "").removeprefix(folder))
    cells = "".join([_cell(row, figure, job.ranges.get(figure), job.decimals.get(figure, 1)) for figure in figures])
    badges = _badges(row, states)
    if is_mixed and row.get("convention"):
        badges += f' <span class="badge convention">{escape(row["convention"])}</span>'
    return (
        f'<tr class="{" ".join(states)}"><td>{title} <small>{source}</small></td><td>{badges}</td>'
        f"{cells}{confidence}<td>{_remarks(row)}</td></tr>\n"
    )


def _cell(row: Row, figure: str, ends: tuple[str, str] | None, decimals: int) -> str:
    value = row.get(figure)
    if value is None:
        return WITHHELD if figure in row.get("withheld", ()) else NO_FIGURE
    if ends and all(row.get(end) is not None for end in ends):
        return f"<td>{value:.1f} <small>{row[ends[0]]:.0f} to {row[ends[1]]:.0f}</small></td>"
    return f"<td>{value}</td>" if isinstance(value, int) else f"<td>{value:.{decimals}f}</td>"


def _badges(row: Row, states: list[str]) -> str:
    badges = ""
    for state in states:
        if state == "failed" and row.get("error"):
            badges += f'<span class="badge failed">{row["error"]} of {row["scans"]} failed</span> '
        elif state != "unreviewed":
            badges += f'<span class="badge {state}">{state}</span> '
    if row["status"] == "nothing_found":
        badges += '<span class="badge">nothing found</span>'
    return badges


def _remarks(row: Row) -> str:
    remarks = f'<p class="note">{escape(row["verdict_note"])}</p>' if row.get("verdict_note") else ""
    if row["flags"]:
        remarks += f"<p>{escape(row['flags'])}</p>"
    if withheld := row.get("withheld"):
        causes = [cause for cause in dict.fromkeys(withheld.values()) if cause not in row["flags"]]
        remarks += "".join(f"<p>{escape(cause)}</p>" for cause in causes)
    if row.get("answered"):
        remarks += f'<p class="answered"><b>Answered:</b> {escape(row["answered"])}</p>'
    return remarks
