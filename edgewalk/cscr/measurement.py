"""`edgewalk.measure`: OCT scans in, typed results out."""

import itertools
import logging
import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgewalk.cscr.answer import Answer, Measurement, Point
from edgewalk.cscr.doubt import KEEPS_ANGLE, NOT_A_B_SCAN, NOT_OCT, UNREADABLE, judge, tip_confidence
from edgewalk.cscr.finding import Finding
from edgewalk.cscr.fluid_edges import simple_rings
from edgewalk.cscr.model import CscrModel
from edgewalk.cscr.result import Examination
from edgewalk.cscr.scales import ScaledScan, withhold_impossible_scales
from edgewalk.cscr.screening import SEVERAL_SCANS, screen
from edgewalk.errors import InputError, first_line
from edgewalk.imaging.oct.bscans import BScan, denoise, resized
from edgewalk.imaging.oct.image import NotOctError, OctImage
from edgewalk.imaging.oct.inputs import ExaminationFiles, find_examinations
from edgewalk.imaging.oct.looks import Looks
from edgewalk.imaging.oct.readers import read_oct
from edgewalk.imaging.oct.scale import retina_thickness
from edgewalk.imaging.pictures import DamagedPageError
from edgewalk.models.loading import load_model

SCANS_AT_ONCE = 48  # the agents of all of them walk as one batch, and memory stays flat
FUNDUS_WIDTH = 640
JPEG_QUALITY = 80
# Judgements. A size outside these is in another unit, whatever the scan.
SMALLEST_PIXEL_UM = 0.2
LARGEST_PIXEL_UM = 300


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
    if len(pixel_size) != 2 or not all(SMALLEST_PIXEL_UM < size < LARGEST_PIXEL_UM for size in pixel_size):
        raise InputError("--pixel-size takes LATERAL,AXIAL in µm (not mm), such as 11.6,3.9")


def measure_examination(
    files: ExaminationFiles, model: CscrModel, pixel_size: Sequence[float] | None, radial: bool
) -> Answer:
    reader = _ExaminationReader(files, model, pixel_size)
    prepared = reader.prepared_scans()
    scaled = []
    fundus = None
    while batch := list(itertools.islice(prepared, SCANS_AT_ONCE)):
        images = [denoise(one.input.image) if model.settings.denoise else one.input.image for one in batch]
        for one, finding in zip(batch, model.find(images), strict=True):
            _record(one, finding)
            shows_retina = bool(one.measurement.jpeg)
            if not one.measurement.has_flag(NOT_A_B_SCAN) and one.measurement.status != "error":
                thickness = retina_thickness(one.scan.image) / one.scan.zoom[1] if shows_retina else None
                scaled.append(ScaledScan(one.measurement, thickness, one.has_placeholder_size))
            if fundus is None and shows_retina and one.fundus is not None and Looks.of(one.fundus).may_be_fundus:
                fundus = one.fundus
    withhold_impossible_scales(scaled, is_given=bool(pixel_size))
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


class _Prepared(NamedTuple):
    measurement: Measurement  # to be filled
    scan: BScan  # in the picture's proportions
    input: BScan  # in those that the model takes
    may_be_b_scan: bool
    fundus: np.ndarray | None
    has_placeholder_size: bool
    may_be_several: bool


