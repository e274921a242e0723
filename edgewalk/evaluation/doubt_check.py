"""How well the doubt flags catch bad LV results, measured on labelled scans and degraded copies of them."""

from collections.abc import Iterator, Sequence

import cv2
import nibabel
import numpy as np
import pandas as pd
from tqdm import tqdm

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.simulation.cardiac_phantom import smooth_noise
from edgewalk.imaging.mri.scan import Scan
from edgewalk.imaging.mri.stacks import CAVITY
from edgewalk.lightning_modules.metrics import dice
from edgewalk.lv.model import LVModel
from edgewalk.lv.segmentation import segment_scan

BAD_BELOW, GOOD_FROM = 0.85, 0.93  # 3D Dice


def degraded_copies(exam: Exam, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray, slice]]:
    """A name, the slices, and which of the original's they are."""
    slices, whole, pixel_mm = exam.stack.slices, slice(None), exam.stack.frame[0, 0]
    yield "original", slices, whole
    for strength in (1, 2):
        noise = rng.normal(0, 0.12 * strength, (2, *slices.shape))
        yield f"noise {strength}", np.hypot(slices + noise[0], noise[1]), whole
        yield (
            f"blur {strength}",
            np.stack([cv2.GaussianBlur(s, (0, 0), 2.5 * strength / pixel_mm) for s in slices]),
            whole,
        )
        yield f"shading {strength}", slices * np.exp(0.6 * strength * smooth_noise(rng, slices.shape[1:], 6)), whole
        yield f"ghosts {strength}", slices + 0.4 * strength * np.roll(slices, round(25 / pixel_mm), 1), whole
    third = max(1, len(slices) // 3)
    for name, kept in (("first third lost", slice(third, None)), ("last third lost", slice(None, -third))):
        if len(slices) >= 6:
            yield name, slices[kept], kept


def check_flags(model: LVModel, exams: Sequence[Exam]) -> tuple[pd.DataFrame, dict[str, float]]:
    rows, rng = [], np.random.default_rng(0)
    for exam in tqdm(exams, "degraded copies", leave=False, disable=None):
        for name, slices, kept in degraded_copies(exam, rng):
            (header := nibabel.Nifti1Header()).set_data_shape(slices.shape[::-1])
            scan = Scan(slices[None].astype(np.float32), exam.stack.spacing, exam.slice_spacing, (0, 1, 2), header)
            result, cavity = segment_scan(scan, name, model), np.zeros(exam.labels.shape, bool)
            cavity[kept] = result.labels[0] == CAVITY
            row = {
                "patient": exam.pseudonym,
                "phase": exam.phase,
                "copy": name,
                "dice": dice(cavity, exam.labels == CAVITY),
            }
            row |= {"start": result.scan_confidence, "confidence": result.confidence, "doubtful": result.doubtful}
            rows.append(row | {"flags": " ".join(one.code for one in result.flags)})
    table = pd.DataFrame(rows)
    bad, good = table[table.dice < BAD_BELOW], table[table.dice >= GOOD_FROM]
    rates = {"results": len(table), "bad": len(bad), "bad_flagged": bad.doubtful.mean(), "good": len(good)}
    return table, rates | {
        "good_flagged": good.doubtful.mean(),
        "originals_flagged": table.doubtful[table["copy"] == "original"].mean(),
    }
