"""Setting a contour's pins: the correction that holds what the agent then traces, and all that follows from it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgewalk.errors import InputError
from edgewalk.imaging.mri.stacks import CAVITY, Stack
from edgewalk.imaging.polar import centroid
from edgewalk.lv.answer import CONTOUR_DECIMALS, PARTS, Part, SliceContours
from edgewalk.lv.corrections import Outline, Pin, Point
from edgewalk.lv.model import LVModel
from edgewalk.lv.pin_carrying import Carrier
from edgewalk.lv.pin_nesting import LEAST_WALL_MM, THIN_WALL_MM, nested, thinnest_wall, wall_like
from edgewalk.lv.pin_retracing import Retracer
from edgewalk.lv.pin_starts import choose_start, first_of_its_kind
from edgewalk.lv.pins import Place, same_rings
from edgewalk.lv.result import Study
from edgewalk.models.loading import load_model

MOST_PINS = 64  # on one contour, which has about as many points


def retracer_for(study: Study, part: Part, model: str | Path | LVModel | None) -> Retracer:
    """Take the model's pin agent if it has one for this contour, or else the shipped model's, with its networks."""
    for candidate in (model, None):
        loaded = load_model(LVModel, candidate, "cpu").drawing_like(study.convention)
        if loaded.pin_tracer and loaded.draws(part):
            return Retracer(loaded)
    return Retracer(loaded, agent=False)


def set_pins(study: Study, place: Place, points: Sequence[Sequence[float]], retracer: Retracer) -> Pin:
    """Make the correction after which a contour has these pins and no others. It is retraced as if it never had any."""
    pins = _checked(study, place, points)
    pinning = _Pinning(study, place, pins)
    slices = {phase: pinning.unpinned(phase, place.slice) for phase in study.pins.phases_moved_by(place)}
    for phase, contours in slices.items():
        if not study.pins.is_untouched(contours):  # other pins have moved the cavity or the wall since
            slices[phase] = pinning.with_wall(contours, contours)
    if len(pins):
        slices |= {contours.phase: contours for contours in pinning.retraced(retracer)}
    outlines = [
        Outline(phase=phase, contour=part, rings=tuple(contours.rings(part)))
        for phase, contours in slices.items()
        for part in PARTS
        if not same_rings(contours.rings(part), study.contours_at(phase, place.slice).rings(part))
    ]
    return Pin(
        phase=place.phase,
        slice=place.slice,
        contour=place.contour,
        points=pins.tolist(),
        outlines=outlines,
        carried_to=sorted(pinning.carried_to),
        agent=retracer.model.weights_sha256 if retracer.agent else None,
    )


def _checked(study: Study, place: Place, points: Sequence[Sequence[float]]) -> np.ndarray:
    height, width = study.answer.shape[2:]
    if len(points) > MOST_PINS:
        raise InputError(f"a contour takes {MOST_PINS} pins at most; paint this one in the mask")
    for point in points:
        x, y = _as_point(point)
        if not (-0.5 <= x <= width - 0.5 and -0.5 <= y <= height - 0.5):
            raise InputError(
                f"the pin ({x:g}, {y:g}) is outside the image, where x runs from 0 to {width - 1} and y to {height - 1}"
            )
    rounded = np.array(points, float).reshape(-1, 2).round(CONTOUR_DECIMALS)
    pins = np.array(list(dict.fromkeys(map(tuple, rounded)))).reshape(-1, 2)
    if place.contour == "right_ventricle":
        for x, y in {*map(tuple, pins)} - {*study.pins.points.get(place, ())}:
            if study.labels[place.phase, place.slice, min(round(y), height - 1), min(round(x), width - 1)] == CAVITY:
                raise InputError(f"the pin ({x:g}, {y:g}) is in the left ventricle's cavity, so not on the right one")
    return pins


def _as_point(point: object) -> Point:
    try:
        values = np.asarray(point)
    except ValueError:  # it is ragged
        values = np.zeros(0)
    if values.shape != (2,) or values.dtype.kind not in "iuf" or not np.isfinite(values).all():
        raise InputError(f"a pin is two numbers, x and y, not {point!r}")
    return float(values[0]), float(values[1])


class _Pinning:
    def __init__(self, study: Study, place: Place, pins: np.ndarray) -> None:
        self.study = study
        self.place = place
        self.pins = pins
        self.frame = np.diag(study.answer.zoom_mm)
        self.carried_to: list[int] = []

    def unpinned(self, phase: int, index: int) -> SliceContours:
        return self.study.pins.without(self.place, self.study.contours_at(phase, index))

    def retraced(self, retracer: Retracer) -> list[SliceContours]:
        """Give the pinned slice, then the phases that its correction is carried to."""
        study = self.study
        phase, index, part = self.place
        first = max(index - 1, 0)  # the networks see a slice between its neighbours
        stack = self._stack(slice(first, index + 2))
        before = self.unpinned(phase, index)
        start = choose_start(before, part, self.pins, self.unpinned, study.answer.shape, self.frame)
        start = start or first_of_its_kind(retracer.model, stack, index - first, before, part, self.pins)
        outline, rays = retracer.retrace(stack, index - first, start.contours, part, self.pins)
        after = self.with_wall(before.with_outline(part, outline), before, start.lender)

        def neighbour(other: int) -> SliceContours | None:
            contours = self.unpinned(other, index)
            return None if study.pins.is_the_users(contours, part) else contours

        carrier = Carrier(study.image.pixels[:, index], self.frame, before, after, part, rays, self.pins)
        lender = after if start.lender or not len(getattr(before, part)) else None
        carried = [self.with_wall(one, self.unpinned(one.phase, index), lender) for one in carrier.carried(neighbour)]
        self.carried_to = [one.phase for one in carried]
        return [after, *carried]

    def with_wall(
        self, contours: SliceContours, before: SliceContours, lender: SliceContours | None = None
    ) -> SliceContours:
        """Keep the wall outside the cavity. A borrowed cavity brings its lender's, if the slice's own does not fit."""
        if self.place.contour == "right_ventricle" or not len(contours.cavity):
            return contours
        cavity, wall = self._in_mm(contours)
        cavity_pins, wall_pins = (self._pins_on(contours.phase, part) @ self.frame.T for part in PARTS[:2])
        centre = centroid(cavity)
        may_borrow = self.place.contour == "cavity" and lender and len(lender.epicardium) and not len(wall_pins)
        if lender and may_borrow and (not len(wall) or thinnest_wall(cavity, wall, centre) < LEAST_WALL_MM):
            lent = self._in_mm(lender)
            wall = wall_like(cavity, centre, lent, centroid(lent[0]))
            contours = contours.with_outline("epicardium", wall / self.frame.diagonal())
        if not len(wall):
            return contours

        kept_mm = LEAST_WALL_MM
        if len(before.cavity) and len(before.epicardium):
            had_mm = thinnest_wall(*self._in_mm(before), centroid(before.cavity @ self.frame.T))
            kept_mm = 0 if contours is before else float(np.clip(had_mm / 2, LEAST_WALL_MM, THIN_WALL_MM))
        fitted = nested(cavity, wall, centre, cavity_pins, wall_pins, kept_mm)
        for part, was, now in zip(PARTS[:2], (cavity, wall), fitted, strict=True):
            if now is not was:
                contours = contours.with_outline(part, now / self.frame.diagonal())
        return contours

    def _stack(self, slices: slice) -> Stack:
        """Give some slices of the pinned phase, with the same at whichever of ED and ES is less like it."""
        study = self.study
        pixels, zoom_mm = study.image.pixels[:, slices], study.answer.zoom_mm
        far_phase = None
        if (curve := study.relative_curve) and study.ed_phase is not None and study.es_phase is not None:
            far = max(study.ed_phase, study.es_phase, key=lambda phase: abs(curve[phase] - curve[self.place.phase]))
            far_phase = Stack(pixels[far].astype(np.float32) / 255, zoom_mm)
        return Stack(pixels[self.place.phase].astype(np.float32) / 255, zoom_mm, far_phase)

    def _in_mm(self, contours: SliceContours) -> tuple[np.ndarray, np.ndarray]:
        return contours.cavity @ self.frame.T, contours.epicardium @ self.frame.T

    def _pins_on(self, phase: int, part: Part) -> np.ndarray:
        place = Place(phase, self.place.slice, part)
        return self.pins if place == self.place else np.reshape(self.study.pins.points.get(place, ()), (-1, 2))