class _ExaminationReader:
    """Reads scans one at a time, and gathers what their files say of the examination."""

    def __init__(self, files: ExaminationFiles, model: CscrModel, pixel_size: Sequence[float] | None) -> None:
        self.files = files
        self.model = model
        self.pixel_size = pixel_size
        self.measurements: list[Measurement] = []
        self.eye: str | None = None

    def prepared_scans(self) -> Iterator[_Prepared]:
        """Yield each scan for the model. Any other picture or bad file adds a measurement that is already complete."""
        if self.files.problem:
            self._add_error(self.files.name, self.files.path, self.files.problem)
            return
        root = os.path.commonpath([path.parent for path in self.files.files])
        for path in self.files.files:
            name = path.relative_to(root).as_posix()
            first = len(self.measurements)
            try:
                for image in read_oct(path, self.files.part):
                    if prepared := self._add_picture(name, path, image):
                        yield prepared
            except (InputError, OSError) as error:
                for _ in range(error.pages_lost if isinstance(error, DamagedPageError) else 1):
                    self._add_error(name, path, first_line(error), isinstance(error, NotOctError))
            pages = self.measurements[first:]
            if len(pages) > 1:
                for page, measurement in enumerate(pages):
                    measurement.page = page

    def _add_error(self, name: str, path: Path, cause: str, is_stray: bool = False) -> None:
        flags = [UNREADABLE.flag(cause)]
        if is_stray:
            flags.append(NOT_A_B_SCAN.flag())
        self.measurements.append(Measurement(name, str(path), flags=flags))

    def _add_picture(self, name: str, path: Path, image: OctImage) -> _Prepared | None:
        pixel_um = self.pixel_size or image.pixel_um
        height, width = image.pixels.shape
        measurement = Measurement(
            name,
            str(path),
            pixel_um=list(pixel_um) if pixel_um else None,
            line=None if image.line is None else image.line.round(3).tolist(),
            size=[width, height],
            box=[0, 0, width, height],
        )
        self.measurements.append(measurement)
        self.eye = self.eye or image.eye
        try:
            scan, may_be_b_scan, fundus, may_be_several = screen(image, self.model)
        except InputError as error:
            measurement.flags = [UNREADABLE.flag(first_line(error))]
            return None
        if scan is None:
            _record_no_retina(measurement, may_be_b_scan)
            return None
        measurement.box = list(scan.box)
        has_placeholder_size = image.has_placeholder_size and not pixel_um
        model_input = self.model.as_input(scan, image.pixels)
        return _Prepared(measurement, scan, model_input, may_be_b_scan, fundus, has_placeholder_size, may_be_several)


def _fundus_jpeg(fundus: np.ndarray) -> bytes:
    height, width = fundus.shape
    shown = resized(fundus.astype(np.float32), FUNDUS_WIDTH, max(1, FUNDUS_WIDTH * height // width))
    return _jpeg(cv2.normalize(shown, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U))


def _jpeg(image: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def _spread_evenly(measurements: Sequence[Measurement]) -> None:
    """Give the B-scans lines through one centre, from the horizontal and anticlockwise through 180 degrees."""
    b_scans = [measurement for measurement in measurements if not measurement.has_flag(NOT_A_B_SCAN)]
    for index, measurement in enumerate(b_scans):
        if not measurement.jpeg:
            measurement.flags.append(KEEPS_ANGLE.flag())
        angle = math.pi * index / len(b_scans)
        measurement.line = [[-math.cos(angle), math.sin(angle)], [math.cos(angle), -math.sin(angle)]]


def _record_no_retina(measurement: Measurement, may_be_b_scan: bool) -> None:
    measurement.status = "none"
    measurement.flags = [NOT_OCT.flag()]
    if not may_be_b_scan:
        measurement.flags.append(NOT_A_B_SCAN.flag())
        measurement.pixel_um = None


def _record(prepared: _Prepared, finding: Finding) -> None:
    """Fill in a measurement from what was found, in the file's own pixels."""
    measurement, scan = prepared.measurement, prepared.input

    def in_file(points: np.ndarray) -> list:
        inside = scan.to_picture(points).clip(0, np.subtract(measurement.size, 1))
        return inside.round(1).tolist()

    def tip_in_file(tip: np.ndarray) -> Point | None:
        return in_file(tip) if np.isfinite(tip).all() else None

    if finding.is_several_scans:
        measurement.flags = [UNREADABLE.flag(SEVERAL_SCANS)]
        return
    if not finding.is_retina or (finding.is_partly_retina and not prepared.may_be_b_scan):
        _record_no_retina(measurement, prepared.may_be_b_scan)
        return
    measurement.jpeg = _jpeg(prepared.scan.image)  # only now: a picture without a retina may show a name
    measurement.confidence, measurement.flags = judge(finding, prepared.may_be_several)
    if not finding.found:
        measurement.status = "none"
        return
    measurement.left, measurement.right = map(tip_in_file, finding.tips)
    measurement.status = "lesion" if measurement.left and measurement.right else "partial"
    left_confidence, right_confidence = tip_confidence(finding.spread).round(3).tolist()
    measurement.left_confidence = left_confidence if measurement.left else None
    measurement.right_confidence = right_confidence if measurement.right else None
    outlines = simple_rings([scan.to_picture(outline) for outline in finding.outlines or ()], grid=0.1)
    measurement.outlines = [outline.round(1).tolist() for outline in outlines]
    measurement.paths = [in_file(path) for path in finding.paths]
