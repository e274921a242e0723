"""Keeping the wall outside the cavity when one of them is retraced. Neither leaves its pins.

Points are in mm here. The limits are judgements.
"""

import numpy as np

from edgewalk.errors import InputError
from edgewalk.imaging.contours import encloses
from edgewalk.imaging.polar import from_polar, reach, to_polar, turns_apart
from edgewalk.lv.pin_rays import even_turns, spread, turns_with
from edgewalk.rl.pin_curves import CONTROL, NARROW

POINTS = 64
THIN_WALL_MM = 3  # a wall that is pushed keeps this much, or what it had if that was less
LEAST_WALL_MM = 0.3  # anywhere, and more than the rounding of stored points takes away
SAME_ANGLE = 0.01  # of a lap
YIELDING = CONTROL._replace(shared=0)


def nested(
    cavity: np.ndarray,
    wall: np.ndarray,
    centre: np.ndarray,
    cavity_pins: np.ndarray,
    wall_pins: np.ndarray,
    kept_mm: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the cavity back from the wall's pins, and push the wall out to `kept_mm`. What can stay is returned."""
    cavity = _within_pins(cavity, centre, cavity_pins, wall_pins)
    pin_turns, pin_radii = to_polar(wall_pins, centre)
    # With a point on the ray of each of the cavity's, the wall is outside it between the rays too.
    cavity_turns, cavity_radii = to_polar(cavity, centre)
    turns = turns_with(np.concatenate([pin_turns, cavity_turns]), POINTS)
    inner, radii = reach(cavity, centre, turns), reach(wall, centre, turns)
    own_rays = slice(len(pin_turns), len(pin_turns) + len(cavity))
    inner[own_rays] = np.maximum(inner[own_rays], cavity_radii)  # a ray may only graze a corner, and not cross it
    wall_turns, wall_radii = to_polar(wall, centre)
    thinnest = min((radii - inner).min(), (wall_radii - reach(cavity, centre, wall_turns)).min())
    is_inside = not kept_mm or encloses(wall, cavity).all()  # radii alone miss a fold of the wall
    if is_inside and thinnest >= kept_mm - LEAST_WALL_MM / 2:
        return cavity, wall

    radii = np.maximum(radii, inner + kept_mm)
    if len(wall_pins):
        radii += spread(pin_radii - radii[: len(wall_pins)], pin_turns, turns, NARROW)
    points = from_polar(turns, np.maximum(radii, inner + LEAST_WALL_MM), centre)
    points[: len(wall_pins)] = wall_pins
    return cavity, points[np.argsort(turns)]


def thinnest_wall(cavity: np.ndarray, wall: np.ndarray, centre: np.ndarray) -> float:
    turns = even_turns(POINTS)
    return float((reach(wall, centre, turns) - reach(cavity, centre, turns)).min())


def wall_like(
    cavity: np.ndarray, centre: np.ndarray, other: tuple[np.ndarray, np.ndarray], other_centre: np.ndarray
) -> np.ndarray:
    """Give a cavity a wall as thick as that between another cavity and its wall."""
    turns = even_turns(POINTS)
    inner, outer = (reach(contour, other_centre, turns) for contour in other)
    return from_polar(turns, reach(cavity, centre, turns) + np.maximum(outer - inner, LEAST_WALL_MM), centre)


def _within_pins(cavity: np.ndarray, centre: np.ndarray, cavity_pins: np.ndarray, wall_pins: np.ndarray) -> np.ndarray:
    wall_turns, wall_radii = to_polar(wall_pins, centre)
    inner = reach(cavity, centre, wall_turns)
    is_crossed = inner > wall_radii - LEAST_WALL_MM
    if not is_crossed.any():
        return cavity
    cavity_turns, cavity_radii = to_polar(cavity_pins, centre)
    is_beyond = cavity_radii > wall_radii[:, None] - LEAST_WALL_MM
    if (is_beyond & (turns_apart(wall_turns, cavity_turns) < SAME_ANGLE)).any():
        raise InputError("a pin of the outer wall would lie inside a pin of the cavity; remove one of them first")
    if wall_radii.min() < 2 * LEAST_WALL_MM:
        raise InputError("the pin lies in the middle of the cavity, where the outer wall cannot; pin the cavity first")

    drawn_back = np.maximum(wall_radii - THIN_WALL_MM, wall_radii / 2)
    held_turns = np.concatenate([cavity_turns, wall_turns])
    moves = np.concatenate([0 * cavity_radii, np.where(is_crossed, drawn_back - inner, 0)])
    turns = turns_with(held_turns, POINTS)
    radii = reach(cavity, centre, turns) + spread(moves, held_turns, turns, YIELDING)
    points = from_polar(turns, np.maximum(radii, LEAST_WALL_MM), centre)
    points[: len(cavity_pins)] = cavity_pins
    return points[np.argsort(turns)]
