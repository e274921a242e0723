"""The pins in force in a study, and what they have moved, so that it can be put back."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from edgewalk.errors import InputError
from edgewalk.imaging.contours import NO_CONTOUR
from edgewalk.lv.answer import PARTS, Part, SliceContours
from edgewalk.lv.corrections import Pin, Point

Rings = Sequence[np.ndarray]
LEFT_PARTS: tuple[Part, ...] = ("cavity", "epicardium")
CONTOUR_NAMES: dict[str, Part] = {
    **{part: part for part in PARTS},
    **dict.fromkeys(("wall", "outer", "outer_wall"), "epicardium"),
    "rv": "right_ventricle",
}


class Place(NamedTuple):
    """One contour of a study."""

    phase: int
    slice: int
    contour: Part


class PinsInForce:
    def __init__(self) -> None:
        self.points: dict[Place, tuple[Point, ...]] = {}
        # For each moved contour: whose pins moved it, in order, each with what it was before they did.
        self._before: dict[Place, dict[Place, Rings]] = {}
        self._first: dict[Place, Rings] = {}  # each moved contour before any pin
        self._untouched: dict[tuple[int, int], SliceContours] = {}  # by phase and slice, before any pin

    def copy(self) -> Self:
        copied = type(self)()
        copied.points = self.points.copy()
        copied._before = {place: movers.copy() for place, movers in self._before.items()}
        copied._first = self._first.copy()
        copied._untouched = self._untouched.copy()
        return copied

    def apply(self, pin: Pin, phase: int, contours: SliceContours) -> SliceContours:
        """Give a slice's contours in one of the phases that a correction changes."""
        pinned = Place(pin.phase, pin.slice, pin.contour)
        self.points[pinned] = pin.points
        untouched = self._untouched.setdefault((phase, pin.slice), contours)
        for outline in (outline for outline in pin.outlines if outline.phase == phase):
            place = Place(phase, pin.slice, outline.contour)
            movers = self._before.setdefault(place, {})
            before = movers.pop(pinned, contours.rings(outline.contour))
            if same_rings(self._first.setdefault(place, before), outline.rings):
                movers.clear()
            elif not same_rings(before, outline.rings):
                movers[pinned] = before
            contours = contours.with_rings(outline.contour, outline.rings)

        cavity = Place(phase, pin.slice, "cavity")
        walk = NO_CONTOUR if self._before.get(cavity) else untouched.walk
        if cavity == pinned and pin.points:
            walk = contours.cavity if pin.agent else NO_CONTOUR  # it is the agent's lap, from the last pin on
        elif self.points.get(cavity):
            walk = contours.walk
        places = [Place(phase, pin.slice, part) for part in PARTS]
        origin = "carried" if any(map(self._before.get, places)) else untouched.origin
        if any(map(self.points.get, places)):
            origin = "pinned"
        return contours.model_copy(update={"origin": origin, "walk": walk})

    def without(self, pinned: Place, contours: SliceContours) -> SliceContours:
        """Put back what one contour's pins did to a slice. What other pins have moved since stays."""
        parts = (pinned.contour,) if pinned.contour == "right_ventricle" else LEFT_PARTS
        places = [Place(contours.phase, contours.slice, part) for part in parts]
        if not any(pinned in self._before.get(place, ()) for place in places):
            return contours
        for place in filter(self._before.get, places):
            movers = self._before[place]
            # What it was before these pins may be the work of others, which have been taken off since.
            if all(mover == pinned or self.points.get(mover) == () for mover in movers):
                contours = contours.with_rings(place.contour, self._first[place])
            elif pinned in movers and pinned in (place, next(reversed(movers))):
                contours = contours.with_rings(place.contour, movers[pinned])
        return contours

    def phases_moved_by(self, pinned: Place) -> set[int]:
        return {place.phase for place, movers in self._before.items() if pinned in movers}

    def is_the_users(self, contours: SliceContours, part: Part) -> bool:
        """Tell whether a contour was painted or pinned, so that no other phase may be carried onto it."""
        untouched = self._untouched.get((contours.phase, contours.slice), contours)
        return untouched.origin == "edited" or bool(self.points.get(Place(contours.phase, contours.slice, part)))

    def is_untouched(self, contours: SliceContours) -> bool:
        """Tell whether a slice's cavity and wall are as they were before any pin."""
        untouched = self._untouched.get((contours.phase, contours.slice), contours)
        return all(same_rings(contours.rings(part), untouched.rings(part)) for part in LEFT_PARTS)

    def phases_with_moved_cavity(self) -> set[int]:
        return {place.phase for place, movers in self._before.items() if place.contour == "cavity" and movers}

    def settled(self, shape: tuple[int, ...]) -> np.ndarray:
        """Mark the (phase, slice) whose cavity is pinned, or is there only because of pins.

        A border that was merely carried, or a pin on another contour, answers no doubt about the cavity.
        """
        marks = np.zeros(shape, bool)
        for place in {*self.points, *self._before}:
            is_started = any(not rings for rings in self._before.get(place, {}).values())
            if place.contour == "cavity" and (self.points.get(place) or is_started):
                marks[place.phase, place.slice] = True
        return marks

    def release(self, phase: int, index: int, parts: tuple[Part, ...]) -> None:
        """Forget the pins of contours that are replaced. What they did to others can then only be undone."""
        self._untouched.pop((phase, index), None)
        for place in (Place(phase, index, part) for part in parts):
            self.points.pop(place, None)
            self._before.pop(place, None)
            self._first.pop(place, None)
            for movers in self._before.values():
                if place in movers:
                    movers[place._replace(phase=-1)] = movers.pop(place)  # moved, by no pin that is left


def same_rings(first: Rings, second: Rings) -> bool:
    return len(first) == len(second) and all(map(np.array_equal, first, second, strict=True))


def place_in(shape: Sequence[int], phase: object, index: object, contour: object) -> Place:
    """Check a contour's address in a study of this many phases and slices."""
    name = re.sub(r"[ -]", "_", str(contour).strip().lower())
    if name not in CONTOUR_NAMES:
        raise InputError(f"there is no contour {contour!r}; choose {', '.join(PARTS[:-1])} or {PARTS[-1]}")
    return Place(existing("phase", phase, shape[0]), existing("slice", index, shape[1]), CONTOUR_NAMES[name])


def existing(what: str, index: object, count: int) -> int:
    if not isinstance(index, int | np.integer) or not 0 <= index < count:
        raise InputError(f"there is no {what} {index!r}; they count from 0 to {count - 1}")
    return int(index)
