"""Commands for people with scans. Each imports what it needs, so that the others start fast."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from edgewalk.cli.options import HeartRate, Height, Overwrite, Weight
from edgewalk.console import tell
from edgewalk.errors import InputError

if TYPE_CHECKING:
    from edgewalk.results.batch import BatchOptions

Out = Annotated[Path, Option("--out", "-o", help="The folder for the results.")]
ModelName = Annotated[str | None, Option(help="A run id or an exported folder, in place of the shipped weights.")]
Device = Annotated[str, Option(help="cpu or cuda.")]
RedoChanged = Annotated[
    bool,
    Option(
        "--overwrite", help="Redo results whose input, model or options have changed. Corrected ones are kept aside."
    ),
]
Jobs = Annotated[int, Option(metavar="N", help="Work on this many inputs at once, each in a process of its own.")]
ShardOption = Annotated[
    str | None, Option(metavar="I/N", help="Do only share I of N, counted from 1; other commands do the rest.")
]


def segment(
    inputs: Annotated[list[Path], Argument(help="NIfTI or DICOM files, or folders that hold studies at any depth.")],
    out: Out,
    pairs: Annotated[bool, Option("--pairs", help="Read X_ED and X_ES, or X/ed and X/es, as one study X.")] = False,
    model: ModelName = None,
    convention: Annotated[
        str | None,
        Option(metavar="NAME", help="Whose readers to draw like: with the shipped weights, acdc (default) or mnms."),
    ] = None,
    spacing: Annotated[str | None, Option(metavar="X,Y,Z", help="Voxel size in mm, in place of the file's.")] = None,
    series: Annotated[str | None, Option(metavar="N,N", help="The DICOM series numbers to use.")] = None,
    height: Height = None,
    weight: Weight = None,
    heart_rate: HeartRate = None,
    dicom_seg: Annotated[
        bool, Option("--dicom-seg", help="Also write DICOM Segmentations, which name the patient.")
    ] = False,
    overwrite: RedoChanged = False,
    jobs: Jobs = 1,
    shard: ShardOption = None,
    device: Device = "cpu",
) -> None:
    """Trace the ventricles; give volumes, ejection fraction and mass."""
    options = _batch_options(overwrite, jobs, shard)
    sizes = _numbers(float, spacing, "--spacing")
    series_numbers = _numbers(int, series, "--series")
    from edgewalk.lv.batch import Segmenting, segment_all
    from edgewalk.lv.body import given_body

    method = Segmenting(
        model=model,
        convention=convention,
        device=device,
        spacing=sizes,
        series=series_numbers,
        dicom_seg=dicom_seg,
        body=given_body(height, weight, heart_rate),
    )
    _finish(out, segment_all(inputs, out, method, options, pairs))


def measure(
    inputs: Annotated[
        list[Path], Argument(help="OCT pictures, device exports, or folders; a folder is one examination.")
    ],
    out: Out,
    pixel_size: Annotated[str | None, Option(metavar="LATERAL,AXIAL", help="In µm, in place of the file's.")] = None,
    radial: Annotated[bool, Option("--radial", help="The pictures are evenly spread over 180 degrees.")] = False,
    model: ModelName = None,
    overwrite: RedoChanged = False,
    jobs: Jobs = 1,
    shard: ShardOption = None,
    device: Device = "cpu",
) -> None:
    """Outline CSCR fluid and find its tips; give diameter, height, area and volume."""
    options = _batch_options(overwrite, jobs, shard)
    sizes = _numbers(float, pixel_size, "--pixel-size")
    from edgewalk.cscr.batch import Measuring, measure_all

    _finish(
        out, measure_all(inputs, out, Measuring(model=model, device=device, pixel_size=sizes, radial=radial), options)
    )


def follow_up(
    visits: Annotated[
        list[Path],
        Argument(help="One eye's examinations as `measure` wrote them, the earliest first; or a whole output folder."),
    ],
    out: Annotated[
        Path, Option("--out", "-o", help="The page to write. The table goes beside it, ending in .csv.")
    ] = Path("follow-up.html"),
    overwrite: Overwrite = False,
) -> None:
    """Follow the fluid over an eye's visits, or over those of every eye in a folder."""
    from edgewalk.cscr.follow_up import output_page, write_follow_up

    write_follow_up(visits, output_page(out, overwrite))


def demo(out: Out = Path("edgewalk-demo")) -> None:
    """Write simulated scans and run both jobs on them."""
    from edgewalk.cli.demo import run_demo

    run_demo(out)


def _numbers[Number: (int, float)](kind: type[Number], text: str | None, option: str) -> list[Number] | None:
    try:
        return None if text is None else [kind(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes numbers with commas between them, not {text!r}") from None


def _batch_options(overwrite: bool, jobs: int, shard: str | None) -> BatchOptions:
    from edgewalk.results.batch import BatchOptions, Shard

    if jobs < 1:
        raise InputError(f"--jobs {jobs} must be at least 1; this computer has {os.cpu_count()} cores")
    found = re.fullmatch(r"(\d+)/(\d+)", shard or "1/1")
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise InputError(f"--shard {shard} must be I/N, with I from 1 to N, such as 2/8")
    return BatchOptions(overwrite, Shard(int(found[1]), int(found[2])), jobs)


def _finish(out: Path, all_read: bool) -> None:
    tell(f"Open {out / 'index.html'}")
    raise typer.Exit(0 if all_read else 1)
