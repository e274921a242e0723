"""Wall thickness and thickening on the American Heart Association's 16 segments, measured in the slices' plane."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from edgewalk.lv.heart_axes import Insertion, Unplaced, anterior_insertion, base_to_apex
from edgewalk.lv.wall_rays import ANGLES, RAYS, WallRays

SIX_WALLS = ("anterior", "anteroseptal", "inferoseptal", "inferior", "inferolateral", "anterolateral")
FOUR_WALLS = ("anterior", "septal", "inferior", "lateral")
LEVELS = {"basal": SIX_WALLS, "mid": SIX_WALLS, "apical": FOUR_WALLS}
SEGMENT_NAMES = tuple(f"{level} {wall}" for level, walls in LEVELS.items() for wall in walls)
ANTERIOR_FROM_INSERTION = np.radians(30)  # to the middle of the anterior segments, at every level

# Set on the labels of ACDC's and M&Ms' training and validation patients.
THINNEST_WALL_MM = 0.5  # under it, a ray has passed through a gap
# The outflow tract breaks a basal ring, or is drawn as a sliver: under this share of the slices below, over these rays.
SLIVER_SHARE = 0.5
SLIVER_RAYS = 6  # 18 degrees
CAP_SHARE = 0.3  # of the widest cavity; a slice with a narrower one cuts the wall of the apex aslant
CUT_SHORT_SHARE = 0.8  # likewise, in the stack's last slice; the widest in a whole stack was 0.65
LEAST_SEEN_SHARE = 0.5  # of a segment's rays; a judgement

TOO_FEW_SLICES = "Fewer than three slices show the ventricle, so it has no basal, mid and apical thirds."
NO_WALL = "No wall is traced round the cavity. Paint it in the mask as label 2."
CUT_SHORT = "The stack ends well before the apex, so the ventricle cannot be divided into thirds."


@dataclass(frozen=True)
class Segment:
    """A figure is None where it cannot be known. The field names are keys of `result.json`."""

    number: int
    name: str
    thickness_mm: float | None = None  # at end-diastole, or in a single volume
    es_thickness_mm: float | None = None
    thickening_percent: float | None = None  # the gain from ED to ES, over the thickness at ED


@dataclass(frozen=True)
class Wall:
    segments: list[Segment] = field(default_factory=list)  # all 16, or none
    # The slices that each level's segments were measured in, by "ed" or "es" and then by level.
    slices: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    oriented_by: str | None = None  # what told the anterior wall from the inferior: "header" or "shape"
    cause: str | None = None  # why there are no segments

    @property
    def thickest_mm(self) -> float | None:
        return max((one.thickness_mm for one in self.segments if one.thickness_mm), default=None)

    @property
    def mean_thickening_percent(self) -> float | None:
        known = [one.thickening_percent for one in self.segments if one.thickening_percent is not None]
        return round(float(np.mean(known)), 1) if known else None


def measure_wall(
    ed: np.ndarray,
    es: np.ndarray | None,
    pixel_mm: tuple[float, float],
    slab_mm: Sequence[float] | None = None,
    directions: np.ndarray | None = None,
    has_scale: bool = True,
) -> Wall:
    """Measure labels (slice, y, x). `directions` has those of x, y and the slices in the patient, if they are known.

    Without `has_scale`, `pixel_mm` is a guess, and only the thickening is given: a ratio needs no scale.
    """
    phases = [WallRays.of(labels, pixel_mm) for labels in (ed, es) if labels is not None]
    slabs = np.ones(len(ed)) if slab_mm is None else np.array(slab_mm)
    try:
        order = _checked_order(phases[0], pixel_mm[0] * pixel_mm[1], directions)
        levels = _levels(phases, order, slabs)
        middle = levels[0]["mid"]
        insertion = anterior_insertion(phases, order, middle, directions)
    except Unplaced as error:
        return Wall(cause=str(error))

    by_phase = [_segment_means(rays, its, insertion) for rays, its in zip(phases, levels, strict=True)]
    at_ed, at_es = by_phase if es is not None else (by_phase[0], np.full(len(SEGMENT_NAMES), np.nan))
    segments = [
        Segment(
            number=index + 1,
            name=name,
            thickness_mm=_rounded(at_ed[index], 2) if has_scale else None,
            es_thickness_mm=_rounded(at_es[index], 2) if has_scale else None,
            thickening_percent=_rounded(100 * (at_es[index] / at_ed[index] - 1), 1),
        )
        for index, name in enumerate(SEGMENT_NAMES)
    ]
    return Wall(segments, dict(zip(("ed", "es"), levels, strict=False)), insertion.told_by)


def _checked_order(rays: WallRays, pixel_mm2: float, directions: np.ndarray | None) -> np.ndarray:
    radii = rays.cavity_radius
    if np.count_nonzero(radii) < len(LEVELS):
        raise Unplaced(TOO_FEW_SLICES)
    if not (rays.thickness >= THINNEST_WALL_MM).any():
        raise Unplaced(NO_WALL)
    order = base_to_apex(rays, pixel_mm2, directions)
    if radii[order[-1]] > CUT_SHORT_SHARE * radii.max():
        raise Unplaced(CUT_SHORT)
    return order


def _levels(phases: Sequence[WallRays], order: np.ndarray, slabs: np.ndarray) -> list[dict[str, list[int]]]:
    """Divide each phase's ventricle into thirds of its length. The base moves through the beat; the apex stays."""
    radii = phases[0].cavity_radius[order]
    above_cap = order[: np.flatnonzero(radii >= CAP_SHARE * radii.max())[-1] + 1]
    apex = min(int(np.flatnonzero(radii)[-1]), len(above_cap))  # a thread of cavity does not lengthen the ventricle
    by_phase = []
    for rays in phases:
        slices = _from_first_whole_ring(rays, order[: apex + 1])
        depths = (slabs[slices].cumsum() - slabs[slices] / 2) / slabs[slices].sum()
        thirds = (depths * len(LEVELS)).astype(int)
        is_measured = np.isin(slices, above_cap) & (rays.cavity_radius[slices] > 0)
        by_phase.append({level: slices[is_measured & (thirds == third)].tolist() for third, level in enumerate(LEVELS)})
    return by_phase


