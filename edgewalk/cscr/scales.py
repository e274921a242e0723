"""Taking away the pixel sizes that cannot be right."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from edgewalk.cscr.answer import Measurement
from edgewalk.cscr.doubt import NO_SCALE
from edgewalk.imaging.oct.boxes import Box
from edgewalk.imaging.oct.scale import why_impossible


class ScaledScan(NamedTuple):
    measurement: Measurement
    thickness_px: float | None  # of its retina, if it shows one
    has_placeholder_size: bool


def withhold_impossible_scales(scans: Sequence[ScaledScan], is_given: bool) -> None:
    """Judge each pixel size on all the scans that have it, so that one odd scan does not lose its µm."""
    by_size: dict[tuple[float, float], list[ScaledScan]] = defaultdict(list)
    for scan in scans:
        if scan.measurement.pixel_um:
            lateral, axial = scan.measurement.pixel_um
            by_size[lateral, axial].append(scan)
        elif scan.has_placeholder_size:
            scan.measurement.flags.append(NO_SCALE.flag("the file's pixel size is a converter's placeholder"))

    for (lateral, axial), group in by_size.items():
        width = median(Box(*scan.measurement.box).width for scan in group)
        thicknesses = [scan.thickness_px for scan in group if scan.thickness_px]
        if fault := why_impossible((lateral, axial), width, median(thicknesses) if thicknesses else None):
            whose = "the given" if is_given else "the file's"
            for scan in group:
                scan.measurement.pixel_um = None
                scan.measurement.flags.append(
                    NO_SCALE.flag(f"{whose} pixel size of {lateral:g} x {axial:g} µm {fault}")
                )
