"""Lesions with exact key points, made by lifting a healthy retina off its pigment epithelium.

Heights count pixels above the epithelium's upper surface in the flat retina.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from datamodules.cardiac_phantom import smooth_noise
from datamodules.retina import ABOVE, BELOW, EPITHELIUM, wobble
from imaging.bscans import BACKGROUND, WIDTH

X = np.arange(WIDTH, dtype=np.float32)


@dataclass(frozen=True)
class Scene:
    """A B-scan with what is known of it. A tip that is off the image is NaN."""

    image: np.ndarray
    pockets: np.ndarray  # (pocket, side, xy), the widest first
    band: np.ndarray  # each column's row of the outer retina, roughly
    fluid: np.ndarray | None = None  # a mask, 0 to 255, where the outline is known


def _dome(left: float, right: float, power: float) -> np.ndarray:
    return np.maximum(1 - ((2 * X - left - right) / (right - left)) ** 2, 0) ** power


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _pocket_spans(rng: np.random.Generator, count: int) -> list[tuple[float, float]]:
    spans: list[tuple[float, float]] = []
    for number in range(count):
        width = rng.uniform(120, 640) if number == 0 and rng.random() < 0.7 else _log_uniform(rng, 28, 220)
        slack = (WIDTH - width) / 2 - 8 if rng.random() < 0.85 else WIDTH / 2 + width / 2 - 40
        centre = WIDTH / 2 + rng.uniform(-slack, slack)
        if all(centre + width / 2 + 40 < left or centre - width / 2 - 40 > right for left, right in spans):
            spans.append((centre - width / 2, centre + width / 2))
    return spans


def _gap(rng: np.random.Generator, left: float, right: float) -> tuple[np.ndarray, np.ndarray]:
    """The fluid's depth, and that of the shaggy outer segments which hang into it."""
    tallest = np.clip((right - left) * _log_uniform(rng, 0.025, 0.36), 4.5, 190)
    depth = tallest * _dome(left, right, rng.uniform(0.55, 1.4)) * np.exp(0.16 * wobble(rng, (right - left) / 2))
    inwards = np.maximum(np.minimum(X - left, right - X), 0)
    depth = np.maximum(depth, np.minimum(inwards * _log_uniform(rng, 0.2, 1.2), rng.uniform(2.5, 5)))
    # The retina is often lifted beyond the dark wedge, with outer segments filling the space.
    beyond = rng.uniform(0, 45, 2) * (rng.random(2) < 0.5)
    lifted = np.maximum(np.minimum(X - left + beyond[0], right + beyond[1] - X), 0)
    shag = rng.uniform(0, 14) * (1 - np.exp(-lifted / rng.uniform(4, 40))) * np.exp(0.3 * wobble(rng, 70))
    rough = rng.uniform(0, 1) ** 2 * (2.5 * wobble(rng, 3) + 3 * wobble(rng, 11) + 3 * wobble(rng, 35))
    hanging = np.clip(rough * np.minimum(depth / 8, 1), -shag * np.minimum(depth / 4, 1), np.maximum(depth - 3, 0))
    return depth - hanging, shag + hanging


def _detachments(rng: np.random.Generator, depth: np.ndarray, edges: list[float]) -> tuple[np.ndarray, np.ndarray]:
    """The height of detached epithelium (a decoy), and how much of it fits under the fluid's roof."""
    height = np.zeros(WIDTH)
    for _ in range(rng.choice(4, p=[0.5, 0.3, 0.13, 0.07])):
        width = _log_uniform(rng, 22, 190)
        centre = rng.choice(edges) + rng.normal(0, width / 2) if edges and rng.random() < 0.4 else rng.uniform(0, WIDTH)
        dome = min(width * _log_uniform(rng, 0.07, 0.75), 95) * _dome(
            centre - width / 2, centre + width / 2, rng.uniform(0.5, 1.6)
        )
        height = np.maximum(height, dome * np.exp(rng.uniform(0, 0.2) * wobble(rng, 25)))
    bumps = (
        rng.uniform(0, 1) ** 2
        * 2.2
        * abs(wobble(rng, 9) + wobble(rng, 25))
        * np.clip(wobble(rng, 150) + (depth > 0), 0, 1)
    )
    return height + bumps, np.minimum(height, depth)


