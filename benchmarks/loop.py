"""Close the loop: segment some patients, let a simulated reader correct them, fine-tune, and score before and after."""

import argparse
import os
import time
from pathlib import Path

from benchmarks.reader import SimulatedReader
from edgewalk.datamodules.lv.data import LVData, load_lv_data
from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.splits import first_patients
from edgewalk.evaluation.lv_scores import score_whole_images, whole_image_summary
from edgewalk.lv.batch import Segmenting, segment_all
from edgewalk.lv.model import LVModel
from edgewalk.lv.storage import LV_JOB, StudyFolder
from edgewalk.models.loading import load_model
from edgewalk.results.batch import BatchOptions
from edgewalk.results.revising import Review, revise_result
from edgewalk.settings.composition import compose
from edgewalk.training.procedure import train

COLUMNS = {
    "dice": ("Cavity Dice", ".3f"),
    "dice_ed": ("At ED", ".3f"),
    "dice_es": ("At ES", ".3f"),
    "myocardium_dice": ("Wall Dice", ".3f"),
    "ef_error": ("EF error", ".1f"),
    "ef_bias": ("EF bias", "+.1f"),
}


def review(data: LVData, root: Path, weights: str, patients: int, out: Path) -> None:
    """Segment some training patients into `out`, then correct and accept those that have no verdict yet."""
    names = first_patients(data.split["train"], patients, seed=0)
    scans = [root / "images" / name for name in names]
    if not segment_all(scans, out, Segmenting(model=weights), BatchOptions(), pairs=True):
        raise SystemExit(1)
    for name in names:
        folder = StudyFolder(out / name)
        if not folder.read_record().verdict():
            phases = sorted((exam for exam in data.exams if exam.patient == name), key=lambda exam: exam.phase)
            verdict = Review(verdict="accepted", by="simulated reader")
            revise_result(LV_JOB, folder, verdict, SimulatedReader(phases, weights).corrections)


def scores_row(label: str, model: str, exams: list[Exam]) -> str:
    scores = whole_image_summary(score_whole_images(load_model(LVModel, model, "cpu"), exams))
    return " | ".join([f"| {label}", *(format(scores[key], form) for key, (_, form) in COLUMNS.items())]) + " |"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.loop", description=__doc__)
    parser.add_argument("weights", help="the first weights, which should not have seen the data")
    parser.add_argument("data", type=Path, help="images/PATIENT/{ed,es}.nii.gz beside masks/, with a splits.csv")
    parser.add_argument("work", type=Path, help="a folder for the reviewed results and the run")
    parser.add_argument("overrides", nargs="*", help="for the fine-tuning, as for `edgewalk train`")
    parser.add_argument("--patients", type=int, default=10, help="how many the reader corrects")
    parser.add_argument("--split", choices=("val", "test"), default="test", help="whom to score")
    return parser.parse_intermixed_args()


def main() -> None:
    options = parse_options()
    os.environ.pop("MLFLOW_TRACKING_URI", None)  # the run stays out of the user's own tracking store
    os.environ["EDGEWALK_HOME"] = str(options.work / "runs")
    data = load_lv_data(options.data, options.work / "runs/cache", label=None, wall_label=None, phantoms=0)
    out = options.work / "out"
    review(data, options.data, options.weights, options.patients, out)

    started, cpu_started = time.perf_counter(), time.process_time()
    run = train(compose([f"data='{out}'", f"init='{options.weights}'", *options.overrides]))
    print(f"Fine-tuning took {time.perf_counter() - started:.0f} s, and {time.process_time() - cpu_started:.0f} CPU s.")

    exams = data.part(options.split)
    headings = [f"{len(data.split[options.split])} {options.split} patients", *(name for name, _ in COLUMNS.values())]
    print(f"| {' | '.join(headings)} |\n|{' --- |' * len(headings)}")
    print(scores_row("Before", options.weights, exams), flush=True)
    print(scores_row("After", run, exams))


if __name__ == "__main__":
    main()
