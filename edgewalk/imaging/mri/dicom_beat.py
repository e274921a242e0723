"""Whether a DICOM stack's phases show enough of the heartbeat for an ejection fraction.

The thresholds are judgements, with no measurement on record.
"""

import numpy as np

from edgewalk.flags import DOUBTFUL, PROBABLY_WRONG, WORTH_A_LOOK, Flag, Reason
from edgewalk.imaging.dicom.candidates import Candidate
from edgewalk.imaging.dicom.coverage import is_diastole_and_systole, longest_unseen_share, stated_phase_count
from edgewalk.imaging.dicom.planes import Plane
from edgewalk.imaging.dicom.series import listed
from edgewalk.imaging.dicom.stacks import Choice
from edgewalk.imaging.dicom.timing import is_ordered

# Of the beat: the longest stretch without an image.
MOST_UNSEEN_IN_STACK = 0.13  # every second phase of 20 is enough, and every third is not
MOST_UNSEEN_IN_SLICE = 0.26  # beyond it, a slice's neighbours are a better guide than its own nearest phase
MOST_BROKEN_SHARE = 0.25  # of the slices, to be left out; with more, the rest are no longer a stack
MOST_PHASES_IN_BEAT = 60  # that a scanner makes of a slice

UNEVEN_PHASES = Reason("uneven_phases", 0.85, "Slices differ in their number of phases; the nearest in time are used.")
ABSENT_PHASES = Reason(
    "absent_phases", WORTH_A_LOOK, "Only {} of the scanner's {} phases are here; they span the heartbeat."
)
PART_OF_BEAT = Reason(
    "part_of_beat",
    DOUBTFUL,
    "{} only part of the heartbeat, which may miss end-diastole or end-systole, so there is no EF. Export every phase.",
    withholds="beat",
)
BROKEN_SLICE = Reason(
    "broken_slice",
    DOUBTFUL,
    "Left out: a slice of series {} with only {} of its phases, too few to span the beat.",
)
UNORDERED_PHASES = Reason(
    "unordered_phases",
    PROBABLY_WRONG,
    "No trigger time, temporal position or instance number tells the order of the phases, so there is no EF.",
    withholds="beat",
)


def leave_out_broken_slices(choice: Choice) -> list[Flag]:
    """Take from the stack the few slices, if any, that lack much of the beat, and name them."""
    stack = choice.stack
    broken = _broken_slices(stack)
    if len(broken) > MOST_BROKEN_SHARE * len(stack.slices):
        return []
    stack.slices = [phases for phases in stack.slices if phases not in broken]
    return [BROKEN_SLICE.flag(listed(choice.names([phases[0].series])), len(phases)) for phases in broken]


def _broken_slices(stack: Candidate) -> list[list[Plane]]:
    """List the slices that show much less of the beat than the fuller ones do."""
    whole = sorted(stack.slices, key=len)[len(stack.slices) * 3 // 4]  # not the fullest, which may be the odd one
    broken = []
    for phases in stack.slices:
        # A faster heart gives fewer phases under prospective triggering, but not under half as many.
        like = whole if len(phases) < len(whole) / 2 else None
        if len(phases) < len(whole) and _unseen(stack, phases, like) > MOST_UNSEEN_IN_SLICE:
            broken.append(phases)
    return broken


def _stated(stack: Candidate, phases: list[Plane]) -> int:
    """Give the number of phases that the scanner made of a slice, or 0 if the header does not tell."""
    stated = stated_phase_count(phases[0])
    counts_all_slices = stated == stack.phase_count * len(stack.slices) > MOST_PHASES_IN_BEAT
    return 0 if counts_all_slices else stated


def _unseen(stack: Candidate, phases: list[Plane], like: list[Plane] | None = None) -> float:
    return longest_unseen_share(phases, _stated(stack, phases), like)


def beat_flags(stack: Candidate) -> list[Flag]:
    if not stack.is_cine:
        return []
    flags = []
    count = stack.phase_count
    if any(len(phases) != count for phases in stack.slices):
        flags.append(UNEVEN_PHASES.flag())
    if not all(map(is_ordered, stack.slices)):
        return [*flags, UNORDERED_PHASES.flag()]
    if is_diastole_and_systole(stack.usual_slice) and min(map(len, stack.slices)) > 1:
        return flags

    stated = _stated(stack, stack.usual_slice)
    if np.median([_unseen(stack, phases) for phases in stack.slices]) > MOST_UNSEEN_IN_STACK:
        present = f"The {count} phases here, of the scanner's {stated}," if stated > count else f"The {count} phases"
        flags.append(PART_OF_BEAT.flag(f"{present} show"))
    elif broken := _broken_slices(stack):
        flags.append(PART_OF_BEAT.flag(f"{len(broken)} slices show"))
    elif stated > count:
        flags.append(ABSENT_PHASES.flag(count, stated))
    return flags
