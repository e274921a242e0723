"""What the networks were unsure of in a study, as the spread of a reader's drawing."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from edgewalk.flags import Flag
from edgewalk.imaging.contours import polygon_area
from edgewalk.lv.answer import SliceContours
from edgewalk.lv.bridging import Tracing
from edgewalk.lv.doubt import Phase, doubted_area, starts_at_apex
from edgewalk.lv.ef_range import BaseSlice, Leeway
from edgewalk.lv.locating import EVEN_ODDS
from edgewalk.settings.lv import Calibration

SUREST = 1e-4  # the locator's chances are kept this far from 0 and 1
MOST_CHANCE_IF_MENDED = 0.75  # a base slice whose own contour was replaced; a judgement
NEXT_SLICE_SHARE = 0.9  # a slice that is added at the base has about this share of its neighbour's cavity


def leeway_of(
    tracing: Tracing,
    contours: Sequence[SliceContours],
    mended: Sequence[Flag],
    calibration: Calibration,
    convention: str | None,
) -> Leeway:
    """`mended` names the cavities that were replaced. A slice's `origin` would also tell of its right ventricle."""
    replaced = {(phase, flag.slice) for flag in mended for phase in flag.phases or ()}
    numbers = tracing.usable.slices
    by_place = {(one.phase, one.slice): one for one in contours}
    scale = calibration.outline_scale(convention)
    apex_first = starts_at_apex(contours)
    base: list[BaseSlice] = []
    outline = []
    for phase, traced in enumerate(tracing.traced):
        own = [by_place.get((phase, number)) or SliceContours.empty(phase, number) for number in numbers]
        areas = np.array([polygon_area(one.cavity) for one in own])
        at_base = dict(_base_slices(areas, apex_first))
        for index, pixels in at_base.items():
            chance = softened(_chance_of_counting(traced, areas, index, pixels), calibration.base_softening)
            number = numbers[index]
            if areas[index] and ((phase, number) in replaced or tracing.usable.lenders[phase, number] != phase):
                chance = min(chance, MOST_CHANCE_IF_MENDED)
            base.append(BaseSlice(phase=phase, slice=number, chance=chance, pixels=round(pixels, 1)))
        outline.append(round(scale * _outline_doubt(traced, areas, at_base), 5))
    return Leeway(base=base, outline=outline)


def softened(chance: float, softening: float) -> float:
    """Make the locator's chance less sure, as it is too sure of patients that it has not seen."""
    chance = min(max(chance, SUREST), 1 - SUREST)
    odds = (chance / (1 - chance)) ** (1 / softening)
    return float(odds / (1 + odds))


def _base_slices(areas: np.ndarray, apex_first: bool) -> Iterator[tuple[int, float]]:
    """Yield the cavity's last slice at the base and the one beyond it, each with the area that it has or would have."""
    inside = np.flatnonzero(areas).tolist()
    if len(inside) < 2:
        return
    last, outwards = (inside[-1], 1) if apex_first else (inside[0], -1)
    yield last, areas[last]
    if 0 <= last + outwards < len(areas):
        yield last + outwards, NEXT_SLICE_SHARE * areas[last]


def _chance_of_counting(traced: Phase, areas: np.ndarray, index: int, pixels: float) -> float:
    """Take the less sure of two signs: the locator's peak in a slice, and the share of the cavity that it doubts.

    Where the other phases have overruled the locator, the odds are even.
    """
    coarse = traced[index].coarse
    if not areas[index]:
        chance = max(coarse.presence, coarse.doubt / pixels)
        return min(chance, EVEN_ODDS)
    along_the_outline = np.median([one.coarse.doubt for one, area in zip(traced, areas, strict=True) if area])
    doubted_share = (coarse.doubt - along_the_outline) / pixels
    chance = min(coarse.presence, 1 - doubted_share)
    return max(chance, EVEN_ODDS)


def _outline_doubt(traced: Phase, areas: np.ndarray, at_base: Collection[int]) -> float:
    """Give the share of the cavity that is in doubt. The base's slice has its own doubt, so others stand for it."""
    inside = np.flatnonzero(areas).tolist()
    doubted = [doubted_area(traced[index]) for index in inside if index not in at_base]
    return float(np.mean(doubted) * len(inside) / areas.sum()) if doubted else 0
