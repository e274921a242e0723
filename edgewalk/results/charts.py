"""A line chart's layout, for SVG and for pictures. Matplotlib takes longer to import than ten scans to measure."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

WIDTH, HEIGHT = 640, 300
LEFT, RIGHT, TOP, BOTTOM = 58, 626, 14, 254


@dataclass(frozen=True)
class Series:
    x: Sequence[float]
    y: Sequence[float | None]  # None breaks the line


@dataclass(frozen=True)
class Chart:
    x_label: str
    y_label: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    lines: list[list[list[tuple[float, float]]]]  # by series, its unbroken runs of points
    frame = (WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM)


def _step(span: float) -> float:
    power = 10 ** math.floor(math.log10(span / 5))
    return max(1, next(size * power for size in (1, 2, 5, 10) if span / (size * power) <= 7))


def line_chart(series: Sequence[Series], x_label: str, y_label: str) -> Chart:
    xs = [x for one in series for x in one.x]
    low, high = (min(xs), max(xs)) if len(set(xs)) > 1 else (min(xs, default=0) - 1, min(xs, default=0) + 1)
    tallest = max([y for one in series for y in one.y if y] + [1])
    x_step, y_step = _step(high - low), _step(tallest)
    top = y_step * (tallest // y_step + 1)

    def place(x: float, y: float) -> tuple[float, float]:
        return round(LEFT + 8 + (x - low) / (high - low) * (RIGHT - LEFT - 16), 1), round(
            BOTTOM - y / top * (BOTTOM - TOP), 1
        )

    lines = []
    for one in series:
        runs: list[list[tuple[float, float]]] = [[]]
        for x, y in sorted(zip(one.x, one.y, strict=True), key=lambda point: point[0]):
            if y is None:
                runs.append([])
            else:
                runs[-1].append(place(x, y))
        lines.append([run for run in runs if run])
    x_ticks = [
        (place(n * x_step, 0)[0], f"{n * x_step:g}") for n in range(math.ceil(low / x_step), int(high // x_step) + 1)
    ]
    y_ticks = [(place(low, n * y_step)[1], f"{n * y_step:g}") for n in range(round(top / y_step) + 1)]
    return Chart(x_label, y_label, x_ticks, y_ticks, lines)


def chart_picture(chart: Chart) -> np.ndarray:
    picture = np.full((HEIGHT + 24, WIDTH, 3), 255, np.uint8)

    def write(text: str, x: float, y: float, anchor: float) -> None:
        text = text.replace("µ", "u").replace("°", "degrees")  # OpenCV's font is ASCII
        width = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.45, 1)[0][0]
        cv2.putText(
            picture,
            text,
            (round(x - anchor * width), round(y + 24)),
            cv2.FONT_HERSHEY_SIMPLEX,
            0.45,
            (40,) * 3,
            1,
            cv2.LINE_AA,
        )

    for y, text in chart.y_ticks:
        picture[round(y) + 24, LEFT:RIGHT] = 220
        write(text, LEFT - 6, y + 4, 1)
    for x, text in chart.x_ticks:
        write(text, x, BOTTOM + 18, 0.5)
    write(chart.x_label, (LEFT + RIGHT) / 2, HEIGHT - 6, 0.5)
    write(chart.y_label, 8, -4, 0)
    for run in (np.add(run, (0, 24)).round().astype(np.int32) for runs in chart.lines for run in runs):
        cv2.polylines(picture, [run], False, (217, 110, 0), 2, cv2.LINE_AA)
        for point in run.tolist():
            cv2.circle(picture, point, 3, (217, 110, 0), -1, cv2.LINE_AA)
    return picture