def simulate_lesion(flat: np.ndarray, rng: np.random.Generator, pockets: int = 1) -> Scene:
    """One that surely shows fluid."""
    while not len((scene := simulate(flat, rng, pockets)).pockets):
        pass
    return scene


def _visible(gap: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """Detached epithelium may touch the roof and so shorten or split a pocket. Slivers too thin to see are closed.

    Returns the gap that is left, and each pocket's first and last column (NaN off the image), the widest first.
    """
    kept, found, columns = np.zeros_like(gap), [], np.nonzero(gap > 0.05)[0]
    for run in np.split(columns, np.nonzero(np.diff(columns) > 12)[0] + 1):
        if (gap[run] > 3).sum() >= 10:
            kept[run] = gap[run]
            found.append(np.array([run[0] - 0.5, run[-1] + 0.5]))
    found.sort(key=lambda ends: ends[0] - ends[1])
    return kept, [np.where((ends > 0) & (ends < WIDTH - 1), ends, np.nan) for ends in found]


def simulate(flat: np.ndarray, rng: np.random.Generator, pockets: int | list[tuple[float, float]]) -> Scene:
    """`pockets` is how many to place at random, or each one's first and last column."""
    spans = _pocket_spans(rng, pockets) if isinstance(pockets, int) else pockets
    depth, shag = sum((np.array(_gap(rng, *span)) for span in spans), np.zeros((2, WIDTH)))
    floor, within = _detachments(rng, depth, [edge for span in spans for edge in span])
    gap, open_spans = _visible(depth - within)
    floor, roof, lift = (line.astype(np.float32) for line in (floor, floor + gap, floor + depth - within + shag))
    top = ABOVE + int(lift.max())
    height = np.arange(top - 0.5, -BELOW, -1, dtype=np.float32)[:, None]

    # Whole rows are moved, since interpolation would smooth the speckle and give the lesion away.
    swelling = np.exp(rng.uniform(0, 0.14) * wobble(rng, 160) + rng.uniform(-0.15, 0.25) * np.minimum(lift / 15, 1))
    # The inner layers drape over what lifts the outer ones.
    drape = cv2.GaussianBlur(lift[None], (0, 0), rng.uniform(4, 30), borderType=cv2.BORDER_REPLICATE) - lift
    above = np.maximum(height - lift, 0)
    above -= drape.clip(-25, 25) * np.minimum(above / 50, 1)
    source = np.where(height > floor, above / swelling.astype(np.float32), height - floor)
    source = np.where(height < -EPITHELIUM, height, source)
    rows = ABOVE - 0.5 - source
    rows = np.where(rows < 0, -rows % 30, rows)
    image = cv2.remap(
        flat, np.broadcast_to(X, rows.shape).copy(), rows, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT
    )

    # The rest happens between the choroid and the top of the lifted retina.
    near = slice(max(0, top - int(lift.max()) - 85), top + 60)
    part, level = image[near].astype(np.float32), height[near]
    vitreous, tissue = _speckle(flat[:40], rng, part.shape), _speckle(flat[ABOVE - 50 : ABOVE - 22], rng, part.shape)
    empty = float(flat[:40].mean())
    damage = np.clip(rng.uniform(0, 1.5) * wobble(rng, 110) - 0.5, 0, 1) * (rng.random() < 0.6)
    for left, right in spans:
        inwards = np.minimum(X - left + rng.uniform(-15, 50), right - X + rng.uniform(-15, 50))
        damage = np.maximum(damage, rng.uniform(0.2, 1) ** 0.5 * np.clip(inwards / rng.uniform(5, 40), 0, 1))
    segments = tissue * rng.uniform(0.6, 1.3) + (rng.uniform(85, 145) * np.exp(0.1 * wobble(rng, 40))).astype(
        np.float32
    )
    outer_retina = _between(level, floor, lift + rng.uniform(13, 19))
    _blend(part, segments - rng.uniform(0, 20), outer_retina * damage.astype(np.float32))
    _blend(part, segments, _between(level, roof, lift))
    fluid = _between(level, floor, roof)
    _blend(
        part,
        vitreous + empty + rng.uniform(-3, 1) + 32 * rng.random() ** 2.5,
        cv2.blur(fluid, (1, int(rng.choice([1, 3])))),
    )
    filling = vitreous + empty + 8 * rng.random() if rng.random() < 0.65 else tissue + rng.uniform(60, 130)
    _blend(part, filling, _between(level, np.full(WIDTH, 1.5 - EPITHELIUM, np.float32), floor - EPITHELIUM))
    _add_cysts(part, vitreous + empty + rng.uniform(0, 15), level[0, 0] - lift, rng)
    _add_bright_dots(part, level[0, 0] - np.stack([floor, roof, lift + 20]), rng)
    # Light that the layers above stop, or let through, changes the epithelium and all below it.
    light = rng.uniform(0, 0.2) * wobble(rng, 60) + rng.uniform(0, 0.1) * wobble(rng, 7) - floor * rng.uniform(0, 0.006)
    light = np.exp(light - np.minimum(depth, 60) * rng.uniform(-0.001, 0.005), dtype=np.float32) - 1
    part += (part - BACKGROUND) * light * _between(level, -60.0, floor) * np.minimum(1 + level / 60, 1)
    image[near] = part.clip(0, 255)

    mask = np.zeros_like(image)
    mask[near] = fluid * 255
    surface = top - 0.5 - floor
    tips = [[(x, np.interp(x, X, surface)) for x in span] for span in open_spans]
    return Scene(image, np.array(tips).reshape(-1, 2, 2), top - (floor + roof) / 2, mask)


def _between(level: np.ndarray, low: np.ndarray | float, high: np.ndarray) -> np.ndarray:
    """The share of each pixel that lies between two heights."""
    return np.clip(np.minimum(level + 0.5, high) - np.maximum(level - 0.5, low), 0, 1, dtype=np.float32)


def _blend(image: np.ndarray, other: np.ndarray, share: np.ndarray) -> None:
    image += (other - image) * share


def _speckle(sample: np.ndarray, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    """The scan's own grain, without its layers."""
    grain = sample - cv2.blur(sample.astype(np.float32), (9, 5))
    copies = [np.roll(grain, int(rng.integers(WIDTH)), 1) for _ in range(shape[0] // len(grain) + 1)]
    return np.concatenate(copies)[: shape[0]]


def _add_cysts(image: np.ndarray, filling: np.ndarray, underside: np.ndarray, rng: np.random.Generator) -> None:
    """Fluid inside the retina, which is not a CSCR pocket."""
    if rng.random() > 0.2:
        return
    cysts, centre, spread = np.zeros_like(image), rng.uniform(0, WIDTH), rng.uniform(15, 80)
    for x in np.clip(rng.normal(centre, spread, rng.integers(1, 14)), 0, WIDTH - 1).astype(int):
        tall = int(rng.integers(3, 17))
        middle = (int(x), int(underside[x] - rng.uniform(14, 30) - tall))
        cv2.ellipse(cysts, middle, (int(_log_uniform(rng, 3, 26)), tall), 0, 0, 360, 1.0, -1)
    _blend(image, filling, cv2.blur(cysts, (3, 3)) * (0.9 + 0.1 * smooth_noise(rng, image.shape, 40).clip(-1, 1)))


def _add_bright_dots(image: np.ndarray, lines: np.ndarray, rng: np.random.Generator) -> None:
    if rng.random() > 0.5:
        return
    dots = np.zeros_like(image)
    for x in np.clip(rng.normal(rng.uniform(100, 650), 120, rng.integers(3, 50)), 0, WIDTH - 1).astype(int):
        middle = (int(x), int(lines[rng.integers(3), x] + rng.normal(-1, 2.5)))
        cv2.ellipse(dots, middle, rng.integers(1, 4, 2).tolist(), 0, 0, 360, rng.uniform(0.4, 1), -1)
    _blend(image, np.float32(rng.uniform(150, 220)), cv2.blur(dots, (3, 3)))  # type: ignore[arg-type]
