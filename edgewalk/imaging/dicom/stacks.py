"""Finding the short-axis stack among a study's series, by geometry alone."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from edgewalk.errors import InputError
from edgewalk.imaging.dicom.frames import Frame, reading

# From base to apex a heart typically points left, forwards and down.
LONG_AXIS = np.array([0.66, -0.58, -0.48])
SHORT_AXIS_COSINE = 0.7
SAME_PLACE_MM = 0.5
NOT_MAGNITUDE = {"P", "PHASE", "PHASE MAP", "VELOCITY", "VELOCITY MAP", "PROJECTION IMAGE"}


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


@dataclass
class Candidate:
    """Parallel slices, each a list of phases in time order."""

    normal: np.ndarray
    slices: list[list[Plane]] = field(default_factory=list)
    repeated: bool = False

    def depth(self, phases: list[Plane]) -> float:
        return float(phases[0].origin @ self.normal)

    def index_at(self, phases: list[Plane]) -> int | None:
        return next(
            (i for i, own in enumerate(self.slices) if abs(self.depth(own) - self.depth(phases)) < SAME_PLACE_MM), None
        )

    @property
    def phases(self) -> int:
        counts = Counter(map(len, self.slices))
        return max(counts, key=lambda count: (counts[count], count))

    @property
    def series(self) -> list[int]:
        return sorted({phases[0].series for phases in self.slices})

    @property
    def is_short_axis(self) -> bool:
        return abs(self.normal @ LONG_AXIS) > SHORT_AXIS_COSINE

    def add(self, phases: list[Plane]) -> None:
        """A slice is repeated because the first try was poor, so the later one counts unless it is incomplete."""
        index = self.index_at(phases)
        if index is None:
            self.slices.append(phases)
        else:
            self.repeated = True
            if len(phases) >= 0.8 * len(self.slices[index]):
                self.slices[index] = phases

    def __str__(self) -> str:
        return f"--series {','.join(map(str, self.series))} ({len(self.slices)} slices x {self.phases} phases)"


def choose_stack(frames: Sequence[Frame], series: Collection[int] | None) -> Candidate:
    planes = [plane for frame in frames if (plane := _plane(frame))]
    if not planes:
        raise InputError("holds no MR images with a position and an orientation")
    with warnings.catch_warnings(action="ignore"):
        if len({str(plane.frame.get("PatientID")) for plane in planes}) > 1:
            raise InputError("holds scans of several patients; give each patient's folder as an input of its own")
    if series and (unknown := set(series) - {plane.series for plane in planes}):
        raise InputError(
            f"has no series {min(unknown)}; it has {', '.join(map(str, sorted({p.series for p in planes})))}"
        )
    found = [
        one
        for group in _parallel([p for p in planes if not series or p.series in series])
        for one in _candidates(group)
    ]

    def plausibility(one: Candidate) -> tuple[bool, ...]:
        return len(one.slices) >= 3, one.phases > 1, one.is_short_axis, len(one.slices) >= 6, one.phases >= 8

    best = [one for one in found if plausibility(one) == max(map(plausibility, found))]
    has_cine = any(one.phases > 1 for one in found)
    if not series and not best[0].is_short_axis and (len(best[0].slices) < 5 or (has_cine and best[0].phases == 1)):
        raise InputError("holds no short-axis stack, only long-axis views or localisers")
    if len({str(one) for one in best}) < len(best):
        raise InputError("holds several studies with the same series numbers; give each study's folder on its own")
    if len(best) > 1:
        raise InputError("several stacks could be the short-axis cine; choose " + " or ".join(map(str, best)))
    best[0].slices.sort(key=best[0].depth)
    return best[0]


def _plane(frame: Frame) -> Plane | None:
    with reading(frame.path):
        orientation = frame.get("ImageOrientationPatient", "PlaneOrientationSequence")
        origin = frame.get("ImagePositionPatient", "PlanePositionSequence")
        kind = frame.get("FrameType", "MRImageFrameTypeSequence") or frame.get("ImageType") or []
        if (
            not orientation
            or not origin
            or frame.get("Modality") not in ("MR", None, "")
            or NOT_MAGNITUDE & set(kind[2:])
        ):
            return None
        times = (
            frame.get("NominalCardiacTriggerDelayTime", "CardiacSynchronizationSequence"),
            frame.get("TriggerTime"),
            frame.get("TemporalPositionIndex", "FrameContentSequence"),
            frame.get("TemporalPositionIdentifier"),
        )
        return Plane(
            frame,
            np.array(orientation, float).reshape(2, 3),
            np.array(origin, float).reshape(3),
            int(frame.get("SeriesNumber") or 0),
            int(frame.get("InstanceNumber") or 0),
            next((float(time) for time in times if time not in (None, "")), None),
        )


def _parallel(planes: list[Plane]) -> list[list[Plane]]:
    """Groups of one study, image size and direction."""
    groups: dict[str, list[list[Plane]]] = defaultdict(list)
    for plane in planes:
        with reading(plane.frame.path):
            size = [plane.frame.get(name) for name in ("StudyInstanceUID", "Rows", "Columns")]
            alike = groups[str([*size, np.round(plane.frame.spacing or 0, 2)])]
        group = next((group for group in alike if abs(group[0].orientation - plane.orientation).max() < 0.02), None)
        if group is None:
            alike.append(group := [])
        group.append(plane)
    return [group for alike in groups.values() for group in alike]


def _candidates(group: list[Plane]) -> list[Candidate]:
    """Series join one stack, unless they cover the same ground again or are stills beside a cine."""
    normal, by_series = group[0].normal, defaultdict(list)
    for plane in sorted(group, key=lambda plane: (plane.series, plane.instance, plane.frame.index or 0)):
        by_series[plane.series].append(plane)
    found: list[Candidate] = []
    for planes in by_series.values():
        own = Candidate(normal)
        depths = np.array([plane.origin @ normal for plane in planes])
        for place in np.split(order := depths.argsort(), np.nonzero(np.diff(depths[order]) > SAME_PLACE_MM)[0] + 1):
            for beat in _beats([planes[index] for index in sorted(place)]):
                own.add(beat)
        for stack in found:
            shared = sum(stack.index_at(phases) is not None for phases in own.slices)
            interleaved = len(own.slices) >= 5 and len(stack.slices) >= 5 and _spans_overlap(stack, own)
            if (stack.phases > 1) == (own.phases > 1) and shared < 3 and not interleaved:
                stack.repeated |= own.repeated
                for phases in own.slices:
                    stack.add(phases)
                break
        else:
            found.append(own)
    return found


def _spans_overlap(first: Candidate, second: Candidate) -> bool:
    a, b = ([stack.depth(phases) for phases in stack.slices] for stack in (first, second))
    return min(max(a), max(b)) - max(min(a), min(b)) > 0.5 * min(np.ptp(a), np.ptp(b))


def _beats(planes: list[Plane]) -> list[list[Plane]]:
    """One place's frames, in instance order, as one heartbeat or as several where the slice was taken again."""
    times = [plane.time for plane in planes if plane.time is not None]
    if len(times) < len(planes) or len(set(times)) == 1:
        return [planes]
    runs = np.split(np.arange(len(times)), np.nonzero(np.diff(times) <= 0)[0] + 1)
    if len(runs) > 1 and min(map(len, runs)) >= 5 and np.ptp([times[run[0]] for run in runs]) < 0.1 * np.ptp(times):
        return [[planes[index] for index in run] for run in runs]
    latest = dict(zip(times, planes, strict=True))
    beat = [latest[time] for time in sorted(latest)]
    return [beat] * (1 + (len(beat) < len(planes)))
