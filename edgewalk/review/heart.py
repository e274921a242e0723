"""What the page is told of a heart."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from edgewalk.flags import Flag
from edgewalk.lv.answer import PARTS, SliceContours
from edgewalk.lv.ef_range import UNSURE_BASE
from edgewalk.lv.heart_view import heart_window, white_level
from edgewalk.lv.pins import existing
from edgewalk.lv.report import cards_of, volume_chart
from edgewalk.lv.report_details import details_of
from edgewalk.lv.result import Study
from edgewalk.review.fragments import fragment


def view(study: Study, shown: Study | None) -> dict[str, Any]:
    """Describe a study. To a page that has `shown`, only the contours that differ are sent."""
    places = {(one.phase, one.slice) for one in study.contours}
    if shown:
        sent = set(map(id, shown.contours))
        gone = {(one.phase, one.slice) for one in shown.contours} - places
        places = gone | {(one.phase, one.slice) for one in study.contours if id(one) not in sent}
    flags = sorted(study.flags, key=lambda flag: (flag.factor, flag.slice is None))
    described = {
        "cards": [card._asdict() for card in cards_of(study)],
        "flags": [{"message": flag.message, "place": _place_of(flag, study)} for flag in flags],
        "questions": list(_questions(study)),
        "ed": study.ed_phase,
        "es": study.es_phase,
        "counted": study.counted.tolist(),
        "pins": {",".join(map(str, place)): points for place, points in study.pins.points.items()},
        "contours": {f"{phase},{index}": _rings(study.contours_at(phase, index)) for phase, index in places},
    }
    return described if shown else described | _layout(study)


def _layout(study: Study) -> dict[str, Any]:
    window = heart_window(study)
    corners = window.to_image(np.array([(0, 0), (window.width, window.width)]))
    return {
        "shape": study.answer.shape,
        "pixel": study.answer.zoom_mm,
        "focus": corners.ravel().tolist(),
        "white": white_level(np.array([window.cut(image) for image in study.image.pixels[0]])),
    }


def _rings(contours: SliceContours) -> dict[str, Any]:
    return {part: [ring.tolist() for ring in contours.rings(part)] for part in PARTS} | {"origin": contours.origin}


def _place_of(flag: Flag, study: Study) -> dict[str, int] | None:
    if flag.slice is None:
        return None
    return {"slice": flag.slice, "phase": flag.phases[0] if flag.phases else study.ed_phase or 0}


def _questions(study: Study) -> Iterator[dict[str, Any]]:
    """Put each doubtful slice of the base as a question, with the EF if it counts and if it does not."""
    asked = {(flag.slice, flag.phases) for flag in study.flags if flag.code == UNSURE_BASE.code}
    if not asked or not study.answer.leeway:
        return
    reader = study.reader_ef(study.answer.leeway)
    for reading in reader.readings:
        for phase, base, other in zip(reader.phases, (reading.ed, reading.es), (reading.es, reading.ed), strict=True):
            if (base.changed, (phase,)) in asked and other.changed is None:
                efs = (reading.ef, reader.own) if base.sizes[base.changed] else (reader.own, reading.ef)
                yield {"slice": base.changed, "phase": phase, "ef_with": efs[0], "ef_without": efs[1]}


def pixels(study: Study, index: int) -> np.ndarray:
    """Give one slice in all its phases."""
    return study.image.pixels[:, existing("slice", index, study.answer.shape[1])]


def details(study: Study) -> str:
    return fragment("heart.html", result=study, chart=volume_chart(study), eyes=details_of(study).bulls_eyes)
