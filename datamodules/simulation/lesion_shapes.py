"""The lines of a simulated lesion: for each column, heights in pixels above the flat pigment epithelium.

The thresholds and random ranges are judgements, made with real lesions and the errors on them in view (see
docs/results.md).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgewalk.datamodules.simulation.noise import log_uniform, wobble
from edgewalk.datamodules.simulation.retina import smoothed
from edgewalk.imaging.oct.bscans import WIDTH

COLUMNS = np.arange(WIDTH, dtype=np.float32)
Span = tuple[float, float]  # a first and a last column

# These decide what counts as a pocket, and so where its tips are labelled. All are in pixels.
THINNEST_SEEN = 0.6  # a wedge closes where it is thinner
LONGEST_BREAK = 4  # open columns no further apart than this are one pocket
CLEAR_DEPTH = 3.5  # a stretch is a mere sliver unless it is deeper than this...
FEWEST_CLEAR_COLUMNS = 10  # ...in at least this many columns

_LEAST_SEPARATION = 30  # between the spans that are placed at random


@dataclass(frozen=True)
class Outline:
    floor: np.ndarray  # the epithelium's surface
    roof: np.ndarray  # the top of the fluid
    lift: np.ndarray  # the retina's own underside; outer segments and deposits hang from it to the roof
    ends: list[np.ndarray]  # each pocket's first and last column (NaN off the image), the widest first


class _Gap(NamedTuple):
    """What fills the space under a lifted retina, as a thickness in each column."""

    fluid: np.ndarray
    hanging: np.ndarray  # outer segments and deposits


def inwards(left: float, right: float) -> np.ndarray:
    """Measure how far each column lies inside a span."""
    return np.maximum(np.minimum(COLUMNS - left, right - COLUMNS), 0)


def widened(rng: np.random.Generator, span: Span, at_most: float, chance: float) -> Span:
    """Move each end outwards by a random amount, or by chance leave it."""
    left, right = span
    amounts = rng.uniform(0, at_most, size=2)
    to_left, to_right = np.where(rng.random(2) < chance, amounts, 0)
    return left - to_left, right + to_right


def random_spans(rng: np.random.Generator, count: int) -> list[Span]:
    """Place up to `count` pockets. One that falls too near an earlier one is left out."""
    spans: list[Span] = []
    for number in range(count):
        span = _random_span(rng, may_be_wide=number == 0)
        if all(_are_apart(span, other) for other in spans):
            spans.append(span)
    return spans


def _random_span(rng: np.random.Generator, may_be_wide: bool) -> Span:
    is_wide = may_be_wide and rng.random() < 0.6
    width = rng.uniform(120, 640) if is_wide else log_uniform(rng, 24, 220)
    stays_inside = rng.random() < 0.85
    if stays_inside:
        margin = 8
        furthest_shift = (WIDTH - width) / 2 - margin
    else:
        least_shown = 40
        furthest_shift = WIDTH / 2 + width / 2 - least_shown
    centre = WIDTH / 2 + rng.uniform(-furthest_shift, furthest_shift)
    return centre - width / 2, centre + width / 2


def _are_apart(span: Span, other: Span) -> bool:
    left, right = span
    other_left, other_right = other
    return right + _LEAST_SEPARATION < other_left or left - _LEAST_SEPARATION > other_right


def draw_outline(rng: np.random.Generator, spans: list[Span], severe: bool = False) -> Outline:
    """Draw a pocket over each span, and the decoys round them. The pockets that show may differ from the spans."""
    depth = np.zeros(WIDTH)
    hanging = np.zeros(WIDTH)
    for span in spans:
        gap = _gap(rng, span)
        depth += gap.fluid
        hanging += gap.hanging

    detachments = _epithelial_detachments(rng, spans)
    if severe:
        detachments = np.maximum(detachments, _large_detachment(rng, spans))
    floor = detachments + _epithelial_bumps(rng, under_fluid=depth > 0)
    # A detachment takes the fluid's place, and lifts the retina further only once it touches the roof.
    displaced = np.minimum(detachments, depth)
    visible_depth, ends = _visible_pockets(depth - displaced, spans)
    roof = floor + visible_depth

    lift = floor + depth - displaced + hanging
    lift = np.maximum(lift, smoothed(lift, sigma=rng.uniform(2, 12)))  # the retina bridges narrow dips
    if rng.random() < 0.3:
        lift += _dry_rise(rng)
    return Outline(floor.astype(np.float32), roof.astype(np.float32), lift.astype(np.float32), ends)


def _dome(left: float, right: float, power: float) -> np.ndarray:
    """Give an arch of height 1 over a span. A higher power makes its ends more gradual."""
    off_centre = (2 * COLUMNS - left - right) / (right - left)
    return np.maximum(1 - off_centre**2, 0) ** power


def _gap(rng: np.random.Generator, span: Span) -> _Gap:
    left, right = span
    depth = _pocket_depth(rng, span)
    segments = _outer_segments(rng, span)

    # A shaggy roof is smoother near the tips. It neither cuts into the retina nor closes the pocket.
    roughness = rng.uniform(0.2, 1) ** 2
    shag = roughness * (2.5 * wobble(rng, length=3) + 3 * wobble(rng, length=11) + 3 * wobble(rng, length=35))
    highest = -segments * np.minimum(depth / 4, 1)
    lowest = np.maximum(depth - 3, 0)
    into_fluid = np.clip(shag * np.minimum(depth / 8, 1), highest, lowest)

    has_room_for_deposit = right - left > 200
    if has_room_for_deposit and rng.random() < 0.25:
        into_fluid = np.minimum(into_fluid + _deposit(rng, span), depth)
    return _Gap(fluid=depth - into_fluid, hanging=segments + into_fluid)


def _pocket_depth(rng: np.random.Generator, span: Span) -> np.ndarray:
    left, right = span
    width = right - left
    aspect = log_uniform(rng, 0.022, 0.33)
    deepest = np.clip(width * aspect, 5, 190)
    dome = _dome(left, right, power=rng.uniform(0.7, 1.5))
    unevenness = np.exp(0.2 * wobble(rng, length=width / 2))

    # However flat the dome, its ends are blunt enough to see.
    end_slope = log_uniform(rng, 0.3, 1.5)
    end_depth = rng.uniform(3, 6)
    blunt_ends = np.minimum(inwards(left, right) * end_slope, end_depth)
    return np.maximum(deepest * dome * unevenness, blunt_ends)


def _outer_segments(rng: np.random.Generator, span: Span) -> np.ndarray:
    """Draw the thickness of the lengthened outer segments that line the roof."""
    # The retina mostly starts to rise before the dark wedge opens, so its bend must not mark the tip.
    left, right = widened(rng, span, at_most=60, chance=0.7)
    thickest = rng.uniform(0, 14)
    onset_length = rng.uniform(8, 50)
    onset = 1 - np.exp(-inwards(left, right) / onset_length)
    unevenness = np.exp(0.3 * wobble(rng, length=70))
    return thickest * onset * unevenness


def _deposit(rng: np.random.Generator, span: Span) -> np.ndarray:
    """Draw a lump that hangs from the roof, well away from the tips, and may reach the floor."""
    left, right = span
    half_width = rng.uniform(8, 45)
    centre = rng.uniform(left + 90, right - 90)
    thickest = rng.uniform(10, 45)
    unevenness = np.exp(0.4 * wobble(rng, length=9))
    return thickest * _dome(centre - half_width, centre + half_width, power=1) * unevenness


def _epithelial_detachments(rng: np.random.Generator, spans: list[Span]) -> np.ndarray:
    """Draw the height of up to three domes of detached epithelium: decoys, some of them right at a pocket's tip."""
    tips = [tip for span in spans for tip in span]
    height = np.zeros(WIDTH)
    count = rng.choice(4, p=[0.45, 0.3, 0.15, 0.1])
    for _ in range(count):
        width = log_uniform(rng, 22, 190)
        at_a_tip = bool(tips) and rng.random() < 0.3
        centre = rng.choice(tips) + rng.normal(0, width / 2) if at_a_tip else rng.uniform(0, WIDTH)
        dome = _dome(centre - width / 2, centre + width / 2, power=rng.uniform(0.5, 1.6))
        aspect = log_uniform(rng, 0.05, 0.75)
        tallest = min(width * aspect, 95)
        unevenness = np.exp(rng.uniform(0, 0.25) * wobble(rng, length=25))
        height = np.maximum(height, dome * tallest * unevenness)
    return height


