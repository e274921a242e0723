"""The pages of `edgewalk follow-up`: one eye's course, and the courses of a cohort."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote_from_bytes

import numpy as np

from edgewalk.cscr.course import Step, why_unlike
from edgewalk.cscr.figures import Figure
from edgewalk.cscr.report import diameter_chart
from edgewalk.cscr.result import Examination
from edgewalk.cscr.views import front_views, scan_views
from edgewalk.cscr.visits import FIGURES
from edgewalk.results.charts import Chart, Series, Tick, line_chart
from edgewalk.results.pages import write_page
from edgewalk.results.stored import REPORT

PLOTTED = ("volume", "front_area", "max_area", "max_diameter", "max_height")  # the first that the visits have
MOST_PLOTS = 2  # beside that of the scans with fluid
PLOT_STEPS = 1000  # a chart's ticks are whole numbers, so small figures are laid out in thousandths
ROOM_FOR_LABEL = 7.5  # a letter of a visit's name takes this much of a chart
LONGEST_LABEL = 14
MOST_SCAN_ROWS = 25  # a cube's 128 scans at each visit would make a page of many megabytes
SAME_ANGLE_WITHIN = 3  # degrees
SAME_OFFSET_WITHIN = 0.01  # of a line's length
SPARK_WIDTH, SPARK_HEIGHT = 160, 44


class ScanRow(NamedTuple):
    label: str
    numbers: list[int | None]  # of each visit's scan there


def write_course_page(
    path: Path, table: Path, course: Sequence[Step], examinations: Sequence[Examination], warnings: Sequence[str]
) -> None:
    figures = [figure for figure in FIGURES if any(step.visit.figures.get(figure.key) for step in course)]
    rows = matching_scans(examinations)
    ends = [examinations[0], examinations[-1]][: len(examinations)]
    has_diameters = any(one.counts["lesion"] and len(one.scans) > 1 for one in ends)
    write_page(
        path,
        "follow_up.html",
        task="cscr",
        course=course,
        eye=next((step.placed.eye for step in course if step.placed.eye), ""),
        examinations=examinations,
        warnings=warnings,
        figures=figures,
        charts=_charts(course, figures) if len(course) > 1 else [],
        by_scan=diameter_chart(*ends) if has_diameters else None,
        fronts=front_views(examinations),
        views=scan_views(examinations),
        rows=_fewer(rows, examinations),
        all_rows=len(rows),
        table=table.name,
    )


def _plotted(figures: Sequence[Figure]) -> list[Figure]:
    return sorted((figure for figure in figures if figure.name in PLOTTED), key=lambda one: PLOTTED.index(one.name))


def _times(course: Sequence[Step]) -> list[float]:
    return [float(number) if step.days is None else step.days for number, step in enumerate(course)]


def _charts(course: Sequence[Step], figures: Sequence[Figure]) -> list[Chart]:
    lines = {
        f"{figure.label} ({figure.symbol})": [step.visit.comparable(figure) for step in course]
        for figure in _plotted(figures)
    }
    # One that some visits lack comes after those that all have.
    chosen = sorted(lines, key=lambda label: lines[label].count(None))[:MOST_PLOTS]
    charts = [_chart(course, lines[label], label) for label in chosen]
    with_fluid = [100 * step.visit.with_fluid / step.visit.scans for step in course]
    shares = _chart(course, with_fluid, "Scans with fluid (%)")
    return [*charts, replace(shares, y_ticks=[tick for tick in shares.y_ticks if float(tick.text) <= 100])]


def _chart(course: Sequence[Step], values: Sequence[float | None], label: str) -> Chart:
    times = _times(course)
    line = Series(times, [None if value is None else value * PLOT_STEPS for value in values])
    x_label = "Visit" if course[0].days is None else "Visit, placed by its time"
    chart = line_chart([line, Series(times, [0] * len(times))], x_label, label)
    (visits,) = chart.lines[1]
    labels = [step.label for step in course]
    if max(map(len, labels)) > LONGEST_LABEL:
        labels = [str(number) for number in range(1, len(course) + 1)]
    ticks: list[Tick] = []
    for (x, _), text in zip(visits, labels, strict=True):
        if not ticks or x - ticks[-1].position > ROOM_FOR_LABEL * (len(text) + len(ticks[-1].text) + 1):
            ticks.append(Tick(x, text))
    y_ticks = [Tick(y, f"{float(text) / PLOT_STEPS:g}") for y, text in chart.y_ticks]
    return replace(chart, lines=chart.lines[:1], x_ticks=ticks, y_ticks=y_ticks)


def matching_scans(examinations: Sequence[Examination]) -> list[ScanRow]:
    """Pair the visits' scans by angle or by a raster's offset, and else in their order."""
    patterns = [one.pattern for one in examinations if one.pattern]
    kinds = {pattern.kind for pattern in patterns} if len(patterns) == len(examinations) else set()
    if all(one.is_radial for one in examinations):
        angles = [{number: one.scans[number].angle_deg or 0 for number in one.b_scan_numbers} for one in examinations]
        # 179 degrees are as near to 0 as 1 is.
        places = [
            {number: (angle + SAME_ANGLE_WITHIN) % 180 - SAME_ANGLE_WITHIN for number, angle in of_one.items()}
            for of_one in angles
        ]
        return [ScanRow(f"{round(place) % 180}°", row) for place, row in _matched(places, SAME_ANGLE_WITHIN)]
    if kinds == {"raster"} and all(abs(pattern.along @ patterns[0].along) > 0.99 for pattern in patterns):
        places = [{placed.number: pattern.offset_of(placed) for placed in pattern.scans} for pattern in patterns]
        within = SAME_OFFSET_WITHIN * float(np.linalg.norm(np.diff(patterns[0].scans[0].ends, axis=0)))
        form = "{:+z.2f} mm from the middle" if examinations[0].unit == "um" else "{:+z.0f} px from the middle"
        return [ScanRow(form.format(place), row) for place, row in _matched(places, within)]
    places = [{number: float(order) for order, number in enumerate(one.b_scan_numbers)} for one in examinations]
    return [ScanRow("", row) for _, row in _matched(places, 0)]


def _matched(places: Sequence[Mapping[int, float]], within: float) -> list[tuple[float, list[int | None]]]:
    """Put scans that lie at one place into one row. Each goes to the nearest row that lacks its visit."""
    rows: list[tuple[float, list[int | None]]] = []
    for visit, of_visit in enumerate(places):
        waiting = dict(of_visit)
        gaps = [(abs(at - place), number, row) for number, place in waiting.items() for at, row in rows]
        for _, number, row in sorted((gap for gap in gaps if gap[0] <= within), key=lambda gap: gap[0]):
            if number in waiting and row[visit] is None:
                row[visit] = number
                del waiting[number]
        for number, place in waiting.items():
            rows.append((place, [number if other == visit else None for other in range(len(places))]))
    return sorted(rows, key=lambda row: row[0])


def _fewer(rows: list[ScanRow], examinations: Sequence[Examination]) -> list[ScanRow]:
    """Thin a long list to evenly spread rows, of those with fluid and a scan of every visit if there are any."""
    if len(rows) <= MOST_SCAN_ROWS:
        return rows

    def has_fluid(row: ScanRow) -> bool:
        pairs = zip(examinations, row.numbers, strict=True)
        return any(number is not None and one.scans[number].has_fluid for one, number in pairs)

    rows = list(filter(has_fluid, rows)) or rows
    rows = [row for row in rows if None not in row.numbers] or rows
    return [rows[index] for index in np.unique(np.linspace(0, len(rows) - 1, MOST_SCAN_ROWS).round().astype(int))]


class Overview(NamedTuple):
    """One eye on a cohort's page."""

    course: Sequence[Step]
    figure: Figure | None
    spark: list[tuple[float, float]]  # that figure's course


