"""One eye's visits in order: what became of the fluid, and how far the visits can be compared."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from edgewalk.cscr.pairing import Placed
from edgewalk.cscr.visit_names import days_since_first
from edgewalk.cscr.visits import FIGURES, OVER_ALL_SCANS, ScanSize, Visit
from edgewalk.results.job import Row
from edgewalk.results.stored import FORMAT_VERSION

State = Literal["fluid", "resolved", "recurred", "no fluid", "no fluid seen", "rejected", "not measured"]

SAME_SIZE_WITHIN = 0.02  # finding the scan in a picture may trim a few columns or rows

COLUMNS = (
    *("patient", "eye", "visit", "visit_name", "days", "examination", "state", "scans", "scans_with_fluid"),
    *(figure.key for figure in FIGURES),
    *dict.fromkeys(f"{figure.name}_change_percent" for figure in FIGURES),
    *("doubtful", "edited", "verdict", "remarks", "source", "format_version"),
)


class Change(NamedTuple):
    amount: float
    percent: float | None  # None where there was no fluid to begin with


class Step(NamedTuple):
    placed: Placed
    days: float | None  # since the first visit, by the folders' names
    state: State
    changes: dict[str, Change]  # since the first usable visit, by figure
    remarks: list[str]

    @property
    def visit(self) -> Visit:
        return self.placed.visit

    @property
    def label(self) -> str:
        return self.placed.when.text if self.placed.when else self.visit.name


def course_of(visits: Sequence[Placed]) -> list[Step]:
    days = days_since_first([one.when for one in visits]) if len(visits) > 1 else None
    first = next((one.visit for one in visits if one.visit.is_usable), None)
    steps: list[Step] = []
    for index, one in enumerate(visits):
        visit = one.visit
        remarks = [one.problem, *_remarks(visit)]
        changes = {}
        if first and visit.is_usable and visit is not first:
            if unlike := why_unlike(first, visit):
                remarks.append(f"No change is given: {unlike}.")
            else:
                changes = _changes(first, visit)
                remarks += _remarks_on_change(first, visit)
        state = _state(visit, [step.state for step in steps])
        steps.append(Step(one, days[index] if days else None, state, changes, list(filter(None, remarks))))
    return steps


def _state(visit: Visit, earlier: list[State]) -> State:
    if visit.verdict == "rejected":
        return "rejected"
    if not visit.scans:
        return "not measured"
    if visit.with_fluid:
        last_sure = next((state for state in reversed(earlier) if state in ("fluid", "recurred", "resolved")), None)
        return "recurred" if last_sure == "resolved" else "fluid"
    if visit.unread:
        return "no fluid seen"
    return "resolved" if "fluid" in earlier else "no fluid"


def why_unlike(first: Visit, other: Visit) -> str | None:
    """Say why two visits' lengths cannot be compared, if they cannot."""
    if first.unit != other.unit:
        with_size, without = (first, other) if first.unit == "um" else (other, first)
        return f"{with_size.name} has a pixel size and {without.name} has none; measure that with --pixel-size"
    if first.unit == "px" and (unlike := _unlike_sizes(first.sizes | other.sizes)):
        return (
            f"the scans of {first.name} and {other.name} differ in {unlike}, so their pixels cannot be compared;"
            " measure each with its --pixel-size"
        )
    return None


def _unlike_sizes(sizes: frozenset[ScanSize]) -> str:
    widths, heights = [size.width for size in sizes], [size.height for size in sizes]
    unlike = {"width": widths, "height": heights}
    if len({size.picture for size in sizes}) == 1 and not _differ(widths):
        del unlike["height"]  # they were exported alike, and a blank vitreous was trimmed from some
    return " and ".join(
        f"{axis} ({min(pixels)} to {max(pixels)} px)" for axis, pixels in unlike.items() if _differ(pixels)
    )


def _differ(pixels: list[int]) -> bool:
    return bool(pixels) and max(pixels) - min(pixels) > SAME_SIZE_WITHIN * max(pixels)


def _changes(first: Visit, visit: Visit) -> dict[str, Change]:
    changes = {}
    for figure in FIGURES:
        before, after = first.comparable(figure), visit.comparable(figure)
        is_comparable = not figure.name.endswith(OVER_ALL_SCANS) or not _has_other_pattern(first, visit)
        if before is not None and after is not None and is_comparable:
            changes[figure.key] = Change(after - before, 100 * (after - before) / before if before else None)
    return changes


def _has_other_pattern(first: Visit, visit: Visit) -> bool:
    return bool(first.pattern and visit.pattern and first.pattern != visit.pattern)


def _remarks(visit: Visit) -> list[str]:
    if visit.verdict == "rejected":
        return []
    remarks = [visit.failure, visit.volume_note]
    if visit.unread:
        remarks.append(f"{visit.unread} of its scans could not be read, or show no retina.")
    if visit.rejected:
        remarks.append(f"The figures leave out {visit.rejected} of its scans, as rejected.")
    if visit.partial:
        remarks.append(f"The lesion runs off {visit.partial} of its scans, so its diameter and area may be greater.")
    return remarks


def _remarks_on_change(first: Visit, visit: Visit) -> list[str]:
    remarks = []
    taken = [one.scans + one.unread + one.rejected for one in (first, visit)]
    if _has_other_pattern(first, visit) or taken[0] != taken[1]:
        now, then = (" ".join(filter(None, [str(taken[at]), one.pattern])) for at, one in ((1, visit), (0, first)))
        remarks.append(f"It has {now} scans, and the first visit {then}.")
    sizes = first.sizes | visit.sizes
    if visit.unit == "um" and len({size.pixel_um for size in sizes}) == 1 and (unlike := _unlike_sizes(sizes)):
        remarks.append(f"Its pixel size is the first visit's, though the scans differ in {unlike}: check it.")
    if first.model != visit.model:
        remarks.append("Another model measured the first visit.")
    return remarks


def table_rows(course: Sequence[Step]) -> list[Row]:
    rows = []
    for number, step in enumerate(course, 1):
        visit, placed = step.visit, step.placed
        row: Row = {
            "patient": placed.patient,
            "eye": placed.eye,
            "visit": None if placed.problem else number,
            "visit_name": placed.when.text if placed.when else None,
            "days": None if step.days is None else round(step.days),
            "examination": visit.name,
            "state": step.state,
            "verdict": visit.verdict,
            "remarks": " ".join(step.remarks),
            "source": str(visit.source),
            "format_version": FORMAT_VERSION,
        }
        if visit.is_usable:
            row |= {"scans": visit.scans, "scans_with_fluid": visit.with_fluid, **visit.figures}
            row |= {"doubtful": visit.doubtful, "edited": visit.edited}
        for figure in FIGURES:
            if (change := step.changes.get(figure.key)) and change.percent is not None:
                row[f"{figure.name}_change_percent"] = round(change.percent, 1)
        rows.append(row)
    return rows
