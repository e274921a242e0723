"""An examination's fluid as a whole: its shape and area seen from the front, and its volume."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely

from edgewalk.cscr.answer import Measurement
from edgewalk.cscr.bodies import Body, bodies_of
from edgewalk.cscr.figures import FRONT_AREA, VOLUME
from edgewalk.cscr.outlines import ring_of
from edgewalk.cscr.scan_pattern import Pattern, PlacedScan
from edgewalk.cscr.sections import TURN, Section, fluid_spans, from_the_front, sections_of

DECIMALS = 4

# These were set on simulated lesions; `python -m benchmarks.volumes` shows the errors on either side of them.
FEWEST_SECTIONS = 3  # across a body; with fewer, its ends cannot be found
FEWEST_RADIAL_SCANS = 4
MOST_UNKNOWN = 0.2  # of the area, in bodies with too few sections; beyond it there are no figures
FINE_SHARE = 0.22  # of a body's area between two neighbouring sections; more is coarse
MOST_COARSE = 0.1  # of the area, in coarse bodies; beyond it the figures are rough
WIDEST_FINE_ANGLE = math.radians(31)  # between radial scans, which six still meet

AT_EDGE_WITHIN = 1  # pixels
NEAR_CENTRE = 0.03  # of a line's length; a judgement of how far the eye moves between scans
SMOOTH_WITHIN = 0.001  # of a line's length, when a shape's points are thinned

NO_PATTERN = "The scan lines are neither parallel nor through one point."
RUNS_OFF = "The fluid runs off the scanned field."
TOO_FEW = "Too few scans cross the fluid."
NOT_OUTLINED = "The fluid is not wholly outlined in scan {}."
COARSE = "The volume and the area from the front are rough: few scans cross some of the fluid."
DISAGREE = (
    "The volume and the area from the front are rough: where the scans cross, some show fluid and others none, "
    "so one may be wrong."
)


@dataclass(frozen=True)
class Extent:
    shapes: list[np.ndarray] = field(default_factory=list)  # simple polygons that lie apart, in the pattern's lengths
    figures: dict[str, float] = field(default_factory=dict)  # those that are known
    withheld: dict[str, str] = field(default_factory=dict)  # the cause for each that the scans should have given
    caution: str = ""  # why the figures may be off by more than 5%

    @property
    def note(self) -> str:
        return " ".join(filter(None, [*dict.fromkeys(self.withheld.values()), self.caution]))


def extent_of(pattern: Pattern | None, counted: Sequence[Measurement], in_mm: bool) -> Extent:
    """Fill in between the scans that count and show a retina. Without mm, or without outlines, there are no figures."""
    if pattern is None:
        return Extent()
    seen = {id(scan) for scan in counted if scan.shows_retina}
    scans = [placed for placed in pattern.scans if id(placed.scan) in seen]
    wet = [placed for placed in scans if placed.scan.has_fluid]
    gives_figures = in_mm and (not wet or any(placed.scan.outlines for placed in wet))
    is_placed = pattern.kind != "other" and len(scans) == len(seen)
    sections = sections_of(pattern, scans) if is_placed else []
    is_radial = pattern.kind == "radial"
    if len(sections) < (4 if is_radial else 2):  # two lines
        cause = TOO_FEW if is_placed else NO_PATTERN
        return Extent(withheld=dict.fromkeys((FRONT_AREA, VOLUME), cause) if gives_figures and wet else {})

    bodies = bodies_of(sections, is_radial)
    length = math.dist(*pattern.scans[0].ends)
    disagree = is_radial and _disagree_at_centre(pattern, scans, NEAR_CENTRE * length)
    shapes = _shapes(pattern, bodies, SMOOTH_WITHIN * length)
    if not gives_figures:
        return Extent(shapes)
    if unknown := _why_unknown(wet, sections, bodies, is_radial):
        return Extent(shapes, withheld=dict.fromkeys((FRONT_AREA, VOLUME), unknown))

    figures = {FRONT_AREA: round(float(sum(body.area for body in bodies)), DECIMALS)}
    withheld = {}
    if unoutlined := [str(placed.number) for placed in wet if placed.scan.area_px is None]:
        withheld[VOLUME] = NOT_OUTLINED.format(", ".join(unoutlined))
    else:
        figures[VOLUME] = round(float(sum(body.volume for body in bodies)), DECIMALS)
    caution = DISAGREE if disagree else COARSE if _is_coarse(sections, bodies, is_radial) else ""
    return Extent(shapes, figures, withheld, caution)


def _why_unknown(wet: list[PlacedScan], sections: list[Section], bodies: list[Body], is_radial: bool) -> str | None:
    if not wet:
        return None
    in_outermost_line = not is_radial and (sections[0].stretches or sections[-1].stretches)
    if in_outermost_line or any(_reaches_edge(placed.scan) for placed in wet):
        return RUNS_OFF
    unknown = sum(body.area for body in bodies if body.sections < FEWEST_SECTIONS)
    if not bodies or unknown > MOST_UNKNOWN * sum(body.area for body in bodies):
        return TOO_FEW
    return TOO_FEW if is_radial and len(sections) < 2 * FEWEST_RADIAL_SCANS else None


def _reaches_edge(scan: Measurement) -> bool:
    spans = fluid_spans(scan)
    left, right = scan.box_span
    return spans[0][0] < left + AT_EDGE_WITHIN or spans[-1][1] > right - AT_EDGE_WITHIN


def _is_coarse(sections: list[Section], bodies: list[Body], is_radial: bool) -> bool:
    places = [section.place for section in sections]
    if bodies and is_radial and np.diff(places, append=places[0] + TURN).max() > WIDEST_FINE_ANGLE:
        return True
    coarse = sum(body.area for body in bodies if body.largest_share > FINE_SHARE)
    return coarse > MOST_COARSE * sum(body.area for body in bodies)


def _disagree_at_centre(pattern: Pattern, scans: list[PlacedScan], near: float) -> bool:
    """Tell whether the centre of a star lies well inside the fluid of one scan, and well outside that of another."""
    insides = []  # how far the centre lies inside each scan's fluid; negative outside it
    for placed in scans:
        ends = [(placed.at(span) - pattern.centre) @ placed.direction for span in fluid_spans(placed.scan)]
        insides.append(max((min(-low, high) for low, high in ends), default=-math.inf))
    return max(insides) > near and min(insides) < -near


def _shapes(pattern: Pattern, bodies: list[Body], tolerance: float) -> list[np.ndarray]:
    at_centre: list[shapely.Geometry] = []
    polygons: list[shapely.Geometry] = []
    for body in bodies:
        border = from_the_front(pattern, body.places, body.high)
        if body.low is not None:
            border = np.vstack([border, from_the_front(pattern, body.places, body.low)[::-1]])
        polygon = shapely.make_valid(shapely.Polygon(border), method="structure", keep_collapsed=False)
        (at_centre if pattern.kind == "radial" and body.touches_centre else polygons).append(polygon)
    if len(at_centre) > 1:  # wedges that meet in a point are one pocket, which some scans missed
        at_centre = [shapely.GeometryCollection(at_centre).convex_hull]
    parts = shapely.get_parts(shapely.union_all(at_centre + polygons))
    filled = shapely.union_all([shapely.Polygon(part.exterior) for part in parts])
    apart = filled.simplify(tolerance).buffer(-tolerance / 10, join_style="mitre")  # shapes that touch in a point
    return [ring_of(part) for part in shapely.get_parts(apart) if part.area > tolerance**2]
