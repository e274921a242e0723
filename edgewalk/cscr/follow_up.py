"""`edgewalk follow-up`: two examinations of one eye, side by side."""

from pathlib import Path
from typing import NamedTuple

from edgewalk.console import tell
from edgewalk.cscr.report import FIGURES, diameter_chart, front_view
from edgewalk.cscr.result import UNITS, Examination
from edgewalk.cscr.storage import CSCR_JOB, ExaminationFolder
from edgewalk.errors import InputError
from edgewalk.imaging.oct.bscans import Box
from edgewalk.results.cohort import Cohort
from edgewalk.results.folder import task_of
from edgewalk.results.pages import write_page
from edgewalk.results.refreshing import has_edited_tables, refresh_tables

SAME_WIDTH_WITHIN = 15  # pixels; finding the scan in a picture may trim a few columns


class Change(NamedTuple):
    label: str
    before: float | None
    after: float | None
    change: float | None
    percent: float | None


def write_follow_up(before_folder: Path, after_folder: Path, path: Path) -> None:
    before = read_examination(before_folder)
    after = read_examination(after_folder)
    _check_comparable(before, after)
    sources = [Path(examination.scans[0].source).parent for examination in (before, after)]
    tell(f"Before: {before.name}, from {sources[0]}")
    tell(f"After:  {after.name}, from {sources[1]}")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_page(
        path,
        "follow_up.html",
        task="cscr",
        pair=[before, after],
        sources=sources,
        rows=[_change(label, _figure(before, key), _figure(after, key)) for key, label in FIGURES.items()],
        chart=diameter_chart(before, after),
        fronts=[front_view(before), front_view(after)],
        units=UNITS,
    )


def read_examination(folder: Path) -> Examination:
    """Read an examination with any edits that wait in its tables. An output folder of just one stands for it."""
    path = folder.resolve()
    if task_of(path) is None:
        inside = [inner for inner in path.glob("[!.]*/") if task_of(inner) == CSCR_JOB.task]
        path = inside[0] if len(inside) == 1 else path
    if task_of(path) != CSCR_JOB.task:
        raise InputError(f"{folder}: not the folder of one examination that `edgewalk measure` wrote")
    cohort = Cohort.at(path.parent, CSCR_JOB)
    if cohort and has_edited_tables(cohort):
        refresh = refresh_tables(cohort)
        refresh.tell_edits_taken()
        if path.name in refresh.problems_by_result:
            raise InputError(refresh.problems_by_result[path.name])
    return ExaminationFolder(path).read()


def _check_comparable(before: Examination, after: Examination) -> None:
    for examination in (before, after):
        if examination.verdict == "rejected":
            raise InputError(
                f"{examination.name} was rejected; to use it, `edgewalk revise` it with --accept or --undo"
            )
    if before.eye and after.eye and before.eye != after.eye:
        raise InputError(
            f"these are different eyes: {before.name} is a {before.eye} eye and {after.name} a {after.eye} one"
        )
    if before.unit != after.unit:
        raise InputError("only one of the examinations has a pixel size; measure the other with --pixel-size")
    widths = [Box(*scan.box).width for scan in before.scans + after.scans if scan.jpeg]
    if before.unit == "px" and max(widths, default=0) - min(widths, default=0) > SAME_WIDTH_WITHIN:
        raise InputError(
            "the scans differ in width, so their pixels cannot be compared; measure both with --pixel-size"
        )


def _figure(examination: Examination, key: str) -> float | None:
    """Give a figure of the summary. Where every scan shows a retina and none shows fluid, the lesion has no size."""
    if examination.counts["none"] == len(examination.counted_scans) and examination.confidence:
        return 0.0
    return examination.summary[f"{key}_{examination.unit}"]


def _change(label: str, before: float | None, after: float | None) -> Change:
    if before is None or after is None:
        return Change(label, before, after, None, None)
    change = after - before
    return Change(label, before, after, change, 100 * change / before if before else None)
