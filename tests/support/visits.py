"""Results with exact outlines, written without a model."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from edgewalk.cscr.result import Examination
from edgewalk.cscr.storage import CSCR_JOB
from edgewalk.datamodules.simulation.domes import radial_lines
from edgewalk.evaluation.dome_scans import dome_examination
from edgewalk.results.cohort import Cohort
from edgewalk.results.refreshing import refresh_tables
from edgewalk.results.source import Source

STAR = radial_lines(np.arange(12) * 15)


def with_scans(examination, change, **answer):
    """Change the fields that `change` gives for each scan and its number."""
    scans = [replace(scan, **change(scan, number)) for number, scan in enumerate(examination.answer.scans)]
    return Examination(examination.name, examination.answer.model_copy(update={"scans": scans, **answer}))


def _picture(scan):
    width, height = scan.size
    picture = np.full((height, width), 20, np.uint8)
    picture[230:360] = 130
    for outline in scan.outlines:
        cv2.fillPoly(picture, [np.round(outline).astype(np.int32)], 35)
    return cv2.imencode(".jpg", picture)[1].tobytes()


def pictured(domes, lines=STAR, width=750):
    return with_scans(dome_examination(domes, lines, width), lambda scan, _: {"jpeg": _picture(scan)})


def write_visit(out, source, examination, eye=None):
    """Add a result to `out` as if it had been measured in `/lab/SOURCE`. Returns its folder."""
    path = Path("/lab", source)
    cohort = Cohort.create(out, CSCR_JOB)
    name = source.replace("/", "_")
    examination = with_scans(examination, lambda scan, _: {"source": str(path / scan.file)}, eye=eye)
    origin = Source(id=name, origin=name, path=str(path), content=name, settings="", status="")
    with cohort.locked_result(name) as folder:
        folder.create(Examination(name, examination.answer), origin, overwrite=True)
    refresh_tables(cohort)
    return out / name
