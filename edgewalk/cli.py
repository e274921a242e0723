"""The `edgewalk` command. Each subcommand imports what it needs, so that the others start fast."""

import atexit
import gc
import os
import sys
from pathlib import Path
from typing import Annotated, TypeVar

import typer
from typer import Argument, Option

from edgewalk.failures import one_line_errors, tell
from imaging.errors import InputError

app = typer.Typer(
    help="Find boundaries in cardiac MRI and retinal OCT. Research software, not a medical device.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
Number = TypeVar("Number", int, float)
Out = Annotated[Path, Option("--out", "-o", help="The folder for the results.")]
ModelName = Annotated[str | None, Option(help="A run id or an exported folder, in place of the shipped weights.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results.")]
Device = Annotated[str, Option(help="cpu or cuda.")]
PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True}


def _numbers(kind: type[Number], text: str | None, option: str) -> list[Number] | None:
    try:
        return None if text is None else [kind(part) for part in text.split(",")]
    except ValueError:
        raise InputError(f"{option} takes numbers with commas between them, not {text!r}") from None


@app.command()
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
    from edgewalk.lv_batch import segment_all
    from edgewalk.models import load_model
    from pipelines.lv_model import LVModel

    sizes, numbers = _numbers(float, spacing, "--spacing"), _numbers(int, series, "--series")
    loaded = load_model(LVModel, model, device)
    _finish(
        out,
        segment_all(inputs, out, loaded, tell, spacing=sizes, series=numbers, dicom_seg=dicom_seg, overwrite=overwrite),
    )


@app.command()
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
    from edgewalk.models import load_model
    from edgewalk.oct_batch import measure_all
    from pipelines.cscr import CscrModel

    sizes, loaded = _numbers(float, pixel_size, "--pixel-size"), load_model(CscrModel, model, device)
    _finish(out, measure_all(inputs, out, loaded, tell, pixel_size=sizes, radial=radial, overwrite=overwrite))


def _finish(out: Path, all_read: bool) -> None:
    tell(f"Open {out / 'index.html'}")
    raise typer.Exit(not all_read)


@app.command()
def revise(
    folder: Annotated[Path, Argument(help="A study's folder from `segment`, or the output folder of `measure`.")],
    ed: Annotated[int | None, Option(help="The end-diastolic phase, counted from 0.")] = None,
    es: Annotated[int | None, Option(help="The end-systolic phase.")] = None,
    leave_out: Annotated[str | None, Option(metavar="N,N", help="Slices to leave out, counted from 0.")] = None,
    reset: Annotated[bool, Option("--reset", help="Forget earlier --ed, --es and --leave-out.")] = False,
    dicom_seg: Annotated[Path | None, Option(metavar="DICOM_FOLDER", help="Write DICOM Segmentations too.")] = None,
) -> None:
    """Make figures and reports again after editing mask.nii.gz or measurements.csv."""
    from edgewalk import lv_batch, oct_batch, oct_edits
    from pipelines.volumes import Choices

    choices = Choices(ed, es, _numbers(int, leave_out, "--leave-out") or [])
    if (folder / "contours.json").exists():
        return tell(f"{folder}: {lv_batch.describe(lv_batch.revise_study(folder, choices, reset, dicom_seg))}")
    out = next((path for path in (folder, folder.resolve().parent) if (path / oct_batch.TABLE).exists()), None)
    if not out or choices != Choices():
        raise InputError(f"{folder}: name one study's folder, or (without options) a folder with measurements.csv")
    changed = oct_edits.revise_measurements(out)
    for line in [f"{out / one.name}: {oct_batch.describe(one)}; edited" for one in changed] or ["No tip has changed."]:
        tell(line)


@app.command()
def follow_up(
    before: Annotated[Path, Argument(help="The earlier examination's folder, as `measure` wrote it.")],
    after: Annotated[Path, Argument(help="The later one's.")],
    out: Annotated[Path, Option("--out", "-o", help="The page to write.")] = Path("follow-up.html"),
    overwrite: Overwrite = False,
) -> None:
    """Set two OCT examinations of one eye side by side."""
    from edgewalk.oct_batch import read_examination
    from edgewalk.oct_report import write_follow_up
    from edgewalk.outputs import replacing_file

    out = out if out.suffix.lower() in (".html", ".htm") else out / "follow-up.html"
    if out.exists() and not overwrite:
        raise InputError(f"{out}: exists; pass --overwrite to replace it")
    pair = read_examination(before), read_examination(after)
    out.parent.mkdir(parents=True, exist_ok=True)
    with replacing_file(out) as path:
        write_follow_up(*pair, path)
    tell(f"Open {out}")


