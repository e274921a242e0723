"""Tracing a scan of which some images are missing, padding or spoiled, and bridging those that lie in the ventricle."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from edgewalk.flags import DOUBTFUL, FOR_INFORMATION, PROBABLY_WRONG, WORTH_A_LOOK, Flag, Reason
from edgewalk.imaging.contours import blend, nearer_resized, polygon_area, rasterise
from edgewalk.imaging.mri.padding import constant_slices, repeated_ends
from edgewalk.imaging.mri.spoiled import find_damage
from edgewalk.imaging.mri.stacks import Stack
from edgewalk.lv.cine import FEWEST_PHASES_THAT_RESEMBLE, nearest_phases
from edgewalk.lv.doubt import TAPERED_BELOW, UNSURE_SLICE_SHARE, outline_uncertainty
from edgewalk.lv.model import LVModel
from edgewalk.lv.tracers import Trace
from edgewalk.lv.tracing import TracedSlice, trace_phases

# Judgements.
MOST_BRIDGED_SLICES = 2  # in a row; a longer run of constant slices at an end of the stack is padding
FURTHEST_LENDER = 2  # phases away; the heart moves little in that time
FITS_WITHIN = 1.25  # a suspect slice's cavity may be so many times wider, or narrower, than both its neighbours'

UNSURE_SUSPECT_ABOVE = 0.15  # of its `outline_uncertainty`; clean training and validation ones reach 0.12 in crops

# A gap is a slice with far less cavity than two slices on each side; one alone may be the atrium, beyond the valve.
# Set so that no training or validation stack has one.
GAP_BELOW = 0.4  # of the smaller side's second widest cavity
SMALLEST_SIDE = 0.3  # that cavity, as a share of the widest of all
VOID_BELOW = 0.35  # the brightness over the heart, as a share of that in the darker neighbour

UNREADABLE = "is blank, or too dark, bright, noisy or ghosted to trace"
BRIDGED_SLICE = Reason(
    "bridged_slice", DOUBTFUL, f"Slice {{}} {UNREADABLE}; its contours are interpolated from its neighbours."
)
BORROWED_PHASES = Reason(
    "borrowed_phases", WORTH_A_LOOK, f"Slice {{}} {UNREADABLE} in phase {{}}; the nearest phase is used."
)
BORROWED_VOLUMES = Reason("borrowed_volumes", WORTH_A_LOOK, f"Phase {{}} {UNREADABLE}; the nearest phase is used.")
LOST_END = Reason(
    "lost_end", DOUBTFUL, f"Slice {{}} {UNREADABLE}; if the ventricle goes on into it, volumes are too low."
)
SKIPPED_SLICE = Reason(
    "skipped_slice", FOR_INFORMATION, f"Slice {{}} {UNREADABLE}; it seems to lie beyond the ventricle."
)
WIDE_GAP = Reason(
    "wide_gap",
    PROBABLY_WRONG,
    "Slices {} to {} are missing or cannot be traced, which is too many to bridge, so there are no volumes. "
    "Export the scan again.",
    withholds="volumes",
)


@dataclass(frozen=True)
class Usable:
    """Which of a scan's images are traced. The masks are (phase, slice)."""

    spoiled: np.ndarray
    lenders: np.ndarray  # the phase whose image is traced in each one's place: itself, a near one, or -1 for none

    @classmethod
    def of(cls, absent: np.ndarray, spoiled: np.ndarray) -> Usable:
        """Find a lender for each spoiled image. `absent` marks the slices that are padding, or that the files lack."""
        sound = ~absent & ~spoiled
        reach = FURTHEST_LENDER if len(sound) >= FEWEST_PHASES_THAT_RESEMBLE else 0
        lenders = np.full(sound.shape, -1)
        for index in np.flatnonzero(sound.any(axis=0)):
            nearest, phases_apart = nearest_phases(sound[:, index])
            lenders[:, index] = np.where(phases_apart <= reach, nearest, -1)
        return cls(spoiled & ~absent, lenders)

    @cached_property
    def slices(self) -> list[int]:
        """List the slices that the networks are shown: those that are sound in some phase, or else the first."""
        return np.flatnonzero((self.lenders >= 0).any(axis=0)).tolist() or [0]

    def in_phase(self, phase: int) -> np.ndarray:
        return np.flatnonzero(self.lenders[phase] >= 0)

    def shown(self, voxels: np.ndarray, phase: int) -> np.ndarray:
        """Gather a phase's `slices`. One with no lender is the mean of its neighbours, which leaves no gap."""
        sound = self.in_phase(phase)
        images = np.zeros((len(self.slices), *voxels.shape[2:]), np.float32)
        for image, index in zip(images, self.slices, strict=True):
            sources = list(dict.fromkeys(_either_side(sound, index)))
            for source in sources:
                image += voxels[self.lenders[phase, source], source] / len(sources)
        return images


