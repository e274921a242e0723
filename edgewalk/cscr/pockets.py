"""Pockets and lesions along a scan, from each column's chance of crossing fluid.

The thresholds were set on OCTDL's validation patients and on simulated lesions.
"""

from typing import NamedTuple

import numpy as np

from edgewalk.imaging.oct.lesions import JOINED_WITHIN, group_pockets
from edgewalk.networks.ilm import CELL

SHORT_GAP = 1  # cells; a pocket carries on across it


class Run(NamedTuple):
    """Neighbouring columns of cells, with both ends included."""

    first: int
    last: int

    @property
    def columns(self) -> slice:
        return slice(self.first, self.last + 1)


Lesion = list[Run]  # its pockets, from left to right


class Reading(NamedTuple):
    """How much it takes to count as a pocket, and for two to count as one lesion."""

    likely_above: float = 0.5  # the chance from which a column belongs to a pocket
    sure_above: float = 0.8
    least_sure_columns: int = 3  # a run with fewer is taken for noise
    joined_within: float = JOINED_WITHIN


USUAL = Reading()
# Readings that are nearly as good. A tip that any of them puts elsewhere is unsure.
OTHER_READINGS = (
    Reading(likely_above=0.25, sure_above=0.4, least_sure_columns=2, joined_within=JOINED_WITHIN + 8),
    Reading(likely_above=0.75, sure_above=0.9, least_sure_columns=4, joined_within=JOINED_WITHIN - 8),
)


def lesions_in(chances: np.ndarray, zoom_x: float = 1, reading: Reading = USUAL) -> list[Lesion]:
    """Find the lesions, the widest first. `zoom_x` leads from the maps' pixels to the prepared scan's."""
    likely = np.flatnonzero(chances > reading.likely_above)
    pockets = []
    for columns in np.split(likely, np.flatnonzero(np.diff(likely) - 1 > SHORT_GAP) + 1):
        if (chances[columns] > reading.sure_above).sum() >= reading.least_sure_columns:
            pockets.append(Run(first=int(columns[0]), last=int(columns[-1])))
    spans = (np.reshape(pockets, (-1, 2)) + np.array([0, 1])) * CELL * zoom_x
    return [[pockets[number] for number in group] for group in group_pockets(spans, reading.joined_within)]


def extent_of(lesion: Lesion) -> Run:
    return Run(lesion[0].first, lesion[-1].last)
