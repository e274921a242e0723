"""Commands for people with scans. Each imports what it needs, so that the others start fast."""

from pathlib import Path
from typing import Annotated, TypeVar

import typer
from typer import Argument, Option

from edgewalk.cli.options import Overwrite
from edgewalk.console import tell
from edgewalk.errors import InputError

Number = TypeVar("Number", int, float)
Out = Annotated[Path, Option("--out", "-o", help="The folder for the results.")]
ModelName = Annotated[str | None, Option(help="A run id or an exported folder, in place of the shipped weights.")]
Device = Annotated[str, Option(help="cpu or cuda.")]


def _numbers(kind: type[Number], text: str | None, option: str) -> list[Number] | None:
    try:
        return None if text is None else [kind(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes numbers with commas between them, not {text!r}") from None


def segment(
    inputs: Annotated[list[Path], Argument(help="NIfTI files, ACDC patient folders or DICOM folders.")],
    out: Out,
    model: ModelName = None,
    spacing: Annotated[str | None, Option(metavar="X,Y,Z", help="Voxel size in mm, in place of the file's.")] = None,
    series: Annotated[str | None, Option(metavar="N,N", help="The DICOM series numbers to use.")] = None,
    dicom_seg: Annotated[
        bool, Option("--dicom-seg", help="Also write DICOM Segmentations, which name the patient.")
    ] = False,
    overwrite: Overwrite = False,
    device: Device = "cpu",
) -> None:
    """Trace the left ventricle; give volumes, ejection fraction and mass."""
    from edgewalk.lv.batch import segment_all
    from edgewalk.lv.model import LVModel
    from edgewalk.models.loading import load_model

    sizes, numbers = _numbers(float, spacing, "--spacing"), _numbers(int, series, "--series")
    loaded = load_model(LVModel, model, device)
    _finish(
        out,
        segment_all(inputs, out, loaded, tell, spacing=sizes, series=numbers, dicom_seg=dicom_seg, overwrite=overwrite),
    )


def measure(
    inputs: Annotated[
        list[Path], Argument(help="OCT pictures, device exports, or folders; a folder is one examination.")
    ],
    out: Out,
    pixel_size: Annotated[str | None, Option(metavar="LATERAL,AXIAL", help="In µm, in place of the file's.")] = None,
    radial: Annotated[bool, Option("--radial", help="The pictures are evenly spread over 180 degrees.")] = False,
    model: ModelName = None,
    overwrite: Overwrite = False,
    device: Device = "cpu",
) -> None:
    """Find the tips of a CSCR fluid pocket; give its diameter and height."""
    from edgewalk.cscr.batch import measure_all
    from edgewalk.cscr.model import CscrModel
    from edgewalk.models.loading import load_model

    sizes, loaded = _numbers(float, pixel_size, "--pixel-size"), load_model(CscrModel, model, device)
    _finish(out, measure_all(inputs, out, loaded, tell, pixel_size=sizes, radial=radial, overwrite=overwrite))


def _finish(out: Path, all_read: bool) -> None:
    tell(f"Open {out / 'index.html'}")
    raise typer.Exit(not all_read)


def revise(
    folder: Annotated[Path, Argument(help="A study's folder from `segment`, or the output folder of `measure`.")],
    ed: Annotated[int | None, Option(help="The end-diastolic phase, counted from 0.")] = None,
    es: Annotated[int | None, Option(help="The end-systolic phase.")] = None,
    leave_out: Annotated[str | None, Option(metavar="N,N", help="Slices to leave out, counted from 0.")] = None,
    reset: Annotated[bool, Option("--reset", help="Forget earlier --ed, --es and --leave-out.")] = False,
    dicom_seg: Annotated[Path | None, Option(metavar="DICOM_FOLDER", help="Write DICOM Segmentations too.")] = None,
) -> None:
    """Make figures and reports again after editing mask.nii.gz or measurements.csv."""
    from edgewalk.cscr import batch as oct_batch
    from edgewalk.cscr import edits as oct_edits
    from edgewalk.lv import batch as lv_batch
    from edgewalk.lv.volumes import Choices

    choices = Choices(ed, es, _numbers(int, leave_out, "--leave-out") or [])
    if (folder / "contours.json").exists():
        return tell(f"{folder}: {lv_batch.describe(lv_batch.revise_study(folder, choices, reset, dicom_seg))}")
    out = next((path for path in (folder, folder.resolve().parent) if (path / oct_batch.TABLE).exists()), None)
    if not out or choices != Choices():
        raise InputError(f"{folder}: name one study's folder, or (without options) a folder with measurements.csv")
    changed = oct_edits.revise_measurements(out)
    for line in [f"{out / one.name}: {oct_batch.describe(one)}; edited" for one in changed] or ["No tip has changed."]:
        tell(line)


def follow_up(
    before: Annotated[Path, Argument(help="The earlier examination's folder, as `measure` wrote it.")],
    after: Annotated[Path, Argument(help="The later one's.")],
    out: Annotated[Path, Option("--out", "-o", help="The page to write.")] = Path("follow-up.html"),
    overwrite: Overwrite = False,
) -> None:
    """Set two OCT examinations of one eye side by side."""
    from edgewalk.cscr.batch import read_examination
    from edgewalk.cscr.report import write_follow_up
    from edgewalk.files import atomic_write

    out = out if out.suffix.lower() in (".html", ".htm") else out / "follow-up.html"
    if out.exists() and not overwrite:
        raise InputError(f"{out}: exists; pass --overwrite to replace it")
    pair = read_examination(before), read_examination(after)
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(out) as path:
        write_follow_up(*pair, path)
    tell(f"Open {out}")


def demo(out: Out = Path("edgewalk-demo")) -> None:
    """Write simulated scans and run both jobs on them."""
    from edgewalk.cli.demo import run_demo

    run_demo(out)
