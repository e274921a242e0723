"""`edgewalk.measure`: OCT scans in, typed results out."""

import itertools
import logging
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from edgewalk.cscr.answer import Answer, Measurement, Point
from edgewalk.cscr.doubt import UNREADABLE, judge, tip_confidence
from edgewalk.cscr.finding import Finding
from edgewalk.cscr.model import CscrModel
from edgewalk.cscr.result import Examination
from edgewalk.errors import InputError, first_line
from edgewalk.imaging.oct.bscans import BScan, crop, denoise, prepare_bscan, resized
from edgewalk.imaging.oct.image import OctImage, pixel_size_um
from edgewalk.imaging.oct.inputs import ExaminationFiles, find_examinations
from edgewalk.imaging.oct.readers import read_oct
from edgewalk.models.loading import load_model

SCANS_AT_ONCE = 48  # the agents of all of them walk as one batch, and memory stays flat
FUNDUS_WIDTH = 640
JPEG_QUALITY = 80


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
    found, remarks = find_examinations(paths)
    for remark in remarks:
        logging.getLogger("edgewalk").warning(remark)
    return [Examination(files.name, measure_examination(files, loaded, pixel_size, radial)) for files in found]


def check_pixel_size(pixel_size: Sequence[float] | None) -> None:
    if pixel_size is None:
        return
    if len(pixel_size) != 2 or pixel_size_um(pixel_size[0] / 1000, pixel_size[1] / 1000) is None:
        raise InputError("--pixel-size takes LATERAL,AXIAL in µm (not mm), such as 11.6,3.9")


def measure_examination(
    files: ExaminationFiles, model: CscrModel, pixel_size: Sequence[float] | None, radial: bool
) -> Answer:
    reader = _ExaminationReader(files, pixel_size)
    prepared = reader.prepared_scans()
    while batch := list(itertools.islice(prepared, SCANS_AT_ONCE)):
        images = [denoise(scan.image) if model.settings.denoise else scan.image for _, scan in batch]
        for (measurement, scan), finding in zip(batch, model.find(images), strict=True):
            _record(measurement, scan, finding)
    fundus = reader.fundus
    if radial and not any(scan.line for scan in reader.measurements):
        _spread_evenly(reader.measurements)
        fundus = None  # where the lines lie on it is not known
    return Answer(
        model=model.identity,
        scans=reader.measurements,
        part=files.part,
        eye=reader.eye,
        fundus_size=None if fundus is None else [fundus.shape[1], fundus.shape[0]],
        fundus_jpeg=b"" if fundus is None else _fundus_jpeg(fundus),
    )


class _ExaminationReader:
    """Reads scans one at a time, and gathers what their files say of the examination."""

    def __init__(self, files: ExaminationFiles, pixel_size: Sequence[float] | None) -> None:
        self.files = files
        self.pixel_size = pixel_size
        self.measurements: list[Measurement] = []
        self.eye: str | None = None
        self.fundus: np.ndarray | None = None

    def prepared_scans(self) -> Iterator[tuple[Measurement, BScan]]:
        """Yield each scan with its measurement to fill. A bad file adds a measurement with the status `error`."""
        if self.files.problem:
            self._add_error(self.files.name, self.files.path, self.files.problem)
            return
        root = os.path.commonpath([path.parent for path in self.files.files])
        for path in self.files.files:
            name = path.relative_to(root).as_posix()
            first = len(self.measurements)
            try:
                for image in read_oct(path, self.files.part):
                    yield self._add_scan(name, path, image)
            except (InputError, OSError) as error:
                self._add_error(name, path, first_line(error))
            pages = self.measurements[first:]
            if len(pages) > 1:
                for page, measurement in enumerate(pages):
                    measurement.page = page

    def _add_error(self, name: str, path: Path, cause: str) -> None:
        self.measurements.append(Measurement(name, str(path), flags=[UNREADABLE.flag(cause)]))

    def _add_scan(self, name: str, path: Path, image: OctImage) -> tuple[Measurement, BScan]:
        scan = prepare_bscan(image.pixels)
        pixel_um = self.pixel_size or image.pixel_um
        height, width = image.pixels.shape
        measurement = Measurement(
            name,
            str(path),
            pixel_um=list(pixel_um) if pixel_um else None,
            line=None if image.line is None else image.line.round(3).tolist(),
            size=[width, height],
            box=list(scan.box),
            jpeg=_jpeg(scan.image),
        )
        self.measurements.append(measurement)
        self.eye = self.eye or image.eye
        if self.fundus is None:
            self.fundus = _fundus_of(image, scan)
        return measurement, scan


def _fundus_of(image: OctImage, scan: BScan) -> np.ndarray | None:
    """Take the export's own fundus picture, or else one that stands beside the scan."""
    fundus = crop(image.pixels, scan.fundus_box) if image.fundus is None and scan.fundus_box else image.fundus
    return fundus if fundus is not None and fundus.size else None


def _fundus_jpeg(fundus: np.ndarray) -> bytes:
    height, width = fundus.shape
    shown = resized(fundus.astype(np.float32), FUNDUS_WIDTH, max(1, FUNDUS_WIDTH * height // width))
    return _jpeg(cv2.normalize(shown, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U))


def _jpeg(image: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def _spread_evenly(measurements: Sequence[Measurement]) -> None:
    """Give the scans lines through one centre, from the horizontal and anticlockwise through 180 degrees."""
    for index, measurement in enumerate(measurements):
        angle = math.pi * index / len(measurements)
        measurement.line = [[-math.cos(angle), math.sin(angle)], [math.cos(angle), -math.sin(angle)]]


def _record(measurement: Measurement, scan: BScan, finding: Finding) -> None:
    """Fill in a measurement from what was found, in the file's own pixels."""

    def in_file(points: np.ndarray) -> list:
        inside = scan.to_picture(points).clip(0, np.subtract(measurement.size, 1))
        return inside.round(1).tolist()

    def tip_in_file(tip: np.ndarray) -> Point | None:
        return in_file(tip) if np.isfinite(tip).all() else None

    measurement.confidence, measurement.flags = judge(finding)
    if not finding.found:
        measurement.status = "none"
        return
    measurement.left, measurement.right = map(tip_in_file, finding.tips)
    measurement.status = "lesion" if measurement.left and measurement.right else "partial"
    left_confidence, right_confidence = tip_confidence(finding.spread).round(3).tolist()
    measurement.left_confidence = left_confidence if measurement.left else None
    measurement.right_confidence = right_confidence if measurement.right else None
    measurement.height_line = in_file(finding.height_line) if np.isfinite(finding.height_line).all() else None
    measurement.paths = [in_file(path) for path in finding.paths]