def _large_detachment(rng: np.random.Generator, spans: list[Span]) -> np.ndarray:
    """Draw a tall or lumpy detachment of the epithelium that parts a pocket, or that the fluid leans on."""
    left, right = spans[0] if spans else (100, WIDTH - 100)
    width = log_uniform(rng, 50, 340)
    centre = rng.uniform(left - width / 4, right + width / 4)
    dome = _dome(centre - width / 2, centre + width / 2, power=rng.uniform(0.5, 1.4))
    tallest = min(width * log_uniform(rng, 0.12, 0.9), 170)
    return dome * tallest * np.exp(rng.uniform(0, 0.3) * wobble(rng, length=width / 3))


def _epithelial_bumps(rng: np.random.Generator, under_fluid: np.ndarray) -> np.ndarray:
    """Roughen the epithelium in patches, which are more common under fluid."""
    patches = np.clip(wobble(rng, length=150) + under_fluid, 0, 1)
    roughness = rng.uniform(0.2, 1) ** 2 * 1.8
    bumps = abs(0.6 * wobble(rng, length=4) + wobble(rng, length=9) + wobble(rng, length=25))
    return roughness * bumps * patches


def _dry_rise(rng: np.random.Generator) -> np.ndarray:
    """Draw a decoy: retina that is raised, but has no fluid beneath."""
    half_width = log_uniform(rng, 15, 90)
    centre = rng.uniform(0, WIDTH)
    tallest = min(half_width * rng.uniform(0.1, 0.5), 25)
    return tallest * _dome(centre - half_width, centre + half_width, power=1.5)