@app.command()
def demo(out: Out = Path("edgewalk-demo")) -> None:
    """Write simulated scans and run both jobs on them."""
    from edgewalk.demo import run_demo

    run_demo(out)


@app.command(context_settings=PASS_THROUGH | {"help_option_names": []})
def train(context: typer.Context) -> None:
    """Train a model. Takes Hydra overrides: task=cscr data=DIR preset=paper budget=full."""
    os.execv(sys.executable, [sys.executable, "-P", "-m", "edgewalk.train", *context.args])


@app.command(context_settings=PASS_THROUGH)
def study(
    context: typer.Context,
    name: Annotated[str, Argument(help="baselines, cv, learning-curve, ablations, cscr-cv or cscr-grid.")],
    only: Annotated[str | None, Option(metavar="A,B", help="Run only these of its models.")] = None,
) -> None:
    """Train and compare a table's models under one parent run. Takes the overrides of `train`."""
    from edgewalk.studies import run_study

    run_study(name, context.args, only.split(",") if only else None)


@app.command()
def evaluate(
    run: Annotated[str, Argument(help="A run id, an exported folder, or `shipped`.")],
    data: Annotated[Path, Option(help="A labelled data set.")],
    split: Annotated[
        str | None, Option(help="train, val, test or all. Default: the patients that the model has not seen.")
    ] = None,
    task: Annotated[str, Option(help="Which shipped weights: lv or cscr.")] = "lv",
    label: Annotated[int | None, Option(help="The mask value of the cavity or fluid.")] = None,
    wall_label: Annotated[int | None, Option(help="The mask value of the myocardium.")] = None,
    degraded: Annotated[
        bool, Option("--degraded", help="LV: also measure how well doubt flags catch bad results.")
    ] = False,
) -> None:
    """Score a model on a labelled data set, as a new run."""
    from edgewalk.evaluation import evaluate

    evaluate(run, data, split, task, label, wall_label, degraded)


@app.command()
def compare(
    runs: Annotated[
        list[str], Argument(help="Run ids; a study's id stands for all its runs. The first is the reference.")
    ],
    out: Annotated[Path | None, Option("--out", "-o", help="A folder for the table and plots.")] = None,
    csv: Annotated[bool, Option("--csv", help="Print CSV, not Markdown.")] = False,
    split: Annotated[str, Option(help="test or val.")] = "test",
    into: Annotated[str | None, Option(metavar="FILE#NAME", help="Put the table between a page's markers.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Set runs side by side, with paired differences and plots."""
    from edgewalk.comparison import compare
    from edgewalk.doc_tables import replace_table

    print(table := compare(runs, out, csv, split, overwrite), end="")
    if into:
        replace_table(into, table)


@app.command()
def export(
    run: Annotated[str, Argument(help="A run id.")],
    out: Annotated[Path | None, Option("--out", "-o", help="The folder to write. Default: model-RUN.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Copy a run's model to a folder that works without MLflow."""
    from edgewalk.models import export

    out = out or Path(f"model-{Path(run).name[:8]}")
    export(run, out, overwrite)
    tell(str(out))


@app.command()
def ui(port: int = 5000) -> None:
    """Serve MLflow over the tracking store, to this computer only."""
    from lightning_modules import store

    uri = store.tracking_uri()
    if uri.startswith("http"):
        return tell("MLFLOW_TRACKING_URI names a server, which has its own page; open that address.")
    store.connect()
    tell(f"MLflow: http://127.0.0.1:{port}")
    os.environ.setdefault("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")  # a dozen idle processes otherwise
    options = [
        "--backend-store-uri",
        uri,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--workers",
        "1",
        "--no-serve-artifacts",
    ]
    os.execv(
        sys.executable,
        [
            sys.executable,
            "-P",
            "-m",
            "mlflow",
            "server",
            *options,
            "--default-artifact-root",
            str(store.home() / "artifacts"),
        ],
    )


def main() -> None:
    # Importing torch makes many lasting objects, and sweeping them, then and at exit, slows a short command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    with one_line_errors():
        app(prog_name="edgewalk")
