"""`--pin` and `--unpin` of `edgewalk revise`."""

import math
import re
from collections.abc import Sequence

from edgewalk.console import tell
from edgewalk.errors import InputError
from edgewalk.lv.answer import PART_NAMES
from edgewalk.lv.corrections import Point
from edgewalk.lv.pins import Place, existing, place_in
from edgewalk.lv.result import Study
from edgewalk.results.record import Correction

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)"
PIN = re.compile(
    rf"(?P<slice>\d{{1,9}})(?:@(?P<phase>\d{{1,9}}|ed|es))?"
    rf"(?::\(?(?P<x>{NUMBER}),(?P<y>{NUMBER})\)?)?(?::(?P<contour>[a-z_-]+))?"
)
FORMS = {"--pin": "3@es:120,96.5 or 3@7:120,96.5:epicardium", "--unpin": "3@es, 3@7:epicardium or 3@7:120,96.5"}
SAME_PIN_WITHIN = 1  # pixel


def pin_corrections(study: Study, pin: Sequence[str], unpin: Sequence[str], model: str | None) -> list[Correction]:
    """Make one correction for each contour that is named. `@ed` and `@es` are the phases before any of them."""
    wanted: dict[Place, list[Point]] = {}
    for option, texts in (("--unpin", unpin), ("--pin", pin)):
        for text in texts:
            place, point = _read(option, text, study)
            points = wanted.get(place, list(study.pins.points.get(place, ())))
            wanted[place] = [*points, point] if option == "--pin" and point else _without(points, point, place)

    from edgewalk.lv.pinning import retracer_for, set_pins  # torch is slow to import, and only this needs it

    corrections: list[Correction] = []
    for place, points in wanted.items():
        corrections.append(set_pins(study, place, points, retracer_for(study, place.contour, model)))
        study = study.corrected(corrections[-1:])
        if points and place.contour != "right_ventricle" and not study.counted[place.phase, place.slice]:
            tell(f"Slice {place.slice} is still left out in phase {place.phase}; --put-in makes it count.")
    return corrections


def _read(option: str, text: str, study: Study) -> tuple[Place, Point | None]:
    found = PIN.fullmatch(re.sub(r"\s*([@:,])\s*", r"\1", text.strip().lower()))
    if not found or (option == "--pin" and not found["x"]):
        raise InputError(f"{option} takes a slice, phase, pixel and contour as in {FORMS[option]}, not {text!r}")
    if not found["phase"] and len(study.counted) > 1:
        raise InputError(f"{option} {text}: name the phase after the slice, as in {found['slice']}@es")
    phase = phase_named(found["phase"] or "0", study)
    place = place_in(study.answer.shape, phase, int(found["slice"]), found["contour"] or "cavity")
    return place, (float(found["x"]), float(found["y"])) if found["x"] else None


def _without(points: list[Point], point: Point | None, place: Place) -> list[Point]:
    contour = f"the {PART_NAMES[place.contour]} of slice {place.slice}, phase {place.phase}"
    if not points:
        raise InputError(f"{contour} has no pins; --history lists them")
    if point is None:
        return []
    nearest = min(points, key=lambda pin: math.dist(pin, point))
    if math.dist(nearest, point) > SAME_PIN_WITHIN:
        raise InputError(f"{contour} has no pin there; the nearest is at {nearest[0]:g},{nearest[1]:g}")
    return [pin for pin in points if pin != nearest]


def phase_named(text: str, study: Study) -> int:
    if text.isdecimal():
        return existing("phase", int(text), len(study.counted))
    phase = study.ed_phase if text == "ed" else study.es_phase
    if phase is None:
        raise InputError(f"this study has no {text.upper()} phase")
    return phase
