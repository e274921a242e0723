"""The 16 segments as a bull's-eye: seen from the apex, with the anterior wall at the top and the septum on the left."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgewalk.lv.wall_segments import LEVELS, SEGMENT_NAMES

RADII = (124, 88, 52, 16)  # the rings' edges, from the base inwards; the apex itself is not measured
LIGHTEST = (253, 252, 247)


class Shades(NamedTuple):
    """The same for every study, so that two can be compared, and light enough for dark figures on paper."""

    least: float
    most: float
    darkest: tuple[int, int, int]

    def of(self, value: float) -> str:
        share = np.clip((value - self.least) / (self.most - self.least), 0, 1)
        red, green, blue = np.round(LIGHTEST + share * np.subtract(self.darkest, LIGHTEST)).astype(int)
        return f"#{red:02x}{green:02x}{blue:02x}"


THICKNESS_SHADES = Shades(3, 18, (232, 119, 34))
THICKENING_SHADES = Shades(0, 100, (56, 152, 214))


class Sector(NamedTuple):
    number: int
    name: str
    path: str  # for SVG, round (0, 0)
    x: float
    y: float
    text: str
    fill: str | None  # None where the value is not known


class BullsEye(NamedTuple):
    title: str
    unit: str
    sectors: list[Sector]
    shades: Shades


def bulls_eye(title: str, unit: str, values: Sequence[float | None], decimals: int, shades: Shades) -> BullsEye:
    sectors: list[Sector] = []
    for outer, inner, walls in zip(RADII, RADII[1:], LEVELS.values(), strict=False):
        width = 2 * math.pi / len(walls)
        for position in range(len(walls)):
            index = len(sectors)
            value = values[index]
            middle = math.pi / 2 + position * width
            x, y = _point((outer + inner) / 2, middle)
            sectors.append(
                Sector(
                    number=index + 1,
                    name=SEGMENT_NAMES[index],
                    path=_ring_sector(outer, inner, middle - width / 2, middle + width / 2),
                    x=x,
                    y=y,
                    text="\N{EN DASH}" if value is None else f"{value:z.{decimals}f}".replace("-", "\N{MINUS SIGN}"),
                    fill=None if value is None else shades.of(value),
                )
            )
    return BullsEye(title, unit, sectors, shades)


def _point(radius: float, angle: float) -> tuple[float, float]:
    """Angles run anticlockwise on the page, whose y points down."""
    point = cmath.rect(radius, -angle)
    return round(point.real, 1), round(point.imag, 1)


def _ring_sector(outer: float, inner: float, start: float, end: float) -> str:
    def at(radius: float, angle: float) -> str:
        return "{} {}".format(*_point(radius, angle))

    return (
        f"M{at(outer, start)}A{outer} {outer} 0 0 0 {at(outer, end)}"
        f"L{at(inner, end)}A{inner} {inner} 0 0 1 {at(inner, start)}Z"
    )
