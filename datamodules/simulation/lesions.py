"""Lesions with exact key points, made by lifting a healthy retina off its pigment epithelium.

Heights count pixels above the epithelium's upper surface in the flat retina.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from edgewalk.datamodules.simulation.cardiac_phantom import smooth_noise
from edgewalk.datamodules.simulation.lesion_shapes import (
    Span,
    X,
    draw_outline,
    inwards,
    log_uniform,
    random_spans,
    smoothed,
)
from edgewalk.datamodules.simulation.retina import ABOVE, BELOW, EPITHELIUM, wobble
from edgewalk.imaging.oct.bscans import BACKGROUND, WIDTH


@dataclass(frozen=True)
class Scene:
    """A B-scan with what is known of it. A tip that is off the image is NaN."""

    image: np.ndarray
    pockets: np.ndarray  # (pocket, side, xy), the widest first
    band: np.ndarray  # each column's row of the outer retina, roughly
    fluid: np.ndarray | None = None  # a mask, 0 to 255, where the outline is known


def simulate_lesion(flat: np.ndarray, rng: np.random.Generator, pockets: int = 1) -> Scene:
    """One that surely shows fluid, in at most that many pockets."""
    while not 0 < len((scene := simulate(flat, rng, pockets)).pockets) <= pockets:
        pass
    return scene


def simulate(flat: np.ndarray, rng: np.random.Generator, pockets: int | list[Span]) -> Scene:
    """`pockets` is how many to place at random, or each one's first and last column."""
    spans = random_spans(rng, pockets) if isinstance(pockets, int) else pockets
    outline, damage = draw_outline(rng, spans), _damage(rng, spans)
    floor, roof, lift = outline.floor, outline.roof, outline.lift
    top = ABOVE + int(lift.max())
    height = np.arange(top - 0.5, -BELOW, -1, dtype=np.float32)[:, None]
    # In long-standing disease the photoreceptors are lost, and the dark layer above them comes down in their place.
    lost = damage * np.float32(rng.uniform(4, 18) * (rng.random() < 0.4))
    image = _lifted(flat, rng, height, floor, lift, lost)

    # The rest happens between the choroid and the top of the lifted retina.
    near = slice(max(0, top - int(lift.max()) - 85), top + 60)
    part, level = image[near].astype(np.float32), height[near]
    vitreous = _speckle(flat[:40], rng, part.shape) + float(flat[:40].mean())
    tissue = _speckle(flat[ABOVE - 50 : ABOVE - 22], rng, part.shape) + 7 * smooth_noise(rng, part.shape, (40, 110))
    segments = tissue * rng.uniform(0.6, 1.1) + (rng.uniform(88, 168) * np.exp(0.12 * wobble(rng, 40)))
    segments = segments.astype(np.float32)
    membrane = lift + np.maximum(rng.uniform(11, 18) - lost, 0)
    _blend(part, segments - rng.uniform(0, 20), _between(level, floor, membrane) * damage)
    _blend(part, segments, _between(level, roof, lift))
    fluid = _between(level, floor, roof)
    dark = np.maximum(fluid, _seam(rng, level, floor, spans))
    dark = cv2.GaussianBlur(dark, (0, 0), sigmaX=rng.uniform(0.3, 1.2), sigmaY=rng.uniform(0.4, 1.3))
    _blend(part, vitreous + rng.uniform(-3, 2) + (18 + tissue / 4) * rng.random() ** 3, dark)
    filling = vitreous + 8 * rng.random() if rng.random() < 0.6 else tissue + rng.uniform(55, 130)
    _blend(part, filling, _between(level, 1.5 - EPITHELIUM, floor - EPITHELIUM))
    _add_cysts(part, vitreous + rng.uniform(0, 15), level[0, 0] - lift, rng)
    _add_bright_dots(part, level[0, 0] - np.stack([floor, roof, lift + 20]), rng)
    # Light that the layers above stop, or let through, changes the epithelium and all below it.
    light = rng.uniform(0, 0.2) * wobble(rng, 60) + rng.uniform(0, 0.1) * wobble(rng, 7) - floor * rng.uniform(0, 0.006)
    light = np.exp(light - np.minimum(roof - floor, 60) * rng.uniform(-0.001, 0.005), dtype=np.float32) - 1
    part += (part - BACKGROUND) * light * _between(level, -60.0, floor) * np.minimum(1 + level / 60, 1)
    image[near] = part.clip(0, 255)

    mask = np.zeros_like(image)
    mask[near] = fluid * 255
    tips = [[(x, np.interp(x, X, top - 0.5 - floor)) for x in ends] for ends in outline.ends]
    return Scene(image, np.array(tips).reshape(-1, 2, 2), top - (floor + roof) / 2, mask)


