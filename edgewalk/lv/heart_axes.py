"""Which end of a stack is the base, and which of the right ventricle's two insertions is the anterior one.

The header tells where it gives the scanner's true directions, and the shapes tell where it does not. The figures below
were measured on the labels of the 164 training and validation patients of ACDC and M&Ms.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgewalk.lv.wall_rays import DIRECTIONS, RAYS, WallRays

# The patient's directions, towards the right, the front and the head.
TOWARDS_APEX = np.array([-0.65, 0.6, -0.45])
TOWARDS_HEAD = np.array([0.0, 0.0, 1.0])
PLAINLY_ALONG = 0.5  # the cosine of 60 degrees; a judgement

LEAST_TAPER = 0.03  # of the heart's width, from end to end of the stack; the least at ED was 0.06
# The two signs of the anterior side, at their medians. Their sum is 2 in a usual heart, and was over 0.17 in all at ED.
USUAL_DRIFT = 0.67  # radians
USUAL_LEAN = 0.16
SURE_SHAPE = 0.2
CONTRADICTING_SHAPE = 1.0  # nine hearts in ten show their side this plainly
LEAST_SEPTUM_RAYS = 4  # 12 degrees; a smaller contact is a speck
OUTFLOW_SHARE = 0.15  # of the ventricle's length; at the base the right ventricle splits, and has no usual shape

NO_BASE = "The ventricle does not taper through the slices, so its base cannot be told from its apex."
NO_INSERTION = (
    "No right ventricle lies on the wall of the middle slices, so the segments cannot be placed. "
    "Paint it in the mask as label 3."
)
NO_ANTERIOR = (
    "Neither the header nor the right ventricle's shape tells the anterior wall from the inferior. "
    "Use the DICOM files, or a NIfTI file that has kept the scanner's orientation."
)
CONTRADICTED = (
    "The header's orientation and the right ventricle's shape disagree on which wall is anterior. "
    "Check that the images were not flipped without their header."
)


class Unplaced(Exception):
    """The segments cannot be placed. The message says why."""


class Insertion(NamedTuple):
    """Where the right ventricle joins the anterior wall."""

    angle: float  # from x towards y
    anterior: int  # 1 if the anterior wall lies at greater angles and the septum at smaller ones, else -1
    told_by: str  # "header" or "shape"


def base_to_apex(rays: WallRays, pixel_mm2: float, directions: np.ndarray | None) -> np.ndarray:
    """Order all the slices. `directions` has those of x, y and the slices in the patient as its rows."""
    found = np.flatnonzero(rays.cavity_radius)
    right_areas = np.array([len(pixels) for pixels in rays.right_ventricle]) * pixel_mm2
    left_areas = np.pi * (rays.epicardium**2).mean(axis=1)
    widths = np.sqrt([left_areas, left_areas + right_areas]).T[found]  # either alone is nearly level in some hearts
    narrowing = -np.polyfit((found - found[0]) / np.ptp(found), (widths / widths.max(axis=0)).mean(axis=1), 1)[0]
    if abs(narrowing) < LEAST_TAPER:
        narrowing = 0 if directions is None else directions[2] @ TOWARDS_APEX
        if abs(narrowing) < PLAINLY_ALONG:
            raise Unplaced(NO_BASE)
    return np.arange(len(rays.cavity_radius))[:: 1 if narrowing > 0 else -1]


def anterior_insertion(
    phases: Sequence[WallRays], order: np.ndarray, middle: Sequence[int], directions: np.ndarray | None
) -> Insertion:
    """Find it in the `middle` slices of the first phase: it turns forwards at the base, and is faint at the apex."""
    septa = phases[0].is_septum[middle]
    septa = septa[septa.sum(axis=1) >= LEAST_SEPTUM_RAYS]
    if not len(septa):
        raise Unplaced(NO_INSERTION)
    septum = _mean_angle(septa)
    by_shape = float(np.mean([shape_evidence(rays, order) for rays in phases]))
    anterior, told_by = _anterior_side(by_shape, septum, directions)
    from_septum = anterior * np.angle(DIRECTIONS * np.exp(-1j * septum))
    reach = np.mean([from_septum[is_septum].max() for is_septum in septa]) + np.pi / RAYS
    return Insertion(septum + anterior * float(reach), anterior, told_by)


def _anterior_side(by_shape: float, septum: float, directions: np.ndarray | None) -> tuple[int, str]:
    if directions is not None:
        # Along the septum, the anterior wall is the end nearer the head, also in a heart that is mirrored.
        head_x, head_y = directions[:2] @ TOWARDS_HEAD
        by_header = np.sin(np.arctan2(head_y, head_x) - septum)
        if abs(by_header) >= PLAINLY_ALONG and np.hypot(head_x, head_y) >= PLAINLY_ALONG:
            if by_shape * np.sign(by_header) < -CONTRADICTING_SHAPE:
                raise Unplaced(CONTRADICTED)
            return int(np.sign(by_header)), "header"
    if abs(by_shape) < SURE_SHAPE:
        raise Unplaced(NO_ANTERIOR)
    return int(np.sign(by_shape)), "shape"


def shape_evidence(rays: WallRays, order: np.ndarray) -> float:
    """Tell from the right ventricle whether the anterior wall lies at greater angles than the septum, if positive.

    It drifts forwards from its apex to its outflow, and in each slice it leans out to its acute margin, which is
    inferior.
    """
    slices = [index for index in order if rays.cavity_radius[index]]
    depths = (np.arange(len(slices)) + 0.5) / max(len(slices), 1)
    septum = _mean_angle(rays.is_septum)
    rows = []
    for index, depth in zip(slices, depths, strict=True):
        if rays.is_septum[index].sum() >= LEAST_SEPTUM_RAYS:
            pixels = rays.right_ventricle[index]
            bearing = np.angle(pixels.mean() * np.exp(-1j * septum))
            rows.append((depth, len(pixels), bearing, _lean(pixels * np.exp(-1j * _mean_angle(rays.is_septum[index])))))
    if len(rows) < 2:
        return 0
    depths, sizes, bearings, leans = np.transpose(rows)
    drift = -np.polyfit(depths, bearings, 1, w=np.sqrt(sizes))[0]
    lean = np.average(leans, weights=sizes * (depths > OUTFLOW_SHARE)) if depths[-1] > OUTFLOW_SHARE else 0
    return float(drift / USUAL_DRIFT + lean / USUAL_LEAN)


def _lean(pixels: np.ndarray) -> float:
    """Correlate the pixels' distance along the x axis with their distance below it."""
    spread = pixels.real.std() * pixels.imag.std()
    return float(-np.mean((pixels.real - pixels.real.mean()) * pixels.imag) / spread) if spread else 0


def _mean_angle(is_septum: np.ndarray) -> float:
    return float(np.angle((is_septum * DIRECTIONS).sum()))
