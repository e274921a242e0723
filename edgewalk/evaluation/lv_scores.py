"""Scoring an LV model, in the paper's crop and on whole images."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.lv.samples import paper_window, slices_with_cavity
from edgewalk.evaluation.ef_scores import PAIR_COLUMNS, by_patient, ef_summary, pair_figures
from edgewalk.evaluation.exam_scans import as_users_scans
from edgewalk.evaluation.registry import CROP_SCORES, WALK_SCORES
from edgewalk.evaluation.walk_scores import score_walk
from edgewalk.evaluation.wall_scores import thickness_error_mm
from edgewalk.imaging.contours import evenly_spaced, largest_contour, rescale
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, PAPER_CROP_SIZE, RIGHT_VENTRICLE, crop_input
from edgewalk.lightning_modules.metrics import CONTOUR_SCORES, ContourScores, dice, hausdorff
from edgewalk.lv.model import LVModel
from edgewalk.lv.segmentation import segment_scan
from edgewalk.lv.tracers import GridTracer, Trace

GOOD_CONTOUR_MM = 5.0  # the APD that separates "good" contours from failures; a judgement
TRUE_CONTOUR_POINTS = 256
MEAN_SHAPE_SLICES = 400  # at most; they bound the time that the mean takes
MM3_PER_ML = 1000
EXAM_COLUMNS = ["patient", "phase", "dice", "myocardium_dice", "hausdorff_mm", "volume_ml", "true_volume_ml"]
EXAM_COLUMNS += ["rv_dice", "thickness_error_mm", "doubtful", *PAIR_COLUMNS]


def true_cavity(exam: Exam, index: int) -> np.ndarray:
    """Cut the paper's crop from a slice's label. It is resized bilinearly like the image, so its edge is soft."""
    cavity = (exam.labels[index] == CAVITY).astype(np.float32)
    return paper_window(exam, index, PAPER_CROP_SIZE).cut(cavity)


class PaperCrops:
    """The paper's protocol: every slice with a cavity, cropped by its label. `most` keeps an even spread of them."""

    def __init__(self, exams: Sequence[Exam], model: LVModel, most: int | None = None) -> None:
        self.model = model
        self.size = model.settings.crop.size
        self.slices = slices_with_cavity(exams)
        if most and len(self.slices) > most:
            kept = np.linspace(0, len(self.slices) - 1, most).astype(int)
            self.slices = [self.slices[position] for position in kept]

        self.crops: list[np.ndarray] = []  # at the model's own size
        self.masks: list[np.ndarray] = []  # the labels and their contours are at the paper's size
        self.contours: list[np.ndarray] = []
        for exam, index in self.slices:
            view = exam.stack.view(index, paper_window(exam, index, self.size), model.settings.neighbours)
            self.crops.append(crop_input(view, true_box=True))
            soft_label = true_cavity(exam, index)
            self.masks.append(soft_label >= 0.5)
            # Just under the mask's level, so that the contour also encloses pixels of exactly a half.
            contour = largest_contour(soft_label, level=0.499)
            self.contours.append(evenly_spaced(contour, TRUE_CONTOUR_POINTS))

    def trace(self, agent: bool = True) -> list[Trace]:
        """Trace each cavity in its exam's convention, in pixels of the paper's crop."""
        conventions = np.array([exam.convention for exam, _ in self.slices])
        by_position: dict[int, Trace] = {}
        for convention in np.unique(conventions):
            positions = np.flatnonzero(conventions == convention)
            model = self.model.drawing_like(convention)
            crops = [self.crops[position] for position in positions]
            own = model.trace(crops, np.ones(len(crops), bool), walls=False, agent=agent)
            by_position.update(zip(positions, own, strict=True))
        traces = [by_position[position] for position in range(len(self.crops))]
        zoom = PAPER_CROP_SIZE / self.size
        return [
            Trace(cavity=rescale(trace.cavity, zoom), walk=rescale(trace.walk, zoom), closed=trace.closed)
            for trace in traces
        ]

    def score(self, traces: Sequence[Trace]) -> pd.DataFrame:
        """Score one trace for each slice, into a table with a row a slice."""
        metric = ContourScores()
        rows = []
        for (exam, index), trace, mask, contour in zip(self.slices, traces, self.masks, self.contours, strict=True):
            metric.update(trace.cavity, mask, contour, _mm_per_crop_pixel(exam, index))
            row = {"patient": exam.pseudonym, "phase": exam.phase, "slice": index}
            if isinstance(self.model.tracer, GridTracer) and len(trace.walk):
                row |= score_walk(trace.walk, mask, self.model.tracer.rules.stride)
            rows.append(row)
        table = pd.DataFrame(rows)
        for name, values in zip(CONTOUR_SCORES, metric.compute().numpy().T, strict=True):
            table[name] = values
        table["closed"] = [float(trace.closed) for trace in traces]
        is_good = (table.apd_mm < GOOD_CONTOUR_MM).astype(float)
        table["good_contours"] = is_good.where(table.apd_mm.notna())  # without a spacing, neither good nor bad
        return table


