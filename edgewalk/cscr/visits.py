"""What a course needs to know of one examination. It comes from `result.json`, so that a cohort is read quickly."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple, Self

from edgewalk.cscr.doubt import NOT_A_B_SCAN, NOT_OCT
from edgewalk.cscr.figures import FRONT_AREA, VOLUME, Figure, figures_in
from edgewalk.imaging.oct.boxes import Box
from edgewalk.imaging.oct.readers import HEIDELBERG_SUFFIXES
from edgewalk.imaging.pictures import PICTURE_SUFFIXES

FILE_SUFFIXES = {*HEIDELBERG_SUFFIXES, *PICTURE_SUFFIXES, ".xml", ".dcm"}
OVER_ALL_SCANS = "_all_scans"  # ends the name of a figure that counts a dry scan as 0, as a report's does not


def _figures_in(unit: str) -> list[Figure]:
    return [
        figure._replace(key=f"{figure.name}{OVER_ALL_SCANS}_{unit}", label=f"{figure.label}, dry scans as 0")
        if figure.name == "mean_diameter"
        else figure
        for figure in figures_in(unit)
    ]


CUT_OFF = ("max_diameter", "max_area")  # only lower bounds where the lesion runs off a scan
FIGURES_BY_UNIT = {unit: _figures_in(unit) for unit in ("um", "px")}
FIGURES = (*FIGURES_BY_UNIT["um"], *FIGURES_BY_UNIT["px"])


class ScanSize(NamedTuple):
    """In pixels: a B-scan, and the picture that it was found in."""

    width: int
    height: int
    picture: tuple[int, ...]
    pixel_um: tuple[float, ...]


@dataclass(frozen=True)
class Visit:
    name: str
    source: Path
    source_is_file: bool = False
    eye: str = ""  # as its file states it
    failure: str = ""  # why there is no result
    verdict: str | None = None
    doubtful: bool = False
    edited: bool = False
    unit: str = "px"
    pattern: str | None = None
    model: str = ""
    scans: int = 0  # B-scans that count and show a retina
    with_fluid: int = 0
    partial: int = 0
    unread: int = 0  # B-scans that could not be read or show no retina, and were not rejected
    rejected: int = 0
    figures: Mapping[str, float | None] = field(default_factory=dict)
    volume_note: str = ""
    has_rough_volume: bool = False
    sizes: frozenset[ScanSize] = frozenset()

    @classmethod
    def failed(cls, name: str, source: Path, cause: str) -> Self:
        return cls(name, source, source.suffix.lower() in FILE_SUFFIXES, failure=cause)

    @classmethod
    def of(cls, name: str, source_path: str | None, summary: Mapping[str, Any]) -> Self:
        b_scans = [scan for scan in summary["scans"] if not _has_flag(scan, NOT_A_B_SCAN.code)]
        counted = [scan for scan in b_scans if scan["verdict"] != "rejected"]
        seen = [scan for scan in counted if scan["status"] != "error" and not _has_flag(scan, NOT_OCT.code)]
        files = {Path(scan["source"]) for scan in summary["scans"]}
        file = min(files)
        source = Path(source_path) if source_path else file if len(files) == 1 else file.parent
        return cls(
            name,
            source,
            source_is_file=len(files) == 1 and source.name == file.name,
            eye=summary["eye"] or "",
            verdict=summary["verdict"],
            doubtful=summary["doubtful"],
            edited=summary["edited"],
            unit=summary["unit"],
            pattern=summary.get("pattern"),
            model=summary["model"]["sha256"],
            scans=len(seen),
            with_fluid=sum(scan["status"] != "none" for scan in seen),
            partial=sum(scan["status"] == "partial" for scan in seen),
            unread=len(counted) - len(seen),
            rejected=len(b_scans) - len(counted),
            figures=_figures(summary, seen, is_whole=len(seen) == len(counted)),
            volume_note=summary.get("volume_note", ""),
            has_rough_volume=summary.get("has_rough_volume", False),
            sizes=frozenset(map(_size, seen)),
        )

    @property
    def is_usable(self) -> bool:
        return self.scans > 0 and self.verdict != "rejected"

    def is_lower_bound(self, figure: Figure) -> bool:
        return self.partial > 0 and figure.name in CUT_OFF

    def is_rough(self, figure: Figure) -> bool:
        return figure.key in (FRONT_AREA, VOLUME) and self.has_rough_volume

    def comparable(self, figure: Figure) -> float | None:
        """Give a figure, if it can be set against another visit's."""
        return None if self.is_lower_bound(figure) else self.figures.get(figure.key)


def _has_flag(scan: Mapping[str, Any], code: str) -> bool:
    return any(flag["code"] == code for flag in scan["flags"])


def _size(scan: Mapping[str, Any]) -> ScanSize:
    box = Box(*scan["box"])
    return ScanSize(box.width, box.height, tuple(scan["size"]), tuple(scan["pixel_um"] or ()))


def _figures(summary: Mapping[str, Any], seen: list[Mapping[str, Any]], is_whole: bool) -> dict[str, float | None]:
    """A scan without fluid counts as 0, so that a lesion that goes from most scans is seen to shrink."""
    unit = summary["unit"]
    keys = [figure.key for figure in FIGURES_BY_UNIT[unit]]
    figures = {key: summary["summary"].get(key) for key in keys}
    statuses = {scan["status"] for scan in seen}
    if statuses <= {"none"}:
        known = [key for key in keys if key not in (VOLUME, FRONT_AREA) or figures[key] is not None]
        return dict.fromkeys(known, 0.0) if seen and is_whole else {}  # else the fluid may lie in a missing scan
    if "partial" not in statuses:
        diameters = [scan[f"diameter_{unit}"] or 0.0 for scan in seen]
        figures[f"mean_diameter{OVER_ALL_SCANS}_{unit}"] = round(mean(diameters), 2)
    if statuses != {"lesion"}:  # the least of a few scans would be set against the least of all
        figures[f"min_diameter_{unit}"] = None
    return figures
