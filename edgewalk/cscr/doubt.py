"""Reasons to doubt what was found in a B-scan."""

import numpy as np

from edgewalk.cscr.finding import SIDES, Finding
from edgewalk.flags import (
    DOUBTFUL,
    DOUBTFUL_BELOW,
    FOR_INFORMATION,
    NOT_MEASURED,
    WORTH_A_LOOK,
    Flag,
    Reason,
    confidence_left,
)

DOUBTFUL_SPREAD = 4.0  # pixels; flags a third of simulated validation lesions, and 70% of their errors

UNREADABLE = Reason("unreadable", NOT_MEASURED, "{}")
NOT_OCT = Reason("not_oct", NOT_MEASURED, "No retina was found. Is this an OCT B-scan?")
NOT_A_B_SCAN = Reason(
    "not_a_b_scan", FOR_INFORMATION, "It is taken for another kind of picture, and left out of the examination."
)
KEEPS_ANGLE = Reason(
    "keeps_angle",
    FOR_INFORMATION,
    "It keeps its angle. If it is not one of the radial scans, take it out and measure again.",
)
NO_SCALE = Reason(
    "no_scale",
    FOR_INFORMATION,
    "No µm are given, because {}. Give the right one with --pixel-size LATERAL,AXIAL in µm.",
)
RUNS_OFF = Reason("runs_off", FOR_INFORMATION, "The lesion runs off the {} of the picture, so it has no diameter.")
OTHER_LESIONS = Reason(
    "other_lesions", WORTH_A_LOOK, "There are {} lesions. The tips are the widest one's, and the area is that of all."
)
SEVERAL_POCKETS = Reason("several_pockets", FOR_INFORMATION, "The tips span {} pockets, which count as one lesion.")
HOLE = Reason(
    "hole", DOUBTFUL, "The retina has a gap, as a macular hole does. Fluid without a roof is not taken for a lesion."
)
UPSIDE_DOWN = Reason("upside_down", FOR_INFORMATION, "It is upside down, and was turned over to be measured.")
PARTLY_RETINA = Reason("partly_retina", DOUBTFUL, "No retina was found in much of its width.")
MAY_BE_SEVERAL = Reason(
    "may_be_several",
    DOUBTFUL,
    "This may be one B-scan broken by a blink, a shadow or eye movement, or two side by side. "
    "If it is one, check the tips; if two, save each as a picture of its own.",
)
# The confidence starts from how unsure these are, so they take no more of it.
UNSURE_LESION = Reason("unsure_lesion", FOR_INFORMATION, "It is unsure whether there is fluid.")
UNSURE_TIP = Reason("unsure_tip", FOR_INFORMATION, "The {} tip is unsure.")
# A user who places a tip says that there is fluid, and where it ends.
ANSWERED_BY_ANY_TIP = (NOT_OCT.code, NOT_A_B_SCAN.code, KEEPS_ANGLE.code, UNSURE_LESION.code, RUNS_OFF.code)


def tip_confidence(spread: np.ndarray) -> np.ndarray:
    """Turn spreads into confidences, which fall from 1 and become doubtful at `DOUBTFUL_SPREAD`."""
    return DOUBTFUL_BELOW ** (spread / DOUBTFUL_SPREAD)


def judge(finding: Finding, may_be_several: bool = False) -> tuple[float, list[Flag]]:
    """Give the scan's confidence and flags. It is no surer than the least sure of its lesion and its two tips."""
    tip_confidences = tip_confidence(finding.spread)
    flags = [MAY_BE_SEVERAL.flag()] if may_be_several else []
    if not finding.is_retina:
        flags.append(NOT_OCT.flag())
    if finding.is_partly_retina:
        flags.append(PARTLY_RETINA.flag())
    if finding.is_upside_down:
        flags.append(UPSIDE_DOWN.flag())
    if finding.has_hole:
        flags.append(HOLE.flag())
    if finding.certainty < DOUBTFUL_BELOW:
        flags.append(UNSURE_LESION.flag())
    if finding.found:
        for side, name in enumerate(SIDES):
            if not finding.has_tip(side):
                flags.append(RUNS_OFF.flag(name, side=name))
            if tip_confidences[side] < DOUBTFUL_BELOW:
                flags.append(UNSURE_TIP.flag(name, side=name))
    if finding.pockets > 1:
        flags.append(SEVERAL_POCKETS.flag(finding.pockets))
    if finding.other_lesions:
        flags.append(OTHER_LESIONS.flag(finding.other_lesions + 1))
    least_sure = float(min(finding.certainty, *tip_confidences))
    return confidence_left(least_sure, flags), flags
