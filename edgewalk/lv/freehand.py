"""Drawing a contour by hand, and deleting one."""

import numpy as np

from edgewalk.errors import InputError
from edgewalk.imaging.strokes import enclosed, largest_piece, outline_from, points_of
from edgewalk.lv.answer import PART_NAMES, Part
from edgewalk.lv.corrections import Draw
from edgewalk.lv.pins import Place
from edgewalk.lv.result import Study

WALL_LEFT_MM = 1.5  # where the cavity or the wall has to make way for the other; a judgement


def draw_contour(study: Study, place: Place, stroke: np.ndarray) -> Draw:
    """Make the correction that follows a stroke. The wall stays outside the cavity: the one not drawn yields."""
    height, width = study.answer.shape[2:]
    contours = study.contours_at(place.phase, place.slice)
    drawn = outline_from(stroke.clip(-0.5, (width - 0.5, height - 0.5)), getattr(contours, place.contour))
    shapes = {place.contour: drawn}
    cavity, wall = enclosed(contours.cavity), enclosed(contours.epicardium)
    margin = WALL_LEFT_MM / min(study.answer.zoom_mm)
    if place.contour == "cavity" and wall.area and not wall.contains(drawn):
        if not wall.intersects(drawn):
            raise InputError("that cavity lies outside the outer wall; delete the wall first")
        shapes["epicardium"] = largest_piece(wall | drawn.buffer(margin, quad_segs=2))
    if place.contour == "epicardium" and cavity.area and not drawn.contains(cavity):
        shapes["cavity"] = largest_piece(cavity & drawn.buffer(-margin))
        if not shapes["cavity"].area:
            raise InputError("that outer wall leaves no cavity inside it; delete the cavity first")
    outlines: dict[Part, tuple[np.ndarray, ...]] = {
        part: tuple(contours.with_outline(part, points_of(shape)).rings(part)) for part, shape in shapes.items()
    }
    return Draw(**place._asdict(), outlines=outlines)


def delete_contour(study: Study, place: Place) -> Draw:
    if not study.contours_at(place.phase, place.slice).rings(place.contour):
        raise InputError(f"slice {place.slice} has no {PART_NAMES[place.contour]} in phase {place.phase}")
    return Draw(**place._asdict(), outlines={place.contour: ()})
