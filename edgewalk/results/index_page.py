"""The page over all results of a cohort."""

from collections.abc import Sequence
from pathlib import Path

from edgewalk.results.job import Job, Row
from edgewalk.results.pages import write_page

INDEX = "index.html"
MARK_WITHIN_BYTES = 1000


def is_index_of(path: Path, task: str) -> bool:
    """Tell whether a page is one that edgewalk wrote for this task."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        start = stream.read(MARK_WITHIN_BYTES)
    return f'<meta name="generator" content="edgewalk"><meta name="task" content="{task}">'.encode() in start


def write_index(out: Path, job: Job, rows: Sequence[Row]) -> None:
    """List the rows of the job's first table in the order given, with the figures that any of them has."""
    figures = {key: label for key, label in job.figures.items() if any(row.get(key) is not None for row in rows)}
    name_column = job.tables[0].name_column
    write_page(out / INDEX, "index.html", task=job.task, title=job.title, key=name_column, figures=figures, rows=rows)
