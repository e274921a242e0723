"""Lesions with exact key points, made by lifting a healthy retina off its pigment epithelium.

`lesion_shapes` draws the lesion's lines, this module moves the retina onto them, and `lesion_painting` fills in what
lies between. Heights count pixels above the epithelium's upper surface in the flat retina. The random ranges are
judgements, made with real lesions in view.
"""

from dataclasses import dataclass

import numpy as np

from edgewalk.datamodules.simulation.lesion_painting import Damage, LesionPainter
from edgewalk.datamodules.simulation.lesion_shapes import COLUMNS, Outline, Span, draw_outline, inwards, random_spans
from edgewalk.datamodules.simulation.noise import wobble
from edgewalk.datamodules.simulation.retina import ABOVE, BELOW, EPITHELIUM, smoothed
from edgewalk.imaging.oct.bscans import WIDTH
from edgewalk.imaging.oct.lesions import lesions_of


@dataclass(frozen=True)
class Scene:
    """A B-scan with what is known of it. A tip that is off the image is NaN."""

    image: np.ndarray
    pockets: np.ndarray  # (pocket, side, xy); where only a lesion's tips are known, it counts as one pocket
    band: np.ndarray  # each column's row of the outer retina, roughly
    fluid: np.ndarray | None = None  # a mask, 0 to 255, where the outline is known
    is_decoy: bool = False  # it shows what looks like a lesion, such as a macular hole, and where is not known

    @property
    def lesions(self) -> np.ndarray:
        """The tips of each lesion, the widest first: (lesion, side, xy)."""
        return lesions_of(self.pockets)


def simulate_lesion(flat: np.ndarray, rng: np.random.Generator, lesions: int = 1, severe: bool = False) -> Scene:
    """Simulate until a scene shows fluid, in at most that many lesions."""
    while True:
        scene = simulate(flat, rng, lesions, severe)
        if 0 < len(scene.lesions) <= lesions:
            return scene


def simulate(flat: np.ndarray, rng: np.random.Generator, pockets: int | list[Span], severe: bool = False) -> Scene:
    """Make a flat retina diseased. `pockets` is how many to place at random, or each one's first and last column.

    `severe` adds a large detachment of the epithelium at the fluid, and often cysts above it.
    """
    spans = random_spans(rng, pockets) if isinstance(pockets, int) else pockets
    return lift_onto(flat, rng, draw_outline(rng, spans, severe), spans, severe)


def lift_onto(
    flat: np.ndarray, rng: np.random.Generator, outline: Outline, spans: list[Span], severe: bool = False
) -> Scene:
    """Give a flat retina the lesion that has these lines."""
    damage = _random_damage(rng, spans)

    rows_above = ABOVE + int(outline.lift.max())  # the image grows, to hold the lifted retina
    surface_row = rows_above - 0.5  # where the height is 0
    heights = np.arange(surface_row, -BELOW, -1, dtype=np.float32)[:, None]
    image = _lifted(flat, rng, heights, outline, damage.lost)

    painter = LesionPainter(image, rng, heights, outline)
    fluid = painter.paint(flat, spans, damage, severe)
    band = rows_above - (outline.floor + outline.roof) / 2
    return Scene(image, _tips(outline, surface_row), band, fluid)


def _tips(outline: Outline, surface_row: float) -> np.ndarray:
    """Place each pocket's ends on its floor, as (pocket, side, xy)."""
    x = np.reshape(outline.ends, (-1, 2))
    y = np.interp(x, COLUMNS, surface_row - outline.floor)
    return np.stack([x, y], axis=-1)


def _random_damage(rng: np.random.Generator, spans: list[Span]) -> Damage:
    """Damage the outer retina round each pocket, and often elsewhere. It need not end where the fluid does."""
    patchiness = rng.uniform(0, 1.5)
    patches = np.clip(patchiness * wobble(rng, length=130) + rng.uniform(-0.7, 0.4), 0, 1)
    faded = patches if rng.random() < 0.6 else np.zeros_like(patches)
    for left, right in spans:
        to_left, to_right = rng.exponential(45, size=2) - 12  # negative where it stops short of the tip
        onset_length = rng.uniform(5, 40)
        onset = np.minimum(inwards(left - to_left, right + to_right) / onset_length, 1)
        severity = rng.uniform(0.2, 1) ** 0.5
        faded = np.maximum(faded, severity * onset)
    faded = faded.astype(np.float32)

    # In long-standing disease the photoreceptors are lost, and the dark layer above them comes down in their place.
    most_lost = rng.uniform(4, 18)
    is_long_standing = rng.random() < 0.4
    lost = faded * most_lost if is_long_standing else np.zeros_like(faded)
    return Damage(faded, lost)


def _lifted(
    flat: np.ndarray, rng: np.random.Generator, heights: np.ndarray, outline: Outline, lost: np.ndarray
) -> np.ndarray:
    """Move the retina up to the outline's lift, and the epithelium to its floor. The gaps are left to be painted.

    Pixels move by whole rows, since interpolation would smooth the speckle and give the lesion away.
    """
    # Find the height in the flat retina that each pixel comes from. The choroid stays where it is.
    in_retina = _heights_before_lifting(rng, heights, outline.lift, lost)
    source_heights = np.where(heights > outline.floor, in_retina, heights - outline.floor)
    source_heights = np.where(heights < -EPITHELIUM, heights, source_heights)

    rows: np.ndarray = (ABOVE - 0.5 - source_heights).round().astype(np.int32)
    vitreous_rows = rows & 31  # above the flat retina, its top 32 rows repeat; `%` would be slower
    rows = np.where(rows < 0, vitreous_rows, np.minimum(rows, len(flat) - 1))
    return flat.take(rows * WIDTH + np.arange(WIDTH, dtype=np.int32))


def _heights_before_lifting(
    rng: np.random.Generator, heights: np.ndarray, lift: np.ndarray, lost: np.ndarray
) -> np.ndarray:
    """Trace each pixel of the lifted retina back to the flat one. It swells or thins, most where it is lifted."""
    swelling_anywhere = rng.uniform(0, 0.14) * wobble(rng, length=160)
    swelling_where_lifted = rng.uniform(-0.15, 0.25) * np.minimum(lift / 15, 1)
    swelling = np.exp(swelling_anywhere + swelling_where_lifted).astype(np.float32)

    # The inner layers drape over what lifts the outer ones.
    drape = smoothed(lift - lost, sigma=rng.uniform(4, 30)) - lift + lost
    above_lift = np.maximum(heights - lift, 0)
    towards_inner_layers = np.minimum(above_lift / 50, 1)
    above_lift -= drape.clip(-25, 25) * towards_inner_layers
    return above_lift / swelling + lost
