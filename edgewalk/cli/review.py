"""`edgewalk review`. It imports what it needs, so that the other commands start fast."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def review(
    folder: Annotated[Path, Argument(help="An output folder of `segment` or `measure`, or one result in it.")],
    by: Annotated[
        str | None, Option(metavar="NAME", envvar="EDGEWALK_USER", help="Who is correcting, for the record.")
    ] = None,
    model: Annotated[
        str | None, Option(help="A run id or folder, whose agents retrace in place of the shipped ones.")
    ] = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 0,
    browser: Annotated[bool, Option(help="Open the page, besides printing its address.")] = True,
) -> None:
    """Check and correct results in the browser. They are served to this computer only."""
    from edgewalk.review.serving import serve

    serve(folder, by, model, port, browser)
