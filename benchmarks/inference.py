"""`segment` and `measure`, from the command and from Python, beside their references."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import edgewalk
from benchmarks.learning import trained
from benchmarks.timing import batch_cost, command_cost, process_cost, seconds_of, table
from edgewalk.cscr.storage import ExaminationFolder
from edgewalk.datamodules.simulation.cardiac_phantom import phantom_stack
from edgewalk.datamodules.simulation.files import (
    dicom_images,
    phantom_cine,
    write_dicom,
    write_nifti,
    write_radial_scans,
)
from edgewalk.imaging.mri.inputs import read_scan
from edgewalk.imaging.oct.bscans import prepare_bscan
from edgewalk.imaging.pictures import read_pixels
from edgewalk.lv.model import LVModel
from edgewalk.lv.storage import StudyFolder
from edgewalk.models.loading import SHIPPED, model_folder
from edgewalk.models.model import Provenance

SIDE = 256
SLICES = 10
FIRST_SEED = 50_000  # above the seeds that training and the tests use
PINNED_SLICE = 5
PIN_OUTSIDE = 0.2  # of the cavity's radius
REFERENCE_CASE = "40 volumes"
MOST_IMAGES_REPEATED = 400  # a larger case is timed once, and only as a command


def write_inputs(work: Path) -> None:
    for number in range(40):
        voxels, _, spacing = phantom_stack(FIRST_SEED + number, number % 2, SIDE, SLICES)
        write_nifti(work / "40" / f"{number}.nii.gz", voxels, spacing)
    write_nifti(work / "slice.nii.gz", voxels[3], spacing)
    for copy in range(10):
        shutil.copytree(work / "40", work / "400" / str(copy))
    voxels, _, spacing = phantom_cine(FIRST_SEED, 20, SIDE, 12)
    write_dicom(work / "cine", dicom_images(voxels, spacing))
    write_radial_scans(work / "48", 48, 360, FIRST_SEED)
    for copy in range(10):
        shutil.copytree(work / "48", work / "480" / str(copy))


def _u_net(folder: Path) -> Path:
    """Save a U-Net that is trained just enough to give contours, behind the shipped locator."""
    run = trained(
        "model=unet",
        "budget=full",
        "lv.phantoms=8",
        "lv.locator.steps=1",
        "lv.locator.epochs=1",
        "lv.network.steps=200",
        "lv.network.epochs=1",
    )
    with model_folder(run) as source:
        model = LVModel.load(source, trainable=True)
    model.locator.load_state_dict(LVModel.load(SHIPPED / "lv", trainable=True).locator.state_dict())
    model.save(folder, Provenance(name="unet"))
    return folder


class Case(NamedTuple):
    command: str
    label: str
    inputs: list[Path]
    images: int
    options: tuple[str, ...] = ()


def _cases(work: Path) -> list[Case]:
    volumes = sorted((work / "40").iterdir())
    return [
        Case("segment", "one slice", [work / "slice.nii.gz"], 1),
        Case("segment", "one volume", volumes[:1], SLICES),
        Case("segment", "240-image DICOM cine", [work / "cine"], 240),
        Case("segment", REFERENCE_CASE, volumes, 40 * SLICES),
        Case("segment", "400 volumes", [work / "400"], 400 * SLICES),
        Case("segment", "400 volumes, `--jobs 2`", [work / "400"], 400 * SLICES, ("--jobs", "2")),
        Case("measure", "one scan", [work / "48/scan1.png"], 1),
        Case("measure", "48 scans", [work / "48"], 48),
        Case("measure", "480 scans", [work / "480"], 480),
    ]


def jobs_table(work: Path) -> tuple[str, float]:
    """Time each case as a command and from Python. Also returns the command's seconds for 40 volumes."""
    rows: list[list[Any]] = [["`edgewalk --help`", *command_cost("--help", repeats=5), "", ""]]
    command_seconds = {}
    for case in _cases(work):
        is_large = case.images > MOST_IMAGES_REPEATED
        cost = batch_cost(case.command, *case.inputs, *case.options, out=work / "out", repeats=1 if is_large else 3)
        command_seconds[case.label] = cost.seconds
        row: list[Any] = [f"`{case.command}`, {case.label}", *cost]
        if is_large:
            row += ["", ""]
        else:
            seconds = seconds_of(partial(_call_each, getattr(edgewalk, case.command), case.inputs))
            row += [seconds, 1000 * seconds / case.images]
        rows.append(row)
    heading = ["Job", "Command (s)", "Peak MB", "Python call (s)", "ms an image"]
    return table(heading, rows), command_seconds[REFERENCE_CASE]


def _call_each(job: Callable[[Path], object], inputs: list[Path]) -> None:
    for path in inputs:
        job(path)


def references_table(work: Path, peer: Path, own_seconds: float) -> str:
    """Time the U-Net baseline and the pretrained peer on the volumes that took the tracer `own_seconds`."""
    u_net = batch_cost("segment", work / "40", "--model", _u_net(work / "unet"), out=work / "out")
    myopari = process_cost(
        Path(__file__).with_name("peer.py"), work / "40", work / "peer-out", PYTHONPATH=str(peer.resolve())
    )
    costs = {"U-Net baseline, all outputs": u_net, "`myopari` 0.1.6, masks only": myopari}
    return table(
        ["40 volumes, whole process", "Seconds", "Peak MB", "Times the tracer's"],
        [[label, *cost, cost.seconds / own_seconds] for label, cost in costs.items()],
    )


def parts_table(work: Path) -> str:
    """Time reading, writing and a pin alone."""
    cine = edgewalk.segment(work / "cine")
    cavity = cine.contours_at(0, PINNED_SLICE).cavity
    pin = cavity[0] + PIN_OUTSIDE * (cavity[0] - cavity.mean(axis=0))
    (examination,) = edgewalk.measure(work / "48")

    parts: dict[str, Callable[[], object]] = {
        "Read one NIfTI volume": lambda: read_scan(work / "40/0.nii.gz"),
        "Read the DICOM cine": lambda: read_scan(work / "cine"),
        "Read and prepare one B-scan": lambda: prepare_bscan(read_pixels(work / "48/scan1.png")),
        "Pin a cavity in the cine, and carry it": lambda: cine.pin(0, PINNED_SLICE, pin),
        "Write the cine's files and report": lambda: StudyFolder(work / "study").create(cine, None, overwrite=True),
        "Write the 48 scans' files and report": lambda: ExaminationFolder(work / "examination").create(
            examination, None, overwrite=True
        ),
    }
    return table(["Part", "ms"], [[name, 1000 * seconds_of(part)] for name, part in parts.items()])
