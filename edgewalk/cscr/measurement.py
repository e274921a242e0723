"""`edgewalk.measure`: OCT scans in, typed results out."""

import itertools
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edgewalk.cscr.lesions import SIDES, Finding, judge, tip_confidence
from edgewalk.cscr.model import CscrModel
from edgewalk.errors import InputError, first_line
from edgewalk.imaging.oct.bscans import BScan, crop, denoise, prepare_bscan, resized
from edgewalk.imaging.oct.image import OctImage
from edgewalk.imaging.oct.inputs import ExaminationFiles, examinations_in
from edgewalk.imaging.oct.readers import read_oct
from edgewalk.models.loading import load_model
from edgewalk.results.doubt import DOUBTFUL_BELOW, Flag, flag

Point = list[float]
SCANS_AT_ONCE = 48
FUNDUS_SIDE = 640


@dataclass
class Measurement:
    """One B-scan. Points are (x, y) in the input file's pixels; a tip that is off the picture is None."""

    file: str
    source: str  # the file's whole path
    page: int | None = None  # within a file of several scans
    status: str = "error"  # lesion, partial, none or error
    left: Point | None = None
    right: Point | None = None
    left_confidence: float | None = None
    right_confidence: float | None = None
    confidence: float = 0.0
    flags: list[Flag] = field(default_factory=list)
    height_line: list[Point] | None = None  # the roof and the floor where the fluid is deepest
    pixel_um: Point | None = None  # lateral, axial
    line: list[Point] | None = None  # where the scan runs, seen from the front
    edited: bool = False
    size: list[int] = field(default_factory=list)  # the picture's width and height
    box: list[int] = field(default_factory=list)  # the B-scan's left, top, right and bottom in it
    paths: list[list[Point]] = field(default_factory=list, repr=False)  # the agents'
    jpeg: bytes = field(default=b"", repr=False)  # the B-scan alone, without text round it

    def _length(self, ends: Sequence[Point | None] | None, scale: Sequence[float] | None) -> float | None:
        if not ends or not ends[0] or not ends[1] or not scale:
            return None
        return round(math.hypot(*((a - b) * size for a, b, size in zip(ends[0], ends[1], scale, strict=True))), 2)

    @property
    def diameter_px(self) -> float | None:
        return self._length([self.left, self.right], (1, 1))

    @property
    def diameter_um(self) -> float | None:
        return self._length([self.left, self.right], self.pixel_um)

    @property
    def height_px(self) -> float | None:
        return self._length(self.height_line, (1, 1))

    @property
    def height_um(self) -> float | None:
        return self._length(self.height_line, self.pixel_um)

    @property
    def angle_deg(self) -> float | None:
        """Anticlockwise from the horizontal, from 0 to 180."""
        if not self.line:
            return None
        (x0, y0), (x1, y1) = self.line
        return round(math.degrees(math.atan2(y0 - y1, x1 - x0)), 1) % 180

    @property
    def doubtful(self) -> bool:
        return self.confidence < DOUBTFUL_BELOW

    @property
    def label(self) -> str:
        return self.file if self.page is None else f"{self.file}, scan {self.page}"


@dataclass
class Examination:
    name: str
    model: dict[str, Any]
    scans: list[Measurement]
    part: int = 0
    eye: str | None = None
    fundus_size: list[int] | None = None
    fundus_jpeg: bytes = field(default=b"", repr=False)

    @property
    def unit(self) -> str:
        """`um` where every readable scan has a pixel size, else `px`."""
        readable = [scan for scan in self.scans if scan.status != "error"]
        return "um" if readable and all(scan.pixel_um for scan in readable) else "px"

    @property
    def is_radial(self) -> bool:
        angles = {round(scan.angle_deg) for scan in self.scans if scan.angle_deg is not None}
        return (
            len(angles) >= 2
            and all(scan.line for scan in self.scans)
            and any(15 < (a - min(angles)) < 165 for a in angles)
        )

    @property
    def summary(self) -> dict[str, float | None]:
        """The maximum, minimum and mean diameter and the greatest height, each in `_px` and `_um`."""
        figures: dict[str, float | None] = {}
        for unit in ("px", "um"):
            known = [scan for scan in self.scans if unit in ("px", self.unit)]
            diameters = [value for scan in known if (value := getattr(scan, f"diameter_{unit}")) is not None]
            heights = [value for scan in known if (value := getattr(scan, f"height_{unit}")) is not None]
            figures[f"max_diameter_{unit}"], figures[f"min_diameter_{unit}"] = (
                max(diameters, default=None),
                min(diameters, default=None),
            )
            figures[f"mean_diameter_{unit}"] = round(sum(diameters) / len(diameters), 2) if diameters else None
            figures[f"max_height_{unit}"] = max(heights, default=None)
        return figures

    @property
    def counts(self) -> dict[str, int]:
        return {
            status: sum(scan.status == status for scan in self.scans)
            for status in ("lesion", "partial", "none", "error")
        }

    @property
    def confidence(self) -> float:
        return min(scan.confidence for scan in self.scans)

    @property
    def doubtful(self) -> bool:
        return any(scan.doubtful for scan in self.scans)

    @property
    def edited(self) -> bool:
        return any(scan.edited for scan in self.scans)


