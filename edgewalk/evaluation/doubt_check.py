"""How well the doubt flags catch bad LV results, measured on labelled scans and degraded copies of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from tqdm import tqdm

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.simulation.noise import smooth_noise
from edgewalk.evaluation.exam_scans import as_scan
from edgewalk.imaging.mri.stacks import CAVITY
from edgewalk.lightning_modules.metrics import dice
from edgewalk.lv.model import LVModel
from edgewalk.lv.segmentation import segment_scan

# Judgements of the 3D Dice at which a result should be flagged, and should not be. Those between count as neither.
BAD_BELOW = 0.85
GOOD_FROM = 0.93
LEAST_SLICES_TO_CUT = 6  # a judgement: a shorter stack loses none
ORIGINAL = "original"


class DegradedCopy(NamedTuple):
    name: str
    slices: np.ndarray
    kept: slice = slice(None)  # which of the original's slices these are


def check_flags(model: LVModel, exams: Sequence[Exam]) -> tuple[pd.DataFrame, dict[str, float]]:
    """Segment every copy of each exam. Returns a row for each, and how often bad and good results were flagged."""
    rng = np.random.default_rng(0)
    rows = []
    for exam in tqdm(exams, "degraded copies", leave=False, disable=None):
        for copy in degraded_copies(exam, rng):
            rows.append(_score_copy(model, exam, copy))
    table = pd.DataFrame(rows)
    return table, _flag_rates(table)


def degraded_copies(exam: Exam, rng: np.random.Generator) -> Iterator[DegradedCopy]:
    """Yield the original, four artefacts at two strengths, and the stack without either end.

    The artefacts' sizes are judgements, meant to give both good and bad results.
    """
    slices = exam.stack.slices
    pixel_mm = exam.stack.frame[0, 0]
    yield DegradedCopy(ORIGINAL, slices)
    for strength in (1, 2):
        yield DegradedCopy(f"noise {strength}", _with_rician_noise(slices, rng, sigma=0.12 * strength))
        yield DegradedCopy(f"blur {strength}", _blurred(slices, pixel_mm, sigma_mm=2.5 * strength))
        yield DegradedCopy(f"shading {strength}", _shaded(slices, rng, log_gain=0.6 * strength))
        yield DegradedCopy(f"ghosts {strength}", _with_ghost(slices, pixel_mm, shift_mm=25, brightness=0.4 * strength))
    if len(slices) >= LEAST_SLICES_TO_CUT:
        third = len(slices) // 3
        for name, kept in (("first third lost", slice(third, None)), ("last third lost", slice(None, -third))):
            yield DegradedCopy(name, slices[kept], kept)


def _with_rician_noise(slices: np.ndarray, rng: np.random.Generator, sigma: float) -> np.ndarray:
    real, imaginary = rng.normal(0, sigma, (2, *slices.shape))
    return np.hypot(slices + real, imaginary)


def _blurred(slices: np.ndarray, pixel_mm: float, sigma_mm: float) -> np.ndarray:
    return np.stack([cv2.GaussianBlur(image, (0, 0), sigma_mm / pixel_mm) for image in slices])


def _shaded(slices: np.ndarray, rng: np.random.Generator, log_gain: float) -> np.ndarray:
    return slices * np.exp(log_gain * smooth_noise(rng, slices.shape[1:], cells=6))


def _with_ghost(slices: np.ndarray, pixel_mm: float, shift_mm: float, brightness: float) -> np.ndarray:
    return slices + brightness * np.roll(slices, round(shift_mm / pixel_mm), axis=1)


def _score_copy(model: LVModel, exam: Exam, copy: DegradedCopy) -> dict[str, object]:
    result = segment_scan(as_scan(exam, copy.slices), copy.name, model)
    cavity = np.zeros(exam.labels.shape, bool)  # stays empty in the slices that were lost
    cavity[copy.kept] = result.labels[0] == CAVITY
    return {
        "patient": exam.pseudonym,
        "phase": exam.phase,
        "copy": copy.name,
        "dice": dice(cavity, exam.labels == CAVITY),
        "start": result.answer.confidence,
        "confidence": result.confidence,
        "doubtful": result.doubtful,
        "flags": " ".join(flag.code for flag in result.flags),
    }


def _flag_rates(table: pd.DataFrame) -> dict[str, float]:
    bad = table[table.dice < BAD_BELOW]
    good = table[table.dice >= GOOD_FROM]
    originals = table[table["copy"] == ORIGINAL]
    return {
        "results": len(table),
        "bad": len(bad),
        "bad_flagged": bad.doubtful.mean(),
        "good": len(good),
        "good_flagged": good.doubtful.mean(),
        "originals_flagged": originals.doubtful.mean(),
    }
