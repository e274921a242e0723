"""Options that both groups of commands take."""

from typing import Annotated

from typer import Option

Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results.")]
