"""Checking that a cine's slices beat together, from the cavity's area in each.

A failing heart may be fullest a third of a beat later at its base than at its apex, but the change is gradual. So each
slice is compared with the next, and the whole is given more room.
"""

import numpy as np

from edgewalk.flags import DOUBTFUL, PROBABLY_WRONG, Flag, Reason

FEWEST_PHASES_TO_TIME = 4  # fewer do not show when in the beat a slice is fullest
FEWEST_SLICES = 3
FEWEST_OUTVOTING = 5  # so many slices in step show that another is the odd one; fewer agree by chance

# Set on two real cines and drawn ones: as they are, with their motion weakened, and with their slices shifted in time.
BEATING_SHARE = 0.4  # of an area curve's variance, that one cycle a beat must explain; noise leaves it less
SMALLEST_SWING = 0.025  # that cycle's amplitude, as a share of the widest cavity; noise reaches 0.023
TOGETHER_FROM = 0.75  # of `_agreement`, which is over 0.9 in the clean cines and about 0 at random
OUTVOTING_FROM = 0.85
# A mean hides one step between two blocks of slices, and a steady drift. These are shares of the beat.
LONGEST_LAG = 0.15  # from one slice to the next; clean: up to 0.08
LAG_OF_A_SKIPPED_SLICE = 0.04  # is allowed on top, for each slice between the two that cannot be timed
WIDEST_SPREAD = 0.4  # over all slices; clean: up to 0.23
WIDEST_OUTVOTING_SPREAD = 0.28  # a wider one may be a drift, of which the odd slice is only the end
WEIGHTY_SWING = 0.25  # of the largest; a slice that swings less is timed poorly, and hardly moves the EF

NOT_TOGETHER = Reason(
    "slices_out_of_step",
    PROBABLY_WRONG,
    "The slices do not beat together: they are fullest in different phases, so there are no volumes and no ejection "
    "fraction. Export the cine again with its trigger times, or sort each slice's phases from the R wave.",
    withholds="volumes",
)
OUT_OF_STEP = Reason(
    "slice_out_of_step", DOUBTFUL, "Slice {} does not beat with the others; check the order of its phases."
)


def synchrony_flags(areas: np.ndarray) -> list[Flag]:
    """Flag slices that are fullest at different times, given the cavity's area in each (phase, slice)."""
    if len(areas) < FEWEST_PHASES_TO_TIME:
        return []
    cycles = 2 * np.fft.rfft(areas, axis=0)[1] / len(areas)  # the size is the amplitude, and the angle the timing
    swings = abs(cycles)
    is_cyclic = swings**2 / 2 > BEATING_SHARE * areas.var(axis=0)
    beating = np.flatnonzero(is_cyclic & (swings > SMALLEST_SWING * areas.max()))
    if len(beating) < FEWEST_SLICES:
        return []
    mostly_agree = _agreement(cycles, beating) >= TOGETHER_FROM
    if mostly_agree and _is_gradual(cycles, beating, WIDEST_SPREAD):
        return []
    if mostly_agree or len(beating) > FEWEST_OUTVOTING:
        others = {int(odd): beating[beating != odd] for odd in beating}
        odd = max(others, key=lambda index: _agreement(cycles, others[index]))
        rest = others[odd]
        if _agreement(cycles, rest) >= OUTVOTING_FROM and _is_gradual(cycles, rest, WIDEST_OUTVOTING_SPREAD):
            return [OUT_OF_STEP.flag(odd, slice=odd)]
    return [NOT_TOGETHER.flag()]


def _agreement(cycles: np.ndarray, slices: np.ndarray) -> float:
    """Average the cosine of the lag from each of the slices to the next."""
    return float(np.cos(np.diff(np.angle(cycles[slices]))).mean())


def _is_gradual(cycles: np.ndarray, slices: np.ndarray, widest_spread: float) -> bool:
    """Tell whether the timing of the slices neither jumps, nor drifts further than `widest_spread`."""
    swings = abs(cycles[slices])
    weighty = slices[swings >= WEIGHTY_SWING * swings.max()]
    timings = np.unwrap(np.angle(cycles[weighty])) / (2 * np.pi)
    longest_lag = max(LONGEST_LAG, WIDEST_SPREAD / max(len(weighty) - 1, 1))  # few slices lie far apart
    allowed_lags = longest_lag + LAG_OF_A_SKIPPED_SLICE * (np.diff(weighty) - 1)
    return bool((abs(np.diff(timings)) <= allowed_lags).all() and np.ptp(timings) <= widest_spread)
