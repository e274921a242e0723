"""Options that both groups of commands take."""

from typing import Annotated

from typer import Option

Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results.")]
Height = Annotated[float | None, Option(metavar="CM", help="One patient's height, to index volumes and mass.")]
Weight = Annotated[float | None, Option(metavar="KG", help="The weight, likewise. Both replace the header's.")]
HeartRate = Annotated[float | None, Option(metavar="BPM", help="One patient's heart rate, for the cardiac output.")]