def measure(
    inputs: str | Path | Sequence[str | Path],
    model: str | Path | CscrModel | None = None,
    *,
    pixel_size: Sequence[float] | None = None,
    radial: bool = False,
    device: str = "cpu",
) -> list[Examination]:
    """Measure the fluid pockets in OCT files and folders, a folder being one examination.

    `pixel_size` is µm, lateral then axial, and replaces the files'. `radial` says that pictures are evenly spread
    over 180 degrees. A file that cannot be read gets the status `error`, with the cause as its flag.
    """
    check_pixel_size(pixel_size)
    loaded = load_model(CscrModel, model, device)
    paths = [Path(inputs)] if isinstance(inputs, str | Path) else list(map(Path, inputs))
    return [measure_examination(one, loaded, pixel_size, radial) for one in examinations_in(paths)]


def check_pixel_size(pixel_size: Sequence[float] | None) -> None:
    if pixel_size is not None and (len(pixel_size) != 2 or not all(0.2 <= size <= 300 for size in pixel_size)):
        raise InputError("--pixel-size takes LATERAL,AXIAL in µm (not mm), such as 11.6,3.9")


def measure_examination(
    files: ExaminationFiles, model: CscrModel, pixel_size: Sequence[float] | None, radial: bool
) -> Examination:
    examination = Examination(files.name, model.identity, [], files.part)
    if not files.files:
        examination.scans.append(
            Measurement(files.name, str(files.origin[0]), flags=[flag("unreadable", "holds no OCT scans")])
        )
    prepared = _prepare(files, examination, pixel_size)
    while some := list(itertools.islice(prepared, SCANS_AT_ONCE)):
        images = [denoise(scan.image) if model.settings.denoise else scan.image for _, scan in some]
        for (measurement, scan), finding in zip(some, model.find(images), strict=True):
            _record(measurement, scan, finding)
    if radial and not any(scan.line for scan in examination.scans):
        examination.fundus_jpeg, examination.fundus_size = b"", None  # where the lines lie on it is not known
        for index, measurement in enumerate(examination.scans):
            x, y = (turn(math.pi * index / len(examination.scans)) for turn in (math.cos, math.sin))
            measurement.line = [[-x, y], [x, -y]]
    return examination


def _prepare(
    files: ExaminationFiles, examination: Examination, pixel_size: Sequence[float] | None
) -> Iterator[tuple[Measurement, BScan]]:
    """Adds a measurement to the examination for each scan, and one with the status `error` for each bad file."""
    root = os.path.commonpath([path.parent for path in files.files]) if files.files else ""
    for path in files.files:
        name, first = path.relative_to(root).as_posix(), len(examination.scans)
        try:
            for image in read_oct(path, files.part):
                scan, size = prepare_bscan(image.pixels), pixel_size or image.pixel_um
                measurement = Measurement(name, str(path), pixel_um=list(size) if size else None, box=list(scan.box))
                measurement.size, measurement.jpeg = list(image.pixels.shape[::-1]), _jpeg(scan.image)
                measurement.line = None if image.line is None else image.line.round(3).tolist()
                examination.scans.append(measurement)
                examination.eye = examination.eye or image.eye
                _keep_fundus(examination, image, scan)
                yield measurement, scan
        except (InputError, OSError) as error:
            examination.scans.append(Measurement(name, str(path), flags=[flag("unreadable", first_line(error))]))
        for page, measurement in enumerate(own := examination.scans[first:]):
            measurement.page = page if len(own) > 1 else None


def _jpeg(image: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def _keep_fundus(examination: Examination, image: OctImage, scan: BScan) -> None:
    fundus = crop(image.pixels, scan.fundus_box) if image.fundus is None and scan.fundus_box else image.fundus
    if fundus is not None and fundus.size and not examination.fundus_jpeg:
        examination.fundus_size = list(fundus.shape[::-1])
        shown = resized(fundus.astype(np.float32), FUNDUS_SIDE, max(1, FUNDUS_SIDE * len(fundus) // fundus.shape[1]))
        examination.fundus_jpeg = _jpeg(cv2.normalize(shown, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U))


def _record(measurement: Measurement, scan: BScan, finding: Finding) -> None:
    def in_file(points: np.ndarray) -> Any:
        inside = scan.to_picture(points).clip(0, np.subtract(measurement.size, 1))
        return inside.round(1).tolist() if np.isfinite(points).all() else None

    (measurement.confidence, measurement.flags), measurement.status = judge(finding), "none"
    if finding.found:
        measurement.left, measurement.right = map(in_file, finding.tips)
        measurement.status = "lesion" if measurement.left and measurement.right else "partial"
        measurement.height_line, measurement.paths = (
            in_file(finding.height_line),
            [in_file(path) for path in finding.paths],
        )
        for side, sureness in zip(SIDES, tip_confidence(finding.spread).round(3).tolist(), strict=True):
            setattr(measurement, f"{side}_confidence", sureness if getattr(measurement, side) else None)
