"""The `edgewalk` command's entry point."""

import atexit
import gc

import typer

from edgewalk.cli import research, review, revise, scans
from edgewalk.console import one_line_errors

TAKES_OVERRIDES = {"allow_extra_args": True, "ignore_unknown_options": True}
ALLOCATIONS_BETWEEN_COLLECTIONS = 200_000

app = typer.Typer(
    help="Find boundaries in cardiac MRI and retinal OCT. Research software, not a medical device.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(scans.segment)
app.command()(scans.measure)
app.command()(review.review)
app.command()(revise.revise)
app.command()(scans.follow_up)
app.command()(scans.demo)
app.command(context_settings=TAKES_OVERRIDES | {"help_option_names": []})(research.train)  # Hydra answers --help
app.command(context_settings=TAKES_OVERRIDES)(research.study)
app.command()(research.evaluate)
app.command()(research.compare)
app.command()(research.export)
app.command()(research.ui)


@app.callback()
def _tune_garbage_collection(context: typer.Context) -> None:
    # Importing torch makes many lasting objects, and sweeping them, then and at exit, slows a short command.
    # A run is long and needs its tensors freed in good time. It also loads Triton, which lists the unswept as leaks.
    if context.invoked_subcommand not in ("train", "study", "evaluate"):
        gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)


def main() -> None:
    with one_line_errors():
        app(prog_name="edgewalk")
