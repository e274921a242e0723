"""Reasons to doubt what was found in a B-scan."""

import numpy as np

from edgewalk.cscr.finding import SIDES, Finding
from edgewalk.results.doubt import DOUBTFUL_BELOW, Flag, confidence_left, flag

DOUBTFUL_SPREAD = 4.0  # pixels; flags a third of simulated validation lesions, and 70% of their errors


def tip_confidence(spread: np.ndarray) -> np.ndarray:
    """Turn spreads into confidences, which fall from 1 and become doubtful at `DOUBTFUL_SPREAD`."""
    return DOUBTFUL_BELOW ** (spread / DOUBTFUL_SPREAD)


def judge(finding: Finding) -> tuple[float, list[Flag]]:
    """Give the scan's confidence and flags. It is no surer than the least sure of its lesion and its two tips."""
    tip_confidences = tip_confidence(finding.spread)
    flags = []
    if not finding.is_retina:
        flags.append(flag("not_oct"))
    if finding.certainty < DOUBTFUL_BELOW:
        flags.append(flag("unsure_lesion"))
    if finding.found:
        for side, name in enumerate(SIDES):
            if not finding.has_tip(side):
                flags.append(flag("runs_off", name))
            if tip_confidences[side] < DOUBTFUL_BELOW:
                flags.append(flag("unsure_tip", name))
    if finding.other_pockets:
        flags.append(flag("other_pockets", finding.other_pockets + 1))
    if finding.joined:
        flags.append(flag("joined_pockets"))
    least_sure = float(min(finding.certainty, *tip_confidences))
    return confidence_left(least_sure, flags), flags
