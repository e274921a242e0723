"""`revise` and `follow-up` in an output folder of one result, and of thousands."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from benchmarks.inference import FIRST_SEED, SIDE
from benchmarks.timing import batch_cost, command_cost, table
from edgewalk.datamodules.simulation.files import phantom_cine, write_nifti, write_radial_scans
from edgewalk.results.source import Source
from edgewalk.results.stored import SOURCE

RESULTS = 5000
FOLLOWED, VISITS = 1000, 4
NAME = "first"


def revising_table(work: Path) -> str:
    """Time adding a note to one result, which derives that result, the tables and the index again."""
    heart = phantom_cine(FIRST_SEED, 20, SIDE, 12)
    jobs = {
        "A 240-image cine": ("segment", write_nifti(work / "hearts" / f"{NAME}.nii.gz", heart.voxels, heart.spacing)),
        "12 B-scans": ("measure", write_radial_scans(work / "eyes" / NAME, 12, 360, FIRST_SEED)),
    }
    rows = []
    for label, (command, scan) in jobs.items():
        out = work / "cohort"
        batch_cost(command, scan, out=out)
        alone = command_cost("revise", out / NAME, "--note", "checked", repeats=3)
        multiply(out / NAME)
        command_cost("revise", out)  # lists the copies, as the batch that made them would have
        among_many = command_cost("revise", out / NAME, "--note", "checked", repeats=3)
        rows.append([label, alone.seconds, among_many.seconds, among_many.megabytes])
    return table(["`revise`, whole command", "Alone (s)", f"Among {RESULTS:,} results (s)", "Peak MB"], rows)


def follow_up_table(work: Path) -> str:
    out = work / "cohort"
    batch_cost(
        "measure",
        write_radial_scans(work / "eyes" / NAME, 12, 360, FIRST_SEED),
        "--radial",
        "--pixel-size",
        "8,4",
        out=out,
    )
    multiply(out / NAME, FOLLOWED, lambda number: f"/lab/P{number // VISITS}/month{number % VISITS}")
    command_cost("revise", out)
    jobs = {
        f"{VISITS} visits of 12 B-scans": [out / f"copy-{number}" for number in range(VISITS)],
        f"An output folder of {FOLLOWED:,} such examinations": [out],
    }
    rows = []
    for label, folders in jobs.items():
        cost = command_cost("follow-up", *folders, "-o", work / "follow-up.html", "--overwrite", repeats=3)
        rows.append([label, cost.seconds, cost.megabytes])
    return table(["`follow-up`, whole command", "Seconds", "Peak MB"], rows)


def multiply(result: Path, count: int = RESULTS, path_of: Callable[[int], str] | None = None) -> None:
    """Surround a result with copies that each have an identity of their own. They share their files on disk."""
    source = Source.read(result / SOURCE)
    original = shutil.copytree(result, result.parent / "copy-0")
    for number in range(count - 1):
        copy = result.parent / f"copy-{number}"
        if number:
            shutil.copytree(original, copy, copy_function=os.link)
        path = path_of(number) if path_of else source.path
        source.model_copy(update={"id": copy.name, "origin": copy.name, "path": path}).write(copy / SOURCE)