def _visible_pockets(depth: np.ndarray, spans: list[Span]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Close the slivers too thin to see. Returns the depth that is left and each pocket's ends, the widest first."""
    visible_depth = np.zeros_like(depth)
    pockets = []
    for span in spans:
        is_open = (depth > THINNEST_SEEN) & (inwards(*span) > 0)
        for columns in _runs(np.flatnonzero(is_open), LONGEST_BREAK):
            if np.count_nonzero(depth[columns] > CLEAR_DEPTH) >= FEWEST_CLEAR_COLUMNS:
                pocket = slice(columns[0], columns[-1] + 1)
                visible_depth[pocket] = depth[pocket]
                pockets.append(pocket)
    pockets.sort(key=lambda pocket: pocket.stop - pocket.start, reverse=True)
    return visible_depth, [_ends(pocket) for pocket in pockets]


def _runs(columns: np.ndarray, longest_step: int) -> list[np.ndarray]:
    """Split sorted columns wherever the step from one to the next is too long."""
    if len(columns) == 0:
        return []
    starts = np.flatnonzero(np.diff(columns) > longest_step) + 1
    return np.split(columns, starts)


def _ends(pocket: slice) -> np.ndarray:
    """Give the outer edges of a pocket's first and last pixels, or NaN where it runs off the image."""
    ends = np.array([pocket.start - 0.5, pocket.stop - 0.5])
    on_image = (ends > 0) & (ends < WIDTH - 1)
    return np.where(on_image, ends, np.nan)