@dataclass(frozen=True)
class Tracing:
    usable: Usable
    stacks: list[Stack]  # by phase; these and the next hold only `usable.slices`
    traced: list[list[TracedSlice]]

    def traces(self, phase: int) -> dict[int, Trace]:
        """Give a phase's contours by the scan's slices, with those between two sound ones interpolated."""
        sound = self.usable.in_phase(phase)
        if not len(sound):
            return {}
        found = {index: one.trace for index, one in zip(self.usable.slices, self.traced[phase], strict=True)}
        traces = {}
        for index in range(sound[0], sound[-1] + 1):
            before, after = _either_side(sound, index)
            if before == after:
                traces[index] = found[index]
            else:
                share = (index - before) / (after - before)
                traces[index] = Trace(
                    cavity=blend(found[before].cavity, found[after].cavity, share),
                    outer=blend(found[before].outer, found[after].outer, share),
                    right_ventricle=nearer_resized(found[before].right_ventricle, found[after].right_ventricle, share),
                )
        return traces


def trace_scan(
    model: LVModel, voxels: np.ndarray, spacing: tuple[float, float] | None, missing: Collection[int], agent: bool
) -> Tracing:
    """Trace (phase, slice, y, x) without its spoiled images, and again without any that then break the ventricle."""

    def trace(usable: Usable) -> Tracing:
        stacks = [Stack.from_voxels(usable.shown(voxels, phase), spacing) for phase in range(len(voxels))]
        return Tracing(usable, stacks, trace_phases(model, stacks, agent))

    spoiled, suspect = find_damage(voxels)
    absent = _constant_padding(constant_slices(voxels))
    absent[[*missing, *repeated_ends(voxels)]] = True
    tracing = trace(Usable.of(absent, spoiled))

    gaps = np.zeros_like(spoiled)
    for phase, (stack, traced) in enumerate(zip(tracing.stacks, tracing.traced, strict=True)):
        shown = tracing.usable.slices
        gaps[phase, shown] = _gaps(traced) | _voids(stack, traced) | _misfits(traced, suspect[phase, shown])
    if (gaps & ~spoiled).any():
        return trace(Usable.of(absent, spoiled | gaps))
    return tracing


def _constant_padding(is_constant: np.ndarray) -> np.ndarray:
    """Mark the constant slices at the stack's ends, unless they are few and at one end: those may be lost ones."""
    at_start = np.logical_and.accumulate(is_constant)
    at_end = np.logical_and.accumulate(is_constant[::-1])[::-1]
    padding = at_start | at_end
    if padding.sum() > MOST_BRIDGED_SLICES or (at_start.any() and at_end.any()):
        return padding
    return np.zeros_like(padding)


def _cavity_areas(phase: Sequence[TracedSlice]) -> np.ndarray:
    """Give each slice's cavity, also where a spoiled slice has cut it off from the rest of the ventricle."""
    return np.array([polygon_area(one.trace.cavity) or one.coarse.detached for one in phase])


def _misfits(phase: Sequence[TracedSlice], is_suspect: np.ndarray) -> np.ndarray:
    """Mark the suspect slices whose trace is unsure, or does not fit between those of the nearest sound ones."""
    areas = _cavity_areas(phase)
    sound = np.flatnonzero(~is_suspect)
    is_misfit = np.zeros(len(phase), bool)
    for index in np.flatnonzero(is_suspect).tolist():
        area = areas[index]
        smaller, larger = sorted([0, 0, *areas[_either_side(sound, index)]])[-2:]
        if smaller:
            fits = smaller / FITS_WITHIN <= area <= larger * FITS_WITHIN
            is_misfit[index] = not fits or outline_uncertainty([phase[index]]) > UNSURE_SUSPECT_ABOVE
        elif larger and not area:
            # Only an end that has no trace: one that has cannot be bridged, and its doubt is flagged anyway.
            is_misfit[index] = phase[index].coarse.doubt > UNSURE_SLICE_SHARE * larger
    return is_misfit


