"""Checking that a cine's slices beat together, from the cavity's area in each.

A failing heart may be fullest a third of a beat later at its base than at its apex, but the change is gradual. So each
slice is compared with the next, not with the whole.
"""

import numpy as np

from edgewalk.flags import DOUBTFUL, PROBABLY_WRONG, Flag, Reason

FEWEST_PHASES = 4  # fewer do not show when in the beat a slice is fullest
FEWEST_SLICES = 3
FEWEST_OUTVOTING = 5  # so many slices in step show that another is the odd one; fewer agree by chance

# Set on two real cines and drawn ones: as they are, with their motion weakened, and with their slices shifted in time.
BEATING_SHARE = 0.4  # of an area curve's variance, that one cycle a beat must explain; noise leaves it less
SMALLEST_SWING = 0.025  # that cycle's amplitude, as a share of the widest cavity; noise reaches 0.023
TOGETHER_FROM = 0.75  # of `_agreement`, which is over 0.9 in the clean cines and about 0 at random
OUTVOTING_FROM = 0.85

NOT_TOGETHER = Reason(
    "slices_out_of_step",
    PROBABLY_WRONG,
    "The slices do not beat together: each is fullest in another phase, so there are no volumes and no ejection "
    "fraction. Export the cine again with its trigger times, or sort each slice's phases from the R wave.",
    withholds="volumes",
)
OUT_OF_STEP = Reason(
    "slice_out_of_step", DOUBTFUL, "Slice {} does not beat with the others; check the order of its phases."
)


def synchrony_flags(areas: np.ndarray) -> list[Flag]:
    """Flag slices that are fullest at different times, given the cavity's area in each (phase, slice)."""
    if len(areas) < FEWEST_PHASES:
        return []
    cycles = 2 * np.fft.rfft(areas, axis=0)[1] / len(areas)  # the size is the amplitude, and the angle the timing
    swings = abs(cycles)
    is_cyclic = swings**2 / 2 > BEATING_SHARE * areas.var(axis=0)
    beating = np.flatnonzero(is_cyclic & (swings > SMALLEST_SWING * areas.max()))
    timings = np.angle(cycles[beating])
    if len(beating) < FEWEST_SLICES or _agreement(timings) >= TOGETHER_FROM:
        return []
    if len(beating) > FEWEST_OUTVOTING:
        without_each = [_agreement(np.delete(timings, place)) for place in range(len(beating))]
        if max(without_each) >= OUTVOTING_FROM:
            odd = int(beating[np.argmax(without_each)])
            return [OUT_OF_STEP.flag(odd, slice=odd)]
    return [NOT_TOGETHER.flag()]


def _agreement(timings: np.ndarray) -> float:
    """Average the cosine of the lag from each slice to the next."""
    return float(np.cos(np.diff(timings)).mean())
