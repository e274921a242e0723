"""Fitting the EF's range to validation patients, whom the networks did not train on."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from edgewalk.console import tell
from edgewalk.datamodules.lv.exams import Exam
from edgewalk.evaluation.ef_scores import true_ef
from edgewalk.evaluation.exam_scans import as_users_scans
from edgewalk.imaging.mri.stacks import CAVITY
from edgewalk.lv.ef_range import Leeway
from edgewalk.lv.leeway import softened
from edgewalk.lv.model import LVModel
from edgewalk.lv.result import Study
from edgewalk.lv.segmentation import segment_scan
from edgewalk.settings.lv import Calibration

FEWEST_PATIENTS = 5  # of a convention
SOFTENING_BOUNDS = (1, 10)
SCALE_BOUNDS = (0.05, 5)
GROSS_ERROR = 2.5e-4  # the least likelihood of a reader's EF, so that one failure does not set the scale
HALF_STEP = 0.25  # points of EF, over which a density is taken
UNCALIBRATED = Calibration(base_softening=1, outline_scales={"": 1})


class Case(NamedTuple):
    study: Study
    leeway: Leeway  # as the networks give it
    true_ef: float
    is_counted: np.ndarray  # (phase, slice): where the reader drew a cavity


def calibrate(model: LVModel, exams: Sequence[Exam]) -> None:
    """Give the model a calibration, if enough of the patients have both phases. Otherwise it keeps the one it has."""
    before = model.settings
    model.settings = before.model_copy(update={"calibration": UNCALIBRATED})
    cases = _cases(model, exams)
    calibration = fit_calibration(cases)
    model.settings = before.model_copy(update={"calibration": calibration or before.calibration})
    if calibration:
        tell(f"  the EF's range is calibrated on {len(cases)} validation patients")
    else:
        tell(
            f"  the EF's range is not calibrated: that needs {FEWEST_PATIENTS} validation patients with ED and ES"
            ", other than reviewed results"
        )


def fit_calibration(cases: Sequence[Case]) -> Calibration | None:
    by_convention = defaultdict(list)
    for case in cases:
        by_convention[case.study.convention or ""].append(case)
    enough = {name: own for name, own in by_convention.items() if len(own) >= FEWEST_PATIENTS}
    if not enough:
        return None
    softening = _most_likely(lambda value: _base_likelihoods(cases, value), SOFTENING_BOUNDS)
    scales = {name: _outline_scale(own, softening) for name, own in enough.items()}
    return Calibration(base_softening=softening, outline_scales=scales)


def _cases(model: LVModel, exams: Sequence[Exam]) -> list[Case]:
    cases = []
    for phases, scan in as_users_scans(exams):
        if len(phases) == 2:
            study = segment_scan(scan, phases[0].pseudonym, model.drawing_like(phases[0].convention))
            truth = true_ef(phases[0], phases[1], CAVITY)
            if study.answer.leeway and study.ef_percent is not None and np.isfinite(truth):
                is_counted = np.array([exam.cavity_areas > 0 for exam in phases])
                cases.append(Case(study, study.answer.leeway, truth, is_counted))
    return cases


def _most_likely(likelihoods: Callable[[float], list[float]], bounds: tuple[float, float]) -> float:
    fitted = minimize_scalar(lambda log: -np.log(likelihoods(np.exp(log))).sum(), bounds=np.log(bounds))
    return round(float(np.exp(fitted.x)), 3)


def _base_likelihoods(cases: Sequence[Case], softening: float) -> list[float]:
    likelihoods = []
    for case in cases:
        for one in case.leeway.base:
            chance = softened(one.chance, softening)
            likelihoods.append(chance if case.is_counted[one.phase, one.slice] else 1 - chance)
    return likelihoods


def _outline_scale(cases: Sequence[Case], softening: float) -> float:
    def likelihood(case: Case, scale: float) -> float:
        base = [one.model_copy(update={"chance": softened(one.chance, softening)}) for one in case.leeway.base]
        leeway = case.leeway.model_copy(update={"base": base, "outline": [scale * one for one in case.leeway.outline]})
        under, over = case.study.reader_ef(leeway).below(case.true_ef + np.array([-HALF_STEP, HALF_STEP]))
        return over - under + GROSS_ERROR

    scale = _most_likely(lambda value: [likelihood(case, value) for case in cases], SCALE_BOUNDS)
    return round(scale * (1 + 1 / len(cases)), 3)  # a spread that is fitted to few patients is too narrow for new ones