def _gaps(phase: Sequence[TracedSlice]) -> np.ndarray:
    """Mark the slices in which a cavity that is seen on both sides was lost."""
    areas = _cavity_areas(phase)
    smaller_side = np.minimum(_second_widest_so_far(areas), _second_widest_so_far(areas[::-1])[::-1])
    return (areas < GAP_BELOW * smaller_side) & (smaller_side > SMALLEST_SIDE * areas.max())


def _voids(stack: Stack, phase: Sequence[TracedSlice]) -> np.ndarray:
    """Mark the slices in or beside the ventricle that have lost their signal over the heart alone."""
    areas = np.array([polygon_area(one.trace.cavity) for one in phase])
    over_heart = rasterise(phase[int(areas.argmax())].trace.cavity, stack.slices.shape[1:])
    brightness = stack.slices[:, over_heart].sum(axis=1)
    is_void = np.zeros(len(phase), bool)
    is_void[1:-1] = brightness[1:-1] < VOID_BELOW * np.minimum(brightness[:-2], brightness[2:])
    is_void[1:-1] &= areas[:-2] + areas[2:] > 0
    return is_void


def _second_widest_so_far(areas: np.ndarray) -> np.ndarray:
    widest_before = np.append(0, np.maximum.accumulate(areas)[:-1])
    return np.maximum.accumulate(np.minimum(areas, widest_before))


def _either_side(sound: np.ndarray, index: int) -> list[int]:
    """List the nearest sound slices at or before `index`, and at or after it, where there are any."""
    return [*sound[sound <= index][-1:].tolist(), *sound[sound >= index][:1].tolist()]


def bridging_flags(usable: Usable, areas: np.ndarray) -> list[Flag]:
    """Name the spoiled images and the gaps too wide to bridge, given the cavity's area in each (phase, slice)."""
    borrowed = usable.spoiled & (usable.lenders >= 0)
    borrowed_whole = borrowed[:, usable.slices].all(axis=1)
    flags = [BORROWED_VOLUMES.flag(_listed(borrowed_whole))] if borrowed_whole.any() else []
    traced_phases = np.flatnonzero(areas.any(axis=1)).tolist()
    wide_gaps = dict.fromkeys(gap for phase in traced_phases for gap in _wide_gaps(usable, phase, areas[phase]))
    flags += [WIDE_GAP.flag(gap[0], gap[-1]) for gap in wide_gaps]
    for index in np.flatnonzero(usable.spoiled.any(axis=0)).tolist():
        if any(index in gap for gap in wide_gaps):
            continue
        in_phases = borrowed[:, index] & ~borrowed_whole
        if areas[in_phases, index].any():
            flags.append(BORROWED_PHASES.flag(index, _listed(in_phases), slice=index))
        unlent = np.flatnonzero(usable.spoiled[:, index] & ~borrowed[:, index]).tolist()
        found = [_slice_flag(usable, phase, index, areas[phase]) for phase in unlent if areas[phase].any()]
        if found:
            flags.append(min(found, key=lambda flag: flag.factor))
    return list(dict.fromkeys(flags))


def _wide_gaps(usable: Usable, phase: int, areas: np.ndarray) -> list[range]:
    """List the runs of missing or spoiled slices, in one phase's ventricle, that are too long to bridge."""
    sound = usable.in_phase(phase)
    unpadded = [*sound.tolist(), *np.flatnonzero(usable.spoiled[phase]).tolist()]
    bounds = [min(unpadded) - 1, *sound.tolist(), max(unpadded) + 1]
    gaps = [range(before + 1, after) for before, after in pairwise(bounds)]
    return [
        gap for gap in gaps if len(gap) > MOST_BRIDGED_SLICES and _is_in_ventricle(_either_side(sound, gap[0]), areas)
    ]


def _slice_flag(usable: Usable, phase: int, index: int, areas: np.ndarray) -> Flag:
    """Say what it means for one phase that a slice could not be traced."""
    sides = _either_side(usable.in_phase(phase), index)
    if not _is_in_ventricle(sides, areas):
        return SKIPPED_SLICE.flag(index, slice=index)
    return (BRIDGED_SLICE if len(sides) == 2 else LOST_END).flag(index, slice=index)


def _is_in_ventricle(sides: list[int], areas: np.ndarray) -> bool:
    """Tell whether the ventricle reaches into a gap, given the sound slices beside it. One at an end has only one."""
    if len(sides) == 2:
        return bool(areas[sides].any())
    return bool(areas[sides].max() > TAPERED_BELOW * areas.max())


def _listed(phases: np.ndarray) -> str:
    return ", ".join(map(str, np.flatnonzero(phases)))
