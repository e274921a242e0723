"""Carrying a correction to the neighbouring phases that share the fault.

The corrected border is followed through the images by optical flow. A phase shares the fault if its own contour misses
that border where, and on the side on which, the pinned one did. The limits are judgements.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from edgewalk.imaging.contours import distance_to_contour, polygon_area
from edgewalk.imaging.mri.stacks import box_of
from edgewalk.imaging.windows import Window
from edgewalk.lv.answer import Part, SliceContours
from edgewalk.lv.cine import FEWEST_PHASES_THAT_RESEMBLE
from edgewalk.lv.pin_rays import Rays, even_turns
from edgewalk.lv.pin_retracing import POINTS

FURTHEST = 0.25  # of a beat, each way; the flow drifts
LEAST_MISS_MM = 1.0  # pins that are nearer to the old contour show no fault, whatever the agent then changes
SHARED_FROM = 0.4  # a phase shares the fault if it has this much of it
MOST_CARRIED = 1.5  # times the correction, on each ray
LEAST_LIKENESS = 0.7  # correlation with the pinned image; below it, other anatomy has moved into the slice
NEXT_TO_NOTHING = 0.4  # of the corrected area; a phase without a contour shares the fault of one that was smaller
SMOOTHING = np.array([1, 4, 6, 4, 1]) / 16  # over neighbouring rays, since the flow is noisy
FLOW_SIZE = 48  # pixels a side
FLOW_MARGIN_MM = 12


@dataclass(frozen=True)
class Carrier:
    """One slice's images (phase, y, x), and its contours in the pinned phase before and after the correction."""

    images: np.ndarray
    frame: np.ndarray
    before: SliceContours
    after: SliceContours
    part: Part
    rays: Rays
    pins: np.ndarray

    def carried(self, contours_in: Callable[[int], SliceContours | None]) -> Iterator[SliceContours]:
        """Yield the corrected neighbours. Each way, it stops at the first that is sound or that is given as None."""
        phase_count = len(self.images)
        turns = even_turns(POINTS[self.part])
        corrected = getattr(self.after, self.part)
        faulty = getattr(self.before, self.part)
        old, new = self._radii(faulty, turns), self._radii(corrected, turns)
        miss_mm = distance_to_contour(self.pins @ self.frame.T, faulty @ self.frame.T).max() if len(faulty) else np.inf
        if phase_count < FEWEST_PHASES_THAT_RESEMBLE or miss_mm < LEAST_MISS_MM:
            return
        fault = new - old
        was_absent = _is_next_to_nothing(faulty, corrected)

        for direction in (1, -1):
            for phase, border in self._followed(corrected, direction):
                contours = contours_in(phase)
                if contours is None or not (was_absent or len(getattr(contours, self.part))):
                    break
                if not len(faulty) and not _is_next_to_nothing(getattr(contours, self.part), border):
                    break  # the fault was to have no contour, and this phase has one
                shift = (border - corrected).mean(axis=0)  # the rays move with the heart
                own = self._radii(getattr(contours, self.part) - shift, turns)
                missed = self._radii(border - shift, turns) - own
                if missed @ fault < SHARED_FROM * (fault @ fault):
                    break
                moves = missed.clip(MOST_CARRIED * np.minimum(fault, 0), MOST_CARRIED * np.maximum(fault, 0))
                moves = np.convolve(np.pad(moves, len(SMOOTHING) // 2, mode="wrap"), SMOOTHING, mode="valid")
                yield contours.with_outline(self.part, self.rays.points(turns, own + moves) + shift)

    def _radii(self, contour: np.ndarray, turns: np.ndarray) -> np.ndarray:
        return self.rays.radii(contour, turns) if len(contour) else np.zeros_like(turns)

    def _followed(self, border: np.ndarray, direction: int) -> Iterator[tuple[int, np.ndarray]]:
        """Yield the next phases, each with where the border has moved to, for as long as it can be followed."""
        centre, side_mm = box_of(border @ self.frame.T)
        step_mm = (side_mm + 2 * FLOW_MARGIN_MM) / FLOW_SIZE
        window = Window.around(centre, step_mm, (FLOW_SIZE, FLOW_SIZE), self.frame)
        tracker = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        tracker.setFinestScale(0)
        points = window.from_image(border).astype(np.float32)
        first = last = window.cut(self.images[self.after.phase])
        for step in range(1, int(FURTHEST * len(self.images)) + 1):
            phase = (self.after.phase + direction * step) % len(self.images)
            image = window.cut(self.images[phase])
            if cv2.matchTemplate(image, first, cv2.TM_CCOEFF_NORMED).item() < LEAST_LIKENESS:
                return
            flow = tracker.calc(last, image, None)
            points = points + cv2.remap(flow, points[None], None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)[0]
            last = image
            yield phase, window.to_image(points)


def _is_next_to_nothing(contour: np.ndarray, border: np.ndarray) -> bool:
    return polygon_area(contour) < NEXT_TO_NOTHING * polygon_area(border)
