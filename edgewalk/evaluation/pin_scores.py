"""What pins gain: a simulated reader pins each poor contour where it is worst, for the agent and for the control."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from edgewalk.console import tell
from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.sets import DataSet
from edgewalk.errors import InputError
from edgewalk.evaluation.exam_scans import as_users_scans
from edgewalk.evaluation.sets import ALL_SETS, set_places, set_tags
from edgewalk.imaging.contours import distance_to_contour, largest_contour, rasterise
from edgewalk.lightning_modules.metrics import dice
from edgewalk.lv.answer import PART_NAMES, PARTS
from edgewalk.lv.model import LVModel
from edgewalk.lv.pin_retracing import Retracer
from edgewalk.lv.pin_scenes import POOR_BELOW, SCORED_PINS
from edgewalk.lv.pinning import retracer_for, set_pins
from edgewalk.lv.pins import Place
from edgewalk.lv.result import Study
from edgewalk.lv.segmentation import segment_scan
from edgewalk.tracking.runs import TrackedRun

METHODS = ("agent", "control")
DICE_COLUMNS = [f"dice_{count}" for count in range(SCORED_PINS + 1)]  # after so many pins
COLUMNS = ["patient", "phase", "slice", "contour", "drawn", "method", *DICE_COLUMNS]
SHOWN_PINS = (1, SCORED_PINS)
DRAWN = "drawn"  # a slice that the model missed has a large shortfall that is easily removed, so these are shown too


def log_pin_scores(run: TrackedRun, model: LVModel, sets: Sequence[DataSet], exams: Sequence[Exam]) -> None:
    tables = {}
    for data_set, place in zip(sets, set_places(set_tags(sets)), strict=True):
        tables[place] = score_pins(model, data_set.own(exams))
        run.log_table(tables[place], place.prefix("pins"))
    if len(tables) > 1:
        tables[ALL_SETS] = pd.concat(tables.values())
    for place, table in tables.items():
        summary = pin_summary(table)
        run.log_metrics(summary, place.prefix("pins") + "/")
        if summary:
            Console().print(_shown(summary, place.label(f"Shortfall removed by pins, under Dice {POOR_BELOW}")))
        else:
            tell(place.label("Pins") + f": no contour is under Dice {POOR_BELOW}.")


def score_pins(model: LVModel, exams: Sequence[Exam]) -> pd.DataFrame:
    """Segment the exams as a user's scans, and pin each poor contour by itself. Gives a row a contour and method."""
    rows = []
    for phases, scan in as_users_scans(exams):
        study = segment_scan(scan, phases[0].pseudonym, model.drawing_like(phases[0].convention))
        for place, mask in _labelled(model, phases):
            before = _dice(study, place, mask)
            if before >= POOR_BELOW:
                continue
            exam = phases[place.phase]
            retracer = retracer_for(study, place.contour, model)
            retracers = {"agent": retracer} if retracer.agent else {}
            for method, chosen in (retracers | {"control": replace(retracer, agent=False)}).items():
                is_drawn = len(_outline(study, place)) > 0
                after = read_and_pin(study, place, mask, chosen)
                rows.append([exam.pseudonym, exam.phase, place.slice, place.contour, is_drawn, method, before, *after])
    return pd.DataFrame(rows, columns=COLUMNS)


def read_and_pin(study: Study, place: Place, mask: np.ndarray, retracer: Retracer) -> list[float]:
    """Pin the worst point again and again, and give the Dice after each. A pin that is refused gains nothing."""
    true = largest_contour(mask)
    scores = []
    for _ in range(SCORED_PINS):
        points = [*study.pins.points.get(place, ()), worst_point(_outline(study, place), true).tolist()]
        with suppress(InputError):
            study = study.corrected([set_pins(study, place, points, retracer)])
        scores.append(_dice(study, place, mask))
    return scores


def worst_point(contour: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Choose the point of the true border at which a contour is furthest off, whether too narrow or too wide."""
    if not len(contour):
        return true[0]  # all are as bad
    missed = distance_to_contour(true, contour)
    strays = distance_to_contour(contour, true)
    if missed.max() >= strays.max():
        return true[missed.argmax()]
    return true[np.linalg.norm(true - contour[strays.argmax()], axis=1).argmin()]


def pin_summary(table: pd.DataFrame) -> dict[str, float]:
    """Give the share of the shortfall from Dice 1 that each number of pins removes, by contour and method."""
    summary: dict[str, float] = {}
    for suffix, chosen in (("", table), (f"/{DRAWN}", table[table.drawn.astype(bool)])):
        for (contour, method), rows in chosen.groupby(["contour", "method"]):
            before, *after = rows[DICE_COLUMNS].mean()
            summary |= {f"{contour}{suffix}/slices": len(rows), f"{contour}{suffix}/dice": before}
            for count, score in enumerate(after, 1):
                summary[f"{contour}{suffix}/{method}/removed_by_{count}"] = (score - before) / (1 - before)
    return summary


def _labelled(model: LVModel, phases: Sequence[Exam]) -> Iterator[tuple[Place, np.ndarray]]:
    """Yield each contour that is labelled and of a kind that the model draws, with its true region."""
    for phase, exam in enumerate(phases):
        for index in range(len(exam.labels)):
            regions = exam.regions(index, right_ventricle=True) > 0
            for channel, part in enumerate(PARTS):
                if model.draws(part) and regions[..., channel].any():
                    yield Place(phase, index, part), regions[..., channel]


def _outline(study: Study, place: Place) -> np.ndarray:
    return getattr(study.contours_at(place.phase, place.slice), place.contour)


def _dice(study: Study, place: Place, mask: np.ndarray) -> float:
    return dice(rasterise(_outline(study, place), mask.shape), mask)


def _shown(summary: dict[str, float], title: str) -> Table:
    columns = [(method, count) for count in SHOWN_PINS for method in METHODS]
    headings = (f"{method}, {count}" for method, count in columns)
    table = Table("", "Slices", "Dice", *headings, title=title, box=box.MARKDOWN, padding=(0, 0, 0, 1))
    for part, name in PART_NAMES.items():
        for prefix, label in ((part, name), (f"{part}/{DRAWN}", "  if drawn")):
            if f"{prefix}/slices" in summary:
                shares = [summary.get(f"{prefix}/{method}/removed_by_{count}") for method, count in columns]
                cells = ["" if share is None else f"{share:.1%}" for share in shares]
                table.add_row(label, str(summary[f"{prefix}/slices"]), f"{summary[f'{prefix}/dice']:.3f}", *cells)
    return table