def write_cohort_page(path: Path, table: Path, out: Path, courses: Sequence[Sequence[Step]]) -> None:
    joined = [course for course in courses if not course[0].placed.problem]
    folder = os.path.relpath(out.resolve(), path.resolve().parent)
    write_page(
        path,
        "courses.html",
        task="cscr",
        out=out,
        eyes=[_overview(course) for course in joined],
        states=Counter(course[-1].state for course in joined),
        alone=[course[0] for course in courses if course[0].placed.problem],
        report_of=lambda name: "./" + quote_from_bytes(os.fsencode(Path(folder, name, REPORT).as_posix())),
        table=table.name,
        spark_size=(SPARK_WIDTH, SPARK_HEIGHT),
    )


def _overview(course: Sequence[Step]) -> Overview:
    usable = [(time, step.visit) for time, step in zip(_times(course), course, strict=True) if step.visit.is_usable]
    alike = [(time, visit) for time, visit in usable if not why_unlike(usable[0][1], visit)]
    known = [one for one in _plotted(FIGURES) if all(visit.comparable(one) is not None for _, visit in alike)]
    if not known or len(alike) < 2:
        return Overview(course, known[0] if known and alike else None, [])
    times = np.array([time for time, _ in alike])
    values = np.array([visit.figures[known[0].key] for _, visit in alike], float)
    xs = (times - times[0]) / np.ptp(times) * SPARK_WIDTH
    ys = (1 - values / (values.max() or 1)) * SPARK_HEIGHT
    return Overview(course, known[0], list(zip(xs.round(1).tolist(), ys.round(1).tolist(), strict=True)))
