"""Reasons to doubt a result or to withhold a figure, in plain words. Each is defined beside the check that finds it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

DOUBTFUL_BELOW = 0.7  # of the confidence
# What a reason leaves of the confidence. These are ranks, chosen by judgement round the line above.
FOR_INFORMATION = 1.0
WORTH_A_LOOK = 0.9  # lowers the rank, and alone makes no sure result doubtful
DOUBTFUL = 0.65  # enough to make any result doubtful
PROBABLY_WRONG = 0.5
NOT_MEASURED = 0.0

# `beat` is EDV, ESV, stroke volume and EF. `volumes` is those and every other figure in ml or g.
# Of the right ventricle alone, `rv_ef` is its EF, `rv_beat` that and its ESV, and `rv_volumes` all its figures.
Withheld = Literal["beat", "volumes", "rv_ef", "rv_beat", "rv_volumes"]


@dataclass(frozen=True)
class Flag:
    """The field names are a stored format."""

    code: str
    message: str
    factor: float = FOR_INFORMATION  # what it leaves of the confidence
    withholds: Withheld | None = None
    slice: int | None = None  # the one that it is about; correcting that slice answers it
    side: str | None = None  # likewise, the tip
    phases: tuple[int, ...] | None = None  # in which that slice must be corrected; None is those that figures rest on


@dataclass(frozen=True)
class Reason:
    code: str
    factor: float
    message: str  # with {} for each detail
    withholds: Withheld | None = None

    def flag(self, *details: object, slice: int | None = None, side: str | None = None) -> Flag:
        return Flag(self.code, self.message.format(*details), self.factor, self.withholds, slice, side)


def confidence_left(start: float, flags: Iterable[Flag]) -> float:
    """Score a result from 0 to 1, for ranking; it is not a probability. A repeated reason counts once."""
    factors = {flag.code: flag.factor for flag in flags}
    return round(start * math.prod(factors.values()), 3)