def _mm_per_crop_pixel(exam: Exam, index: int) -> float:
    """Give the size of a pixel of the paper's crop, or NaN for an exam without a spacing."""
    if not exam.stack.spacing:
        return np.nan
    x_mm, _ = exam.stack.spacing
    image_pixels_along_x = paper_window(exam, index, PAPER_CROP_SIZE).matrix[0, 0]
    return image_pixels_along_x * x_mm


def mean_shape(exams: Sequence[Exam]) -> Trace:
    """Outline the mean training label in the paper's crop, which shows what the crop alone gives away."""
    slices = slices_with_cavity(exams)
    stride = 1 + len(slices) // MEAN_SHAPE_SLICES
    sampled = slices[::stride]
    total = sum(true_cavity(exam, index) for exam, index in sampled)
    return Trace(cavity=largest_contour(np.divide(total, len(sampled))))


def crop_summary(table: pd.DataFrame) -> dict[str, float]:
    """Average the table of `PaperCrops.score` over slices. A score that no slice has is left out."""
    keys = [score.key for score in CROP_SCORES + WALK_SCORES if score.key in table]
    return table[keys].mean().dropna().to_dict()


def score_whole_images(model: LVModel, exams: Sequence[Exam], agent: bool = True) -> pd.DataFrame:
    """Segment the exams as a user's scans and score them, into a table with a row an exam. The model sees no label.

    A scan that is refused, or whose volumes are withheld, is scored as an empty mask.
    """
    right_ventricle = model.settings.right_ventricle is not None
    rows = {}
    for phases, scan in as_users_scans(exams):
        first = phases[0]
        result = segment_scan(scan, first.pseudonym, model.drawing_like(first.convention), agent=agent)
        is_withheld = any(flag.withholds == "volumes" for flag in result.flags)
        figures = pair_figures(result, first, phases[1], right_ventricle) if scan.is_ed_and_es else {}
        for exam, labels in zip(phases, result.labels, strict=True):
            mask = np.zeros_like(labels) if is_withheld else labels
            rows[exam] = _score_mask(mask, exam, model.settings.walls) | figures | {"doubtful": result.doubtful}
            if right_ventricle and exam.has_right_ventricle:
                rows[exam]["rv_dice"] = dice(mask == RIGHT_VENTRICLE, exam.labels == RIGHT_VENTRICLE)
                if model.settings.walls and exam.phase == "ed" and exam.stack.spacing:
                    rows[exam]["thickness_error_mm"] = thickness_error_mm(mask, exam.labels, exam.stack.spacing)
    return pd.DataFrame([rows[exam] for exam in exams]).reindex(columns=EXAM_COLUMNS)


def _score_mask(mask: np.ndarray, exam: Exam, walls: bool) -> dict[str, object]:
    """Give those of the left ventricle's `EXAM_COLUMNS` that the exam's labels and spacing allow."""
    predicted = mask == CAVITY
    true = exam.labels == CAVITY
    row = {"patient": exam.pseudonym, "phase": exam.phase, "dice": dice(predicted, true)}
    if exam.has_walls and walls:
        row["myocardium_dice"] = dice(mask == MYOCARDIUM, exam.labels == MYOCARDIUM)
    if exam.stack.spacing and exam.slice_spacing:
        x_mm, y_mm = exam.stack.spacing
        voxel_mm = (exam.slice_spacing, y_mm, x_mm)
        row["hausdorff_mm"] = hausdorff(predicted, true, voxel_mm)
        row["volume_ml"] = _volume_ml(predicted, voxel_mm)
        row["true_volume_ml"] = _volume_ml(true, voxel_mm)
    return row


def _volume_ml(mask: np.ndarray, voxel_mm: tuple[float, float, float]) -> float:
    return mask.sum() * np.prod(voxel_mm) / MM3_PER_ML


def without_sizes(table: pd.DataFrame) -> pd.DataFrame:
    """Empty the columns of a table of slices or exams that rest on the size of a voxel."""
    sizes = [column for column in table if str(column).endswith(("_mm", "_ml")) or column == "good_contours"]
    return table.assign(**dict.fromkeys(sizes, np.nan))


def whole_image_summary(table: pd.DataFrame) -> dict[str, float]:
    """Average the table of `score_whole_images` over exams, and the scores of EF and doubt over patients.

    A score that no exam has is left out.
    """
    scores = table[["dice", "myocardium_dice", "hausdorff_mm", "thickness_error_mm"]].mean().to_dict()
    for phase in ("ed", "es"):
        for key in ("dice", "rv_dice"):
            scores[f"{key}_{phase}"] = table[key][table.phase == phase].mean()
    scores["volume_error_ml"] = (table.volume_ml - table.true_volume_ml).abs().mean()
    scores |= ef_summary(by_patient(table))
    return {key: float(value) for key, value in scores.items() if np.isfinite(value)}
