"""Scoring an LV model, in the paper's crop and on whole images."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.lv.samples import paper_window, slices_with_cavity
from edgewalk.imaging.contours import evenly_spaced, largest_contour, rescale
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, PAPER_CROP_SIZE, crop_input
from edgewalk.lightning_modules.metrics import CONTOUR_SCORES, ContourScores, dice, hausdorff
from edgewalk.lv.model import LVModel
from edgewalk.lv.tracers import Trace
from edgewalk.lv.tracing import mask_of, trace_phases

GOOD_CONTOUR_MM = 5.0


def true_cavity(exam: Exam, index: int) -> np.ndarray:
    """A slice's label in the paper's crop, resized bilinearly like the image."""
    return paper_window(exam, index, PAPER_CROP_SIZE).cut((exam.labels[index] == CAVITY).astype(np.float32))


class PaperCrops:
    """The paper's protocol: every slice with a cavity, cropped by its label."""

    def __init__(self, exams: Sequence[Exam], model: LVModel, most: int | None = None) -> None:
        self.model, self.size = model, model.settings.crop.size
        self.slices = slices_with_cavity(exams)
        if most and len(self.slices) > most:
            self.slices = [self.slices[i] for i in np.linspace(0, len(self.slices) - 1, most).astype(int)]
        views = (e.stack.view(i, paper_window(e, i, self.size), model.settings.neighbours) for e, i in self.slices)
        self.crops = [crop_input(view, true_box=True) for view in views]
        self.masks, self.contours = [], []
        for exam, index in self.slices:
            soft = true_cavity(exam, index)
            self.masks.append(soft >= 0.5)
            self.contours.append(evenly_spaced(largest_contour(soft, 0.499), 256))

    def trace(self, agent: bool = True) -> list[Trace]:
        """In pixels of the 368 crop."""
        traces = self.model.trace(self.crops, np.ones(len(self.crops), bool), walls=False, agent=agent)
        zoom = PAPER_CROP_SIZE / self.size
        return [Trace(rescale(t.cavity, zoom), walk=rescale(t.walk, zoom), closed=t.closed) for t in traces]

    def score(self, traces: Sequence[Trace]) -> pd.DataFrame:
        metric = ContourScores()
        for (exam, index), trace, mask, contour in zip(self.slices, traces, self.masks, self.contours, strict=True):
            step = paper_window(exam, index, PAPER_CROP_SIZE).matrix[0, 0]
            metric.update(trace.cavity, mask, contour, step * exam.stack.spacing[0] if exam.stack.spacing else np.nan)
        table = pd.DataFrame([(e.pseudonym, e.phase, i) for e, i in self.slices], columns=["patient", "phase", "slice"])
        table = table.assign(**metric.by_slice(), closed=[float(trace.closed) for trace in traces])
        return table.assign(good_contours=(table.apd_mm < GOOD_CONTOUR_MM).where(table.apd_mm.notna()).astype(float))


def mean_shape(exams: Sequence[Exam]) -> Trace:
    """The outline of the mean training label in the paper's crop: what the crop alone gives away."""
    slices = slices_with_cavity(exams)
    slices = slices[:: 1 + len(slices) // 400]
    return Trace(largest_contour(np.divide(sum(true_cavity(*one) for one in slices), len(slices))))


def crop_summary(table: pd.DataFrame) -> dict[str, float]:
    return table[[*CONTOUR_SCORES, "closed", "good_contours"]].mean().dropna().to_dict()


def score_whole_images(model: LVModel, exams: Sequence[Exam], agent: bool = True) -> pd.DataFrame:
    """A row an exam. Labels are read only after the model has answered."""
    rows = []
    for exam in exams:
        mask = mask_of([one.trace for one in trace_phases(model, [exam.stack], agent)[0]], exam.labels.shape[1:])
        predicted, true = mask == CAVITY, exam.labels == CAVITY
        row = {"patient": exam.pseudonym, "phase": exam.phase, "dice": dice(predicted, true)}
        if exam.has_walls and model.settings.walls:
            row["myocardium_dice"] = dice(mask == MYOCARDIUM, exam.labels == MYOCARDIUM)
        if exam.stack.spacing and exam.slice_spacing:
            spacing = (exam.slice_spacing, *exam.stack.spacing[::-1])
            row["hausdorff_mm"] = hausdorff(predicted, true, spacing)
            row["volume_ml"], row["true_volume_ml"] = (m.sum() * np.prod(spacing) / 1000 for m in (predicted, true))
        rows.append(row)
    return pd.DataFrame(rows).reindex(
        columns=["patient", "phase", "dice", "myocardium_dice", "hausdorff_mm", "volume_ml", "true_volume_ml"]
    )


def ejection_fractions(table: pd.DataFrame) -> pd.DataFrame:
    """By patient: `ef`, `true_ef` and `ef_error`. Finding no ventricle counts as an EF of 0."""
    ed, es = (
        table[table.phase == phase].groupby("patient")[["volume_ml", "true_volume_ml"]].mean() for phase in ("ed", "es")
    )
    both = (100 * (1 - es / ed)).dropna(subset="true_volume_ml").set_axis(["ef", "true_ef"], axis=1)
    both["ef"] = both.ef.replace(-np.inf, np.nan).fillna(0)
    return both.assign(ef_error=(both.ef - both.true_ef).abs())


def whole_image_summary(table: pd.DataFrame) -> dict[str, float]:
    scores = table[["dice", "myocardium_dice", "hausdorff_mm"]].mean().to_dict()
    scores |= {f"dice_{phase}": table.dice[table.phase == phase].mean() for phase in ("ed", "es")}
    scores["volume_error_ml"] = (table.volume_ml - table.true_volume_ml).abs().mean()
    scores["ef_error"] = ejection_fractions(table).ef_error.mean()
    return {name: float(value) for name, value in scores.items() if np.isfinite(value)}
