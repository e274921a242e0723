"""The fluid along each line of a scan pattern, in coordinates that are alike for a raster and a star.

A section is a raster's line, or half of a radial one. Its `place` is its offset or its angle, and distances along it
count from the pattern's centre.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from edgewalk.cscr.answer import Measurement
from edgewalk.cscr.outlines import Span, column_depths, span_of
from edgewalk.cscr.scan_pattern import Pattern, PlacedScan

TURN = 2 * math.pi
SAME_PLACE_WITHIN = 0.002  # radians, or lengths of a line; of a line that was scanned twice, the surer scan counts


class Stretch(NamedTuple):
    """An unbroken run of fluid. Its area and volume are for each mm of offset, or each radian."""

    low: float
    high: float
    area: float
    volume: float


class Section(NamedTuple):
    place: float
    stretches: list[Stretch]


def fluid_spans(scan: Measurement) -> list[Span]:
    """List the runs of columns that hold fluid, from left to right. A lesion reaches its tips."""
    if not scan.has_fluid:
        return []
    spans = [span_of(outline) for outline in scan.outlines]
    left, right = lesion = scan.lesion_span
    if pockets := scan.lesion_pockets:
        first, last = min(low for low, _ in pockets), max(high for _, high in pockets)
        spans += [(min(left, first), first), (last, max(right, last))]
    else:
        spans.append(lesion)
    joined: list[Span] = []
    for low, high in sorted(spans):
        if joined and low <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(high, joined[-1][1]))
        else:
            joined.append((low, high))
    return joined


def sections_of(pattern: Pattern, scans: list[PlacedScan]) -> list[Section]:
    """Cut scans of a raster or a star into sections, in order of place."""
    is_radial = pattern.kind == "radial"
    tolerance = SAME_PLACE_WITHIN * (1 if is_radial else math.dist(*pattern.scans[0].ends))
    sections: list[Section] = []
    for placed in sorted(scans, key=lambda one: -one.scan.confidence):
        for section in _sections_in(pattern, placed):
            gaps = abs(np.array([other.place for other in sections]) - section.place)
            if not (np.minimum(gaps, TURN - gaps) < tolerance if is_radial else gaps < tolerance).any():
                sections.append(section)
    return sorted(sections, key=lambda section: section.place)


def _sections_in(pattern: Pattern, placed: PlacedScan) -> Iterator[Section]:
    scan = placed.scan
    spans = fluid_spans(scan)
    axial_mm = scan.pixel_um[1] / 1000 if scan.pixel_um else math.nan
    column_areas = column_depths(scan.outlines, scan.size[0]) * axial_mm * np.linalg.norm(placed.step)
    is_radial = pattern.kind == "radial"
    for direction in (placed.direction, -placed.direction) if is_radial else (pattern.along,):
        distances = (placed.origin - pattern.centre) @ direction + np.arange(scan.size[0]) * (placed.step @ direction)
        stretches = []
        for span in spans:
            low, high = sorted(((placed.at(span) - pattern.centre) @ direction).tolist())
            if is_radial:
                low = max(low, 0.0)
            if low < high:
                inside = (low <= distances) & (distances <= high)
                # What a spoke sweeps as it turns grows with the distance from the centre.
                area = (high**2 - low**2) / 2 if is_radial else high - low
                volume = (column_areas * distances if is_radial else column_areas)[inside].sum()
                stretches.append(Stretch(low, high, area, float(volume)))
        place = math.atan2(direction[1], direction[0]) % TURN if is_radial else pattern.offset_of(placed)
        yield Section(place, stretches)


def from_the_front(pattern: Pattern, places: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Turn places, and distances along their sections, into points."""
    if pattern.kind == "radial":
        return pattern.centre + distances.clip(0)[:, None] * np.column_stack([np.cos(places), np.sin(places)])
    return pattern.centre + np.outer(distances, pattern.along) + np.outer(places, pattern.across)
