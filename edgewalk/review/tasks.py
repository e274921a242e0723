"""What differs between reviewing hearts and reviewing retinas."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edgewalk.cscr.model import CscrModel
from edgewalk.cscr.storage import CSCR_JOB
from edgewalk.errors import InputError
from edgewalk.lv.model import LVModel
from edgewalk.lv.storage import LV_JOB
from edgewalk.models.model import Model
from edgewalk.results.cohort import Cohort
from edgewalk.results.job import Job
from edgewalk.review import heart, retina
from edgewalk.review.heart_changes import HeartChange
from edgewalk.review.retina_changes import RetinaChange


class Task(NamedTuple):
    job: Job
    model_type: type[Model]
    changes: Any  # the union of those that it takes
    view: Callable[[Any, Any], dict[str, Any]]
    pixels: Callable[[Any, int], np.ndarray]  # (frame, y, x), uint8
    details: Callable[[Any], str]


TASKS = {
    "lv": Task(LV_JOB, LVModel, HeartChange, heart.view, heart.pixels, heart.details),
    "cscr": Task(CSCR_JOB, CscrModel, RetinaChange, retina.view, retina.pixels, retina.details),
}


def cohort_at(folder: Path) -> tuple[Cohort, str | None]:
    """Open an output folder, or the one that holds a result. Also gives that result's name."""
    path = folder.resolve()
    for task in TASKS.values():
        if cohort := Cohort.at(path, task.job):
            return cohort, None
        if (cohort := Cohort.at(path.parent, task.job)) and task.job.folder_type(path).holds_result():
            return cohort, path.name
    raise InputError(f"{folder}: not an output folder of `segment` or `measure`, nor a result in one")
