"""A line chart's layout, for SVG and for pictures. Matplotlib takes longer to import than ten scans to measure."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

WIDTH, HEIGHT = 640, 300
LEFT, RIGHT, TOP, BOTTOM = 58, 626, 14, 254  # the plot's edges; the rest is for ticks and labels
INSET = 8  # keeps the first and last points off the plot's edges
MARK_WIDTH = 30  # of a mark's label; closer ones turn away from each other
MOST_STEPS = 7  # between an axis's ticks, over the range of the data

# For pictures alone; the page's style sheet does the same for SVG.
HEADER = 24  # rows above the chart for the y label, as OpenCV writes no upright text
LINE_COLOUR = (217, 110, 0)
TEXT_COLOUR = (40, 40, 40)
GRID_COLOUR = (220, 220, 220)
FONT = cv2.FONT_HERSHEY_SIMPLEX
FONT_SCALE = 0.45
FROM_LEFT, CENTRED, FROM_RIGHT = 0.0, 0.5, 1.0  # the share of a text's width that lies left of its position

Point = tuple[float, float]
Run = list[Point]  # an unbroken stretch of a line


@dataclass(frozen=True)
class Series:
    x: Sequence[float]
    y: Sequence[float | None]  # None breaks the line


class Tick(NamedTuple):
    position: float
    text: str


class Mark(NamedTuple):
    """A labelled upright line. Only SVG shows it."""

    position: float
    text: str
    anchor: str  # the part of the label that lies at the line, in SVG's words


@dataclass(frozen=True)
class Chart:
    """A chart that is ready to draw: positions are in pixels from its top left corner."""

    x_label: str
    y_label: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    lines: list[list[Run]]  # by series
    marks: list[Mark]
    frame = (WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM)  # for the SVG template


@dataclass(frozen=True)
class _Axis:
    low: float
    high: float
    step: float  # between ticks
    origin: int  # the position of `low`
    length: int  # pixels from there to `high`; negative upwards

    def position(self, value: float) -> float:
        return round(self.origin + (value - self.low) / (self.high - self.low) * self.length, 1)

    def ticks(self) -> list[Tick]:
        first = math.ceil(self.low / self.step)
        last = int(self.high // self.step)
        values = [number * self.step for number in range(first, last + 1)]
        return [Tick(self.position(value), f"{value:g}") for value in values]


def line_chart(series: Sequence[Series], x_label: str, y_label: str, marks: Mapping[str, float] | None = None) -> Chart:
    """Lay out lines on shared axes, with y starting from zero. `marks` labels values of x."""
    x_axis = _x_axis([x for one in series for x in one.x])
    y_axis = _y_axis([y for one in series for y in one.y if y is not None])
    lines = [_runs(one, x_axis, y_axis) for one in series]
    return Chart(x_label, y_label, x_axis.ticks(), y_axis.ticks(), lines, _marks(marks or {}, x_axis))


def _marks(values: Mapping[str, float], x_axis: _Axis) -> list[Mark]:
    marks = sorted(Mark(x_axis.position(value), text, "middle") for text, value in values.items())
    for index in range(len(marks) - 1):
        if marks[index + 1].position - marks[index].position < MARK_WIDTH:
            marks[index] = marks[index]._replace(anchor="end")
            marks[index + 1] = marks[index + 1]._replace(anchor="start")
    return marks


def _x_axis(values: list[float]) -> _Axis:
    low = min(values, default=0)
    high = max(values, default=0)
    if low == high:
        low -= 1
        high += 1
    return _Axis(low, high, _tick_step(high - low), origin=LEFT + INSET, length=RIGHT - LEFT - 2 * INSET)


def _y_axis(values: list[float]) -> _Axis:
    """Make an axis from zero to the first tick above the highest value."""
    highest = max([*values, 1])
    step = _tick_step(highest)
    return _Axis(0, step * (highest // step + 1), step, origin=BOTTOM, length=TOP - BOTTOM)


def _tick_step(span: float) -> float:
    """Choose the smallest whole, round step that crosses the span in few enough steps."""
    power_of_ten = 10 ** math.floor(math.log10(span / 5))
    round_steps = [multiple * power_of_ten for multiple in (1, 2, 5, 10)]
    step = min(step for step in round_steps if span / step <= MOST_STEPS)
    return max(1, step)


def _runs(series: Series, x_axis: _Axis, y_axis: _Axis) -> list[Run]:
    from_left = sorted(zip(series.x, series.y, strict=True), key=lambda point: point[0])
    runs: list[Run] = [[]]
    for x, y in from_left:
        if y is None:
            runs.append([])
        else:
            runs[-1].append((x_axis.position(x), y_axis.position(y)))
    return [run for run in runs if run]


def chart_picture(chart: Chart) -> np.ndarray:
    """Draw a chart in RGB."""
    picture = np.full((HEADER + HEIGHT, WIDTH, 3), 255, np.uint8)
    for y, text in chart.y_ticks:
        picture[HEADER + round(y), LEFT:RIGHT] = GRID_COLOUR
        _write(picture, text, LEFT - 6, y + 4, FROM_RIGHT)
    for x, text in chart.x_ticks:
        _write(picture, text, x, BOTTOM + 18, CENTRED)
    _write(picture, chart.x_label, (LEFT + RIGHT) / 2, HEIGHT - 6, CENTRED)
    _write(picture, chart.y_label, 8, -4, FROM_LEFT)
    for line in chart.lines:
        for run in line:
            _draw_run(picture, run)
    return picture


def _write(picture: np.ndarray, text: str, x: float, y: float, alignment: float) -> None:
    text = text.replace("µ", "u").replace("°", "degrees")  # OpenCV's font is ASCII
    (width, _), _ = cv2.getTextSize(text, FONT, FONT_SCALE, thickness=1)
    corner = (round(x - alignment * width), round(HEADER + y))
    cv2.putText(picture, text, corner, FONT, FONT_SCALE, TEXT_COLOUR, thickness=1, lineType=cv2.LINE_AA)


def _draw_run(picture: np.ndarray, run: Run) -> None:
    points = np.add(run, (0, HEADER)).round().astype(np.int32)
    cv2.polylines(picture, [points], isClosed=False, color=LINE_COLOUR, thickness=2, lineType=cv2.LINE_AA)
    for point in points.tolist():
        cv2.circle(picture, point, radius=3, color=LINE_COLOUR, thickness=cv2.FILLED, lineType=cv2.LINE_AA)