def _from_first_whole_ring(rays: WallRays, slices: np.ndarray) -> np.ndarray:
    """Drop the slices above the cavity, and those of its basal third in which the outflow tract breaks the ring."""
    slices = slices[np.logical_or.accumulate(rays.cavity_radius[slices] > 0)]
    basal_count = min(round(len(slices) / len(LEVELS)), len(slices) - len(LEVELS))
    basal = rays.thickness[slices[: max(basal_count, 0)]]
    for position, thickness in enumerate(basal):
        below = basal[position + 1 :].max(axis=0, initial=0)
        if np.count_nonzero(thickness < np.maximum(SLIVER_SHARE * below, THINNEST_WALL_MM)) < SLIVER_RAYS:
            return slices[position:]
    return slices[len(basal) :]


def _segment_means(rays: WallRays, levels: dict[str, list[int]], insertion: Insertion) -> np.ndarray:
    """Average the thickness in each segment, with NaN for one that is mostly unseen."""
    # The segments are numbered from the middle of the anterior wall towards the septum.
    turns = (insertion.anterior * (insertion.angle - ANGLES) + ANTERIOR_FROM_INSERTION) / (2 * np.pi)
    thickness = rays.thickness
    means = []
    for level, walls in LEVELS.items():
        values = thickness[levels[level]]
        for sector in range(len(walls)):
            from_middle = abs((turns - sector / len(walls) + 0.5) % 1 - 0.5)
            shares = np.clip((0.5 / len(walls) - from_middle) * RAYS + 0.5, 0, 1)  # a ray on a border is in both
            seen = shares * (values >= THINNEST_WALL_MM)
            is_seen = seen.sum() > LEAST_SEEN_SHARE * shares.sum() * len(values)
            means.append(np.average(values, weights=seen) if is_seen else np.nan)
    return np.array(means)


def _rounded(value: float, decimals: int) -> float | None:
    return round(float(value), decimals) if np.isfinite(value) else None