def _damage(rng: np.random.Generator, spans: list[Span]) -> np.ndarray:
    """From 0 to 1, how far each column has lost its bright outer bands. It need not end where the fluid does."""
    damage = np.clip(rng.uniform(0, 1.5) * wobble(rng, 130) + rng.uniform(-0.7, 0.4), 0, 1) * (rng.random() < 0.6)
    for left, right in spans:
        beyond = rng.exponential(45, 2) - 12
        fading = np.minimum(inwards(left - beyond[0], right + beyond[1]) / rng.uniform(5, 40), 1)
        damage = np.maximum(damage, rng.uniform(0.2, 1) ** 0.5 * fading)
    return damage.astype(np.float32)


def _lifted(
    flat: np.ndarray,
    rng: np.random.Generator,
    height: np.ndarray,
    floor: np.ndarray,
    lift: np.ndarray,
    lost: np.ndarray,
) -> np.ndarray:
    """Whole rows are moved, since interpolation would smooth the speckle and give the lesion away."""
    swelling = np.exp(rng.uniform(0, 0.14) * wobble(rng, 160) + rng.uniform(-0.15, 0.25) * np.minimum(lift / 15, 1))
    # The inner layers drape over what lifts the outer ones.
    drape = smoothed(lift - lost, rng.uniform(4, 30)) - lift + lost
    above = np.maximum(height - lift, 0)
    above -= drape.clip(-25, 25) * np.minimum(above / 50, 1)
    source = np.where(height > floor, above / swelling.astype(np.float32) + lost, height - floor)
    rows: np.ndarray = (ABOVE - 0.5 - np.where(height < -EPITHELIUM, height, source)).round().astype(np.int32)
    rows = np.where(rows < 0, rows & 31, np.minimum(rows, len(flat) - 1))  # the top rows repeat as vitreous
    return flat.take(rows * WIDTH + np.arange(WIDTH, dtype=np.int32))


def _seam(rng: np.random.Generator, level: np.ndarray, floor: np.ndarray, spans: list[Span]) -> np.ndarray:
    """A grey line on the epithelium, which often carries on from a wedge but is not fluid."""
    along = np.clip(wobble(rng, 120) - 0.7, 0, 1)
    for left, right in spans:
        beyond = rng.uniform(0, 100, 2) * (rng.random(2) < 0.5)
        along = np.maximum(along, np.minimum(inwards(left - beyond[0], right + beyond[1]) / 25, 1))
    return _between(level, floor, floor + rng.uniform(1.5, 4)) * (along * rng.uniform(0, 0.45)).astype(np.float32)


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
    if rng.random() > 0.25:
        return
    cysts, centre, spread = np.zeros_like(image), rng.uniform(0, WIDTH), rng.uniform(15, 100)
    for x in np.clip(rng.normal(centre, spread, rng.integers(1, 18)), 0, WIDTH - 1).astype(int):
        tall = int(rng.integers(3, 22))
        middle = (int(x), int(underside[x] - rng.uniform(5, 28) - tall))
        cv2.ellipse(cysts, middle, (int(log_uniform(rng, 3, 26)), tall), 0, 0, 360, 1.0, -1)
    _blend(image, filling, cv2.blur(cysts, (3, 3)) * (0.9 + 0.1 * smooth_noise(rng, image.shape, 40).clip(-1, 1)))


def _add_bright_dots(image: np.ndarray, lines: np.ndarray, rng: np.random.Generator) -> None:
    if rng.random() > 0.5:
        return
    dots = np.zeros_like(image)
    for x in np.clip(rng.normal(rng.uniform(100, 650), 120, rng.integers(3, 50)), 0, WIDTH - 1).astype(int):
        middle = (int(x), int(lines[rng.integers(3), x] + rng.normal(-1, 2.5)))
        cv2.ellipse(dots, middle, rng.integers(1, 4, 2).tolist(), 0, 0, 360, rng.uniform(0.4, 1), -1)
    _blend(image, np.float32(rng.uniform(150, 220)), cv2.blur(dots, (3, 3)))  # type: ignore[arg-type]
