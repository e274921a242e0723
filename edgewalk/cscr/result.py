"""One examination: the scans and figures that follow from the answer and the corrections."""

from dataclasses import asdict, replace
from functools import cached_property
from statistics import mean
from typing import Any, Self, get_args

from edgewalk.cscr.answer import Answer, Measurement, Status
from edgewalk.cscr.corrections import ExaminationRecord, ScanCorrection, SetPockets, SetTips
from edgewalk.cscr.doubt import NO_SCALE, NOT_A_B_SCAN, NOT_OCT
from edgewalk.cscr.extent import Extent, extent_of
from edgewalk.cscr.figures import AREA_UNITS, FRONT_AREA, UNITS, VOLUME
from edgewalk.cscr.outlines import deepest_line
from edgewalk.cscr.scan_pattern import Pattern, pattern_of
from edgewalk.flags import Flag
from edgewalk.results.record import Record
from edgewalk.results.result import Result, reviewed_confidence

DERIVED = ("diameter_px", "diameter_um", "height_px", "height_um", "area_px", "area_mm2", "angle_deg", "doubtful")
PARALLEL_WITHIN_DEG = 15  # a judgement: the lines of a raster differ by less, and some of a star's by more


class Examination(Result):
    def __init__(self, name: str, answer: Answer, record: Record | None = None) -> None:
        self.name = name
        self.answer = answer
        self.record = record or ExaminationRecord()
        self.model = answer.model
        self.part = answer.part
        self.eye = answer.eye
        self.fundus_size = answer.fundus_size
        self.fundus_jpeg = answer.fundus_jpeg
        pockets = {correction.scan: correction for correction in self.record.in_force(SetPockets)}
        latest = {correction.scan: correction for correction in self.record.in_force(ScanCorrection)}
        self.scans = [self._scan(index, pockets.get(index), latest.get(index)) for index in range(len(answer.scans))]

    def _scan(self, index: int, pockets: SetPockets | None, latest: ScanCorrection | None) -> Measurement:
        scan = pockets.applied_to(self.answer.scans[index]) if pockets else self.answer.scans[index]
        if isinstance(latest, SetTips):
            scan = latest.applied_to(scan)
        if scan.outlines:
            scan = replace(scan, height_line=deepest_line(scan.outlines) if scan.lesion_pockets else None)
        verdict = self.record.verdict(index)
        confidence = reviewed_confidence(scan.confidence, verdict)
        return replace(scan, verdict=verdict, verdict_note=self.record.note(index), confidence=confidence)

    def with_record(self, record: Record) -> Self:
        return type(self)(self.name, self.answer, record)

    @cached_property
    def unit(self) -> str:
        """`um` where every scan that counts has a pixel size, else `px`."""
        readable = [scan for scan in _b_scans(self.scans) if scan.status != "error"]
        return "um" if readable and all(scan.pixel_um for scan in readable) else "px"

    @cached_property
    def is_radial(self) -> bool:
        scans = _b_scans(self.scans)
        angles = [round(scan.angle_deg) for scan in scans if scan.angle_deg is not None]
        if len(angles) < len(scans):
            return False
        return any(PARALLEL_WITHIN_DEG < angle - min(angles) < 180 - PARALLEL_WITHIN_DEG for angle in angles)

    @property
    def counted_scans(self) -> list[Measurement]:
        """All but those that were rejected one by one."""
        return list(filter(self.is_counted, self.scans))

    def is_counted(self, scan: Measurement) -> bool:
        return scan.verdict != "rejected" or self.verdict == "rejected"

    @property
    def b_scan_numbers(self) -> list[int]:
        return [number for number, scan in enumerate(self.scans) if not scan.has_flag(NOT_A_B_SCAN)]

    @property
    def counted_b_scans(self) -> list[Measurement]:
        return _b_scans(self.counted_scans)

    @cached_property
    def pattern(self) -> Pattern | None:
        return pattern_of(self.scans, in_mm=self.unit == "um")

    @cached_property
    def extent(self) -> Extent:
        return extent_of(self.pattern, self.counted_b_scans, in_mm=self.unit == "um")

    @property
    def summary(self) -> dict[str, float | None]:
        """The maximum, minimum and mean diameter and the greatest height, each in `_px` and `_um`; the greatest area
        in a scan, in `_px` and `_mm2`; the area from the front, and the volume."""
        figures: dict[str, float | None] = {}
        for unit in UNITS:
            diameters = self._lengths("diameter", unit)
            figures[f"max_diameter_{unit}"] = max(diameters, default=None)
            figures[f"min_diameter_{unit}"] = min(diameters, default=None)
            figures[f"mean_diameter_{unit}"] = round(mean(diameters), 2) if diameters else None
            figures[f"max_height_{unit}"] = max(self._lengths("height", unit), default=None)
            figures[f"max_area_{AREA_UNITS[unit]}"] = self._greatest_area(unit)
        return figures | {name: self.extent.figures.get(name) for name in (FRONT_AREA, VOLUME)}

    def _greatest_area(self, unit: str) -> float | None:
        """It is not known unless every scan with fluid has an area."""
        areas = [getattr(scan, f"area_{AREA_UNITS[unit]}") for scan in self.counted_scans if scan.has_fluid]
        return None if unit not in ("px", self.unit) or None in areas else max(areas, default=None)

    def _lengths(self, what: str, unit: str) -> list[float]:
        if unit not in ("px", self.unit):
            return []
        lengths = (getattr(scan, f"{what}_{unit}") for scan in self.counted_scans)
        return [length for length in lengths if length is not None]

    @property
    def counts(self) -> dict[str, int]:
        return {status: sum(scan.status == status for scan in self.counted_scans) for status in get_args(Status)}

    @property
    def confidence(self) -> float:
        return min((scan.confidence for scan in self.counted_b_scans), default=0.0)

    @property
    def doubtful(self) -> bool:
        return not self.counted_b_scans or any(scan.doubtful for scan in self.counted_b_scans)

    @property
    def edited(self) -> bool:
        return any(scan.edited for scan in self.scans)

    @property
    def withheld(self) -> dict[str, str]:
        """The cause for each figure of the summary that is withheld."""
        if self.counts["lesion"] or not self.counts["partial"]:
            return self.extent.withheld
        cause = "The lesion runs off every scan that shows it."
        return {f"{which}_diameter_{self.unit}": cause for which in ("max", "min", "mean")} | self.extent.withheld

    def answered_flags(self, index: int) -> list[Flag]:
        """List the model's flags of a scan that a correction has answered."""
        return [flag for flag in self.answer.scans[index].flags if flag not in self.scans[index].flags]

    def errors(self) -> list[str]:
        return [f"{scan.source}: {scan.flags[0].message}" for scan in self.scans if scan.status == "error"]

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "description": self._findings(),
            "summary": self.summary,
            "unit": self.unit,
            "counts": self.counts,
            "confidence": self.confidence,
            "doubtful": self.doubtful,
            "edited": self.edited,
            "withheld": self.withheld,
            "volume_note": self.extent.note,
            "has_rough_volume": bool(self.extent.caution),
            "pattern": self.pattern.kind if self.pattern else None,
            "answered_flags": [
                asdict(flag) | {"scan": index}
                for index in range(len(self.scans))
                for flag in self.answered_flags(index)
            ],
            "model": self.model,
            "part": self.part,
            "eye": self.eye,
            "fundus_size": self.fundus_size,
            "scans": [_scan_as_json(scan) for scan in self.scans],
        }

    def describe(self) -> str:
        return "; ".join(filter(None, (self._findings(), "edited" if self.edited else None, self.verdict)))

    def _findings(self) -> str:
        parts = [", ".join(f"{count} {status}" for status, count in self.counts.items() if count)]
        if diameters := self._lengths("diameter", self.unit):
            parts.append(
                f"diameter {min(diameters):.0f} to {max(diameters):.0f} {self.unit}, mean {mean(diameters):.0f}"
            )
        if volume := self.extent.figures.get(VOLUME):
            parts.append(f"volume {'roughly ' if self.extent.caution else ''}{volume:.3f} mm3")
        if doubtful := sum(
            scan.doubtful and scan.status != "error" and not scan.verdict for scan in _b_scans(self.scans)
        ):
            parts.append(f"{doubtful} doubtful")
        if rejected := len(self.scans) - len(self.counted_scans):
            parts.append(f"{rejected} rejected")
        if no_retina := sum(scan.has_flag(NOT_OCT) for scan in self.scans):
            parts.append(f"no retina found in {no_retina}")
        if any(scan.has_flag(NO_SCALE) for scan in self.scans):
            parts.append("no µm: the pixel size cannot be right, so check --pixel-size")
        return "; ".join(filter(None, parts))


def _b_scans(scans: list[Measurement]) -> list[Measurement]:
    """Leave out fundus pictures, cover sheets and the like."""
    return [scan for scan in scans if not scan.has_flag(NOT_A_B_SCAN)]


def _scan_as_json(scan: Measurement) -> dict[str, Any]:
    # Not `asdict`, which would copy every point of the outlines and paths.
    values = vars(scan) | {"flags": list(map(asdict, scan.flags))} | {name: getattr(scan, name) for name in DERIVED}
    del values["jpeg"]
    return values
