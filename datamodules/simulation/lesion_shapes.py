"""The lines of a simulated lesion: for each column, heights in pixels above the flat pigment epithelium."""

from dataclasses import dataclass

import cv2
import numpy as np

from edgewalk.datamodules.simulation.retina import wobble
from edgewalk.imaging.oct.bscans import WIDTH

X = np.arange(WIDTH, dtype=np.float32)
THINNEST_SEEN = 0.6  # pixels; a wedge closes where it is thinner
LONGEST_CONTACT = 80
Span = tuple[float, float]


@dataclass(frozen=True)
class Outline:
    floor: np.ndarray  # the epithelium's surface
    roof: np.ndarray  # the top of the fluid
    lift: np.ndarray  # the retina's own underside; outer segments and deposits hang from it to the roof
    ends: list[np.ndarray]  # each pocket's first and last column (NaN off the image), the widest first


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def smoothed(line: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(line[None], (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)[0]


def inwards(left: float, right: float) -> np.ndarray:
    """How far each column lies inside a span."""
    return np.maximum(np.minimum(X - left, right - X), 0)


def _dome(left: float, right: float, power: float) -> np.ndarray:
    return np.maximum(1 - ((2 * X - left - right) / (right - left)) ** 2, 0) ** power


def random_spans(rng: np.random.Generator, count: int) -> list[Span]:
    spans: list[Span] = []
    for number in range(count):
        width = rng.uniform(120, 640) if number == 0 and rng.random() < 0.7 else log_uniform(rng, 28, 220)
        slack = (WIDTH - width) / 2 - 8 if rng.random() < 0.85 else WIDTH / 2 + width / 2 - 40
        centre = WIDTH / 2 + rng.uniform(-slack, slack)
        if all(centre + width / 2 + 70 < left or centre - width / 2 - 70 > right for left, right in spans):
            spans.append((centre - width / 2, centre + width / 2))
    return spans


def _gap(rng: np.random.Generator, left: float, right: float) -> tuple[np.ndarray, np.ndarray]:
    """The fluid's depth, and that of the shaggy outer segments which hang into it."""
    tallest = np.clip((right - left) * log_uniform(rng, 0.022, 0.33), 5, 190)
    depth = tallest * _dome(left, right, rng.uniform(0.7, 1.5)) * np.exp(0.2 * wobble(rng, (right - left) / 2))
    # However flat the dome, its ends are blunt enough to see.
    blunt = inwards(left, right) * log_uniform(rng, 0.3, 1.5)
    depth = np.maximum(depth, np.minimum(blunt, rng.uniform(3, 6)))
    # The retina mostly starts to rise before the dark wedge opens, so its bend must not mark the tip.
    beyond = rng.uniform(0, 60, 2) * (rng.random(2) < 0.7)
    shag = rng.uniform(0, 14) * (1 - np.exp(-inwards(left - beyond[0], right + beyond[1]) / rng.uniform(8, 50)))
    shag = shag * np.exp(0.3 * wobble(rng, 70))
    rough = rng.uniform(0.2, 1) ** 2 * (2.5 * wobble(rng, 3) + 3 * wobble(rng, 11) + 3 * wobble(rng, 35))
    hanging = np.clip(rough * np.minimum(depth / 8, 1), -shag * np.minimum(depth / 4, 1), np.maximum(depth - 3, 0))
    if right - left > 200 and rng.random() < 0.25:  # a deposit that reaches the floor
        reach, middle = rng.uniform(8, 45), rng.uniform(left + 90, right - 90)
        deposit = rng.uniform(10, 45) * _dome(middle - reach, middle + reach, 1) * np.exp(0.4 * wobble(rng, 9))
        hanging = np.minimum(hanging + deposit, depth)
    return depth - hanging, shag + hanging


def _detachments(rng: np.random.Generator, depth: np.ndarray, edges: list[float]) -> tuple[np.ndarray, np.ndarray]:
    """The height of detached epithelium (a decoy), and how much of it fits under the fluid's roof."""
    height = np.zeros(WIDTH)
    for _ in range(rng.choice(4, p=[0.45, 0.3, 0.15, 0.1])):
        width = log_uniform(rng, 22, 190)
        centre = rng.choice(edges) + rng.normal(0, width / 2) if edges and rng.random() < 0.3 else rng.uniform(0, WIDTH)
        dome = _dome(centre - width / 2, centre + width / 2, rng.uniform(0.5, 1.6))
        dome *= min(width * log_uniform(rng, 0.05, 0.75), 95)
        height = np.maximum(height, dome * np.exp(rng.uniform(0, 0.25) * wobble(rng, 25)))
    where = np.clip(wobble(rng, 150) + (depth > 0), 0, 1)
    bumps = rng.uniform(0.2, 1) ** 2 * 1.8 * abs(0.6 * wobble(rng, 4) + wobble(rng, 9) + wobble(rng, 25)) * where
    return height + bumps, np.minimum(height, depth)


def _runs(columns: np.ndarray, longest_gap: int) -> list[np.ndarray]:
    return np.split(columns, np.nonzero(np.diff(columns) > longest_gap)[0] + 1) if len(columns) else []


def _visible(gap: np.ndarray, spans: list[Span]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Close the slivers too thin to see. A pocket carries on past a deposit or detached epithelium that touches its
    roof, unless they touch for long.
    """
    kept, found = np.zeros_like(gap), []
    for span in spans:
        columns = np.nonzero((gap > THINNEST_SEEN) & (inwards(*span) > 0))[0]
        runs = _runs(columns, 4)
        columns = np.concatenate([columns[:0], *(run for run in runs if (gap[run] > 3.5).sum() >= 10)])
        for pocket in _runs(columns, LONGEST_CONTACT):
            seen = slice(pocket[0], pocket[-1] + 1)
            kept[seen] = gap[seen]
            found.append(np.array([seen.start - 0.5, seen.stop - 0.5]))
    found.sort(key=lambda ends: ends[0] - ends[1])
    return kept, [np.where((ends > 0) & (ends < WIDTH - 1), ends, np.nan) for ends in found]


def draw_outline(rng: np.random.Generator, spans: list[Span]) -> Outline:
    depth, shag = sum((np.array(_gap(rng, *span)) for span in spans), np.zeros((2, WIDTH)))
    floor, within = _detachments(rng, depth, [edge for span in spans for edge in span])
    gap, ends = _visible(depth - within, spans)
    lift = floor + depth - within + shag
    lift = np.maximum(lift, smoothed(lift, rng.uniform(2, 12)))
    if rng.random() < 0.3:  # a decoy: raised, but with no fluid beneath
        reach, middle = log_uniform(rng, 15, 90), rng.uniform(0, WIDTH)
        lift += min(reach * rng.uniform(0.1, 0.5), 25) * _dome(middle - reach, middle + reach, 1.5)
    floor, roof, lift = (line.astype(np.float32) for line in (floor, floor + gap, lift))
    return Outline(floor, roof, lift, ends)
