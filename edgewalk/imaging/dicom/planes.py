"""Where and when each MR image was taken: its direction, its place in the stack and its heartbeat.

The tolerances are judgements, with no measurement on record.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgewalk.imaging.dicom.frames import Frame, reading

NOT_MAGNITUDE = {"P", "PHASE", "PHASE MAP", "VELOCITY", "VELOCITY MAP", "PROJECTION IMAGE"}
# What may order a cine's phases, with its functional group. The first that a frame has counts.
TIME_ATTRIBUTES = (
    ("NominalCardiacTriggerDelayTime", "CardiacSynchronizationSequence"),
    ("TriggerTime", ""),
    ("TemporalPositionIndex", "FrameContentSequence"),
    ("TemporalPositionIdentifier", ""),
)
SAME_DIRECTION_WITHIN = 0.02  # in each direction cosine: about a degree
SAME_PLACE_MM = 0.5  # above the rounding in headers, and below any step between slices
# Times that start again mean a second heartbeat, not shuffled instance numbers, if each run is long enough for a cine
# and all runs start within a small share of the beat.
FEWEST_PHASES_IN_BEAT = 5
BEAT_STARTS_WITHIN = 0.1


@dataclass(frozen=True, eq=False)
class Plane:
    """A frame with its place in space and time."""

    frame: Frame
    orientation: np.ndarray  # (2, 3): the directions of x and y
    origin: np.ndarray
    series: int
    instance: int
    time: float | None

    @cached_property
    def normal(self) -> np.ndarray:
        return np.cross(*self.orientation)


def mr_planes(frames: Sequence[Frame]) -> list[Plane]:
    """Place the MR magnitude images that have a position and an orientation, and drop the other frames."""
    planes = []
    for frame in frames:
        with reading(frame.path):
            orientation = frame.get("ImageOrientationPatient", "PlaneOrientationSequence")
            origin = frame.get("ImagePositionPatient", "PlanePositionSequence")
            if orientation and origin and _is_mr_magnitude(frame):
                plane = Plane(
                    frame,
                    orientation=np.array(orientation, float).reshape(2, 3),
                    origin=np.array(origin, float).reshape(3),
                    series=int(frame.get("SeriesNumber") or 0),
                    instance=int(frame.get("InstanceNumber") or 0),
                    time=_time(frame),
                )
                planes.append(plane)
    return planes


def _is_mr_magnitude(frame: Frame) -> bool:
    if frame.get("Modality") not in ("MR", None, ""):
        return False
    image_type = frame.get("FrameType", "MRImageFrameTypeSequence") or frame.get("ImageType") or []
    content = image_type[2:]  # after ORIGINAL or DERIVED, and PRIMARY or SECONDARY
    return NOT_MAGNITUDE.isdisjoint(content)


def _time(frame: Frame) -> float | None:
    for name, group in TIME_ATTRIBUTES:
        time = frame.get(name, group)
        if time not in (None, ""):
            return float(time)
    return None


def group_parallel(planes: list[Plane]) -> list[list[Plane]]:
    """Group planes that could lie in one stack: of one study, image size, pixel size and direction."""
    groups_by_grid: dict[str, list[list[Plane]]] = defaultdict(list)
    for plane in planes:
        groups = groups_by_grid[_grid_key(plane.frame)]
        for group in groups:
            if abs(group[0].orientation - plane.orientation).max() < SAME_DIRECTION_WITHIN:
                group.append(plane)
                break
        else:
            groups.append([plane])
    return [group for groups in groups_by_grid.values() for group in groups]


def _grid_key(frame: Frame) -> str:
    with reading(frame.path):
        pixel_size = np.round(frame.spacing or 0, 2)
        return str([frame.get("StudyInstanceUID"), frame.get("Rows"), frame.get("Columns"), pixel_size])


def group_by_place(planes: list[Plane], normal: np.ndarray) -> list[list[Plane]]:
    """Group parallel planes by their depth along the normal. Each group keeps the order given."""
    depths = np.array([plane.origin @ normal for plane in planes])
    by_depth = depths.argsort()
    places = _split_where(by_depth, np.diff(depths[by_depth]) > SAME_PLACE_MM)
    return [[planes[index] for index in sorted(place)] for place in places]


def heartbeats(planes: list[Plane]) -> list[list[Plane]]:
    """Sort one place's planes, given in instance order, into one beat, or several where the slice was taken again."""
    times = [plane.time for plane in planes if plane.time is not None]
    if len(times) < len(planes) or len(set(times)) == 1:
        return [planes]  # only the instance numbers tell the order

    rising_runs = _split_where(np.arange(len(times)), np.diff(times) <= 0)
    if len(rising_runs) > 1 and min(map(len, rising_runs)) >= FEWEST_PHASES_IN_BEAT:
        start_times = [times[run[0]] for run in rising_runs]
        if np.ptp(start_times) < BEAT_STARTS_WITHIN * np.ptp(times):
            return [[planes[index] for index in run] for run in rising_runs]

    latest_at = dict(zip(times, planes, strict=True))
    return [[latest_at[time] for time in sorted(latest_at)]]


def _split_where(items: np.ndarray, is_break: np.ndarray) -> list[np.ndarray]:
    """Cut between the neighbours for which `is_break`, which is one shorter than the items, holds."""
    return np.split(items, np.flatnonzero(is_break) + 1)
