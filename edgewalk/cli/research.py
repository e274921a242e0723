"""Commands for training and comparing models. Each imports what it needs, so that the others start fast."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from edgewalk.cli.options import Overwrite
from edgewalk.console import tell
from edgewalk.errors import InputError


def train(context: typer.Context) -> None:
    """Train a model. Takes Hydra overrides: task=cscr data=DIR preset=paper budget=full."""
    from edgewalk.training.launch import launch

    launch(context.args)


def study(
    context: typer.Context,
    name: Annotated[str, Argument(help="A study of conf/studies.yaml; a wrong name lists them.")],
    only: Annotated[str | None, Option(metavar="A,B", help="Run only these of its models.")] = None,
) -> None:
    """Train and compare a table's models under one parent run. Takes the overrides of `train`."""
    from edgewalk.training.studies import run_study

    run_study(name, context.args, only.split(",") if only else None)


def evaluate(
    run: Annotated[str, Argument(help="A run id, an exported folder, or `shipped`.")],
    data: Annotated[list[Path], Option(help="A labelled data set. Repeat it for several, each scored apart.")],
    split: Annotated[
        str | None, Option(help="train, val, test or all. Default: the patients that the model has not seen.")
    ] = None,
    task: Annotated[str, Option(help="Which shipped weights: lv or cscr.")] = "lv",
    label: Annotated[
        list[int] | None,
        Option(help="The mask value of the cavity or fluid. Give it once, or once for each set."),
    ] = None,
    wall_label: Annotated[list[int] | None, Option(help="The mask value of the myocardium.")] = None,
    rv_label: Annotated[list[int] | None, Option(help="The mask value of the right ventricle.")] = None,
    convention: Annotated[
        list[str] | None, Option(help="LV: how the model draws. Default: as the set's readers do, if it learned that.")
    ] = None,
    degraded: Annotated[
        bool, Option("--degraded", help="Also score altered copies: for LV the doubt flags, for CSCR other exports.")
    ] = False,
    pins: Annotated[
        bool,
        Option("--pins", help="LV: also let a simulated reader pin the poor contours, with and without the agent."),
    ] = False,
) -> None:
    """Score a model on labelled data sets, as a new run."""
    from edgewalk.settings.sets import SetSettings, check_distinct, for_each_set
    from edgewalk.training.evaluation_run import Evaluation, evaluate

    check_distinct(data)
    options: dict[str, Any] = {"label": label, "wall-label": wall_label, "rv-label": rv_label, "convention": convention}
    columns = [for_each_set(f"--{name}", given or None, len(data)) for name, given in options.items()]
    sets = [SetSettings(*values) for values in zip(data, *columns, strict=True)]
    evaluate(run, task, Evaluation(sets=sets, split=split, degraded=degraded, pins=pins))


def compare(
    runs: Annotated[
        list[str], Argument(help="Run ids; a study's id stands for all its runs. The first is the reference.")
    ],
    out: Annotated[Path | None, Option("--out", "-o", help="A folder for the table and plots.")] = None,
    csv: Annotated[bool, Option("--csv", help="Print CSV, not Markdown.")] = False,
    split: Annotated[str, Option(help="test or val.")] = "test",
    table: Annotated[
        str | None, Option(help="The Markdown's columns: paper, heart or doubt. Default: heart for several data sets.")
    ] = None,
    into: Annotated[str | None, Option(metavar="FILE#NAME", help="Put the table between a page's markers.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Set runs side by side, with paired differences and plots."""
    from edgewalk.evaluation.comparison import layout
    from edgewalk.evaluation.comparison.query import query_runs
    from edgewalk.evaluation.doc_tables import replace_table
    from edgewalk.evaluation.registry import HEART_TABLE, PAPER_TABLE

    if out and (out / layout.MARKDOWN_TABLE).exists() and not overwrite:
        raise InputError(f"{out}: already holds a comparison; pass --overwrite to replace it")
    comparison = query_runs(runs, split)
    kind = table or (HEART_TABLE if any(row.place.name for row in comparison.rows) else PAPER_TABLE)
    text = layout.as_csv(comparison) if csv else layout.as_markdown(comparison, kind)
    if out:
        layout.save(comparison, out, kind)
    print(text, end="")
    if into:
        replace_table(into, text)


def export(
    run: Annotated[str, Argument(help="A run id, or `shipped`.")],
    out: Annotated[Path | None, Option("--out", "-o", help="The folder to write. Default: model-RUN.")] = None,
    task: Annotated[str, Option(help="Which shipped weights: lv or cscr.")] = "",
    overwrite: Overwrite = False,
) -> None:
    """Copy a run's model to a folder that works without MLflow."""
    from edgewalk.models.loading import export

    out = out or Path(f"model-{Path(run).name[:8]}")
    export(run, out, overwrite, task)
    tell(str(out))


def ui(port: int = 5000) -> None:
    """Serve MLflow over the tracking store, to this computer only."""
    from edgewalk.tracking.server import serve

    serve(port)
