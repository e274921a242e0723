"""A B-scan's lesion: what was found, the pockets that it came from, and how far to trust it."""

from edgewalk.cscr.doubt import judge, tip_confidence
from edgewalk.cscr.finding import SIDES, Finding
from edgewalk.cscr.lesion_maps import pockets_of

__all__ = ["SIDES", "Finding", "judge", "pockets_of", "tip_confidence"]
