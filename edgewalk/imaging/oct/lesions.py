"""The one rule for a lesion, which labels, the simulator and the models all follow.

A pocket is one body of fluid. A lesion is a whole detachment: pockets that lie near each other, from the first one's
left tip to the last one's right tip. Lengths are in pixels of a prepared scan.
"""

import numpy as np

from edgewalk.imaging.oct.bscans import WIDTH

JOINED_WITHIN = 110  # the widest gap between pockets that OCTID's key points span
LEFT, RIGHT = 0, 1  # along an axis of sides


def group_pockets(spans: np.ndarray, within: float = JOINED_WITHIN) -> list[list[int]]:
    """Group pockets, given as (pocket, side) columns, into lesions: the widest first, each from left to right."""
    groups: list[list[int]] = []
    for pocket in np.argsort(spans[:, LEFT], kind="stable").tolist():
        if groups and round(spans[pocket, LEFT] - spans[groups[-1], RIGHT].max()) <= within:
            groups[-1].append(pocket)
        else:
            groups.append([pocket])
    return sorted(groups, key=lambda group: -np.ptp(spans[group]))


def lesions_of(pockets: np.ndarray) -> np.ndarray:
    """Join pockets' tips into lesions' tips, the widest lesion first. Both are (n, side, xy), NaN off the image."""
    spans = spans_of(pockets)
    lesions = []
    for group in group_pockets(spans):
        last = group[spans[group, RIGHT].argmax()]
        lesions.append([pockets[group[0], LEFT], pockets[last, RIGHT]])
    return np.reshape(lesions, (-1, 2, 2))


def spans_of(pockets: np.ndarray) -> np.ndarray:
    """Give the tips' columns, with the scan's sides for those that are off it."""
    columns = pockets[..., 0]
    return np.where(np.isnan(columns), [-0.5, WIDTH - 0.5], columns)
