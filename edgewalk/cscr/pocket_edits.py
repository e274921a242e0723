"""Adding, removing, joining, splitting and redrawing a scan's pockets, and the tips that follow."""

from collections.abc import Sequence

import numpy as np
import shapely

from edgewalk.cscr.answer import Point
from edgewalk.cscr.corrections import PocketAction, SetPockets, lesions_among, reach_in, status_of
from edgewalk.cscr.finding import SIDES
from edgewalk.cscr.fluid_edges import simple_rings
from edgewalk.cscr.outlines import Outline, cut_to, span_of
from edgewalk.cscr.pocket_tracing import trace_pocket
from edgewalk.cscr.result import Examination
from edgewalk.errors import InputError
from edgewalk.imaging.contours import NO_CONTOUR
from edgewalk.imaging.strokes import enclosed, is_loop, outline_from, points_of

SPLIT_GAP = 2  # pixels between the pieces
AT_THE_SIDE = 1  # pixels from the B-scan's side, within which a pocket runs off it
SAME_END_WITHIN = 0.5  # pixels


class PocketEditor:
    """Each edit gives a correction. Pockets are numbered as in the scan's `outlines`."""

    def __init__(self, examination: Examination, index: int) -> None:
        self.index = index
        self.scan = examination.scans[index]

    def add(self, first: Point, second: Point) -> SetPockets:
        left, right = sorted((first, second))
        return self._with("added", [*self.scan.outlines, trace_pocket(self.scan, left, right)], placed=(left, right))

    def remove(self, pocket: int) -> SetPockets:
        return self._with("removed", self._without(pocket))

    def join(self, first: int, second: int) -> SetPockets:
        others = self._without(first, second)
        if first == second:
            raise InputError("choose two different pockets to join")
        left, right = sorted((self.scan.outlines[first], self.scan.outlines[second]), key=span_of)
        reach = reach_in(self.scan)
        (_, end), (start, _) = span_of(left), span_of(right)
        facing = [*cut_to(left, (end - reach, end)), *cut_to(right, (start, start + reach))]
        if len(facing) < 2:  # a wedge too thin to leave a piece
            facing = [left, right]
        bridge = shapely.MultiPoint(np.concatenate(facing)).convex_hull
        return self._with("joined", [*others, left, right, points_of(bridge).tolist()])

    def split(self, pocket: int, x: float) -> SetPockets:
        others = self._without(pocket)
        outline = self.scan.outlines[pocket]
        left, right = cut_to(outline, (-np.inf, x - SPLIT_GAP / 2)), cut_to(outline, (x + SPLIT_GAP / 2, np.inf))
        if not left or not right:
            raise InputError("that is the pocket's end; split it further in")
        return self._with("split", [*others, *left, *right])

    def redraw(self, stroke: np.ndarray) -> SetPockets:
        """A loop replaces the pockets that it overlaps, or adds one. Another stroke mends the nearest outline."""
        stroke = stroke.clip(np.subtract(self.scan.box[:2], 0.5), np.subtract(self.scan.box[2:], 0.5))
        shapes = [enclosed(np.array(outline)) for outline in self.scan.outlines]
        if is_loop(stroke) or not shapes:
            drawn = outline_from(stroke, NO_CONTOUR)
            replaced = [number for number, shape in enumerate(shapes) if shape.intersects(drawn)]
        else:
            ends = shapely.points(stroke[[0, -1]])
            replaced = [int(np.argmin([shapely.distance(shape, ends).sum() for shape in shapes]))]
            drawn = outline_from(stroke, np.array(self.scan.outlines[replaced[0]]))
        return self._with("redrawn" if replaced else "added", [*self._without(*replaced), points_of(drawn).tolist()])

    def extend(self, side: str) -> SetPockets:
        """Carry the lesion's outline on to a tip that lies beyond it. The tips stay."""
        scan, tip = self.scan, getattr(self.scan, side)
        pockets = [outline for outline in scan.outlines if span_of(outline) in scan.lesion_pockets]
        if side == "left":
            pocket = min(pockets, key=span_of)
            traced, beyond = trace_pocket(scan, tip, max(pocket)), (-np.inf, min(pocket)[0] + reach_in(scan))
        else:
            pocket = max(pockets, key=lambda outline: max(outline)[0])
            traced, beyond = trace_pocket(scan, min(pocket), tip), (max(pocket)[0] - reach_in(scan), np.inf)
        extended = self._with("extended", [*scan.outlines, *cut_to(traced, beyond)])
        return extended.model_copy(update={"status": scan.status, "left": scan.left, "right": scan.right})

    def _without(self, *pockets: int) -> list[Outline]:
        for pocket in pockets:
            if not 0 <= pocket < len(self.scan.outlines):
                raise InputError(f"scan {self.index} has no pocket {pocket}")
        return [outline for number, outline in enumerate(self.scan.outlines) if number not in pockets]

    def _with(self, action: PocketAction, drawn: list[Outline], placed: Sequence[Point] = ()) -> SetPockets:
        outlines = [ring.round(1).tolist() for ring in simple_rings(list(map(np.array, drawn)), grid=0.1)]
        left = right = None
        if outlines:
            widest = np.concatenate(lesions_among(outlines, self.scan)[0])
            left, right = (self._tip(widest, side, placed) for side in range(len(SIDES)))
        status = "partial" if outlines and not (left or right) else status_of(left, right)
        return SetPockets(scan=self.index, action=action, outlines=outlines, status=status, left=left, right=right)

    def _tip(self, lesion: np.ndarray, side: int, placed: Sequence[Point]) -> Point | None:
        """Keep a tip whose end of the lesion has not moved, or that the user has put near it. Else take that end."""
        outermost = (min, max)[side]
        end = outermost(lesion[:, 0])
        if placed and abs(placed[side][0] - end) <= SAME_END_WITHIN:
            return placed[side]
        tip = getattr(self.scan, SIDES[side])
        pockets = self.scan.lesion_pockets
        if pockets and abs(outermost(span[side] for span in pockets) - end) <= SAME_END_WITHIN:
            return tip
        is_the_users = tip and getattr(self.scan, f"{SIDES[side]}_confidence") is None
        if is_the_users and 0 <= (end - tip[0], tip[0] - end)[side] <= reach_in(self.scan):
            return tip
        if abs(end - self.scan.box_span[side]) <= AT_THE_SIDE:
            return None
        lowest = lesion[lesion[:, 0] == end, 1].max()  # a tip lies on the floor
        return [float(end), float(np.clip(lowest, 0, self.scan.size[1] - 1))]
