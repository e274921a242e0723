"""The data sets that a command names, each with its own labels and convention."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field, StringConstraints

from edgewalk.errors import InputError
from edgewalk.settings.base import Count, Text, as_override, must_be

LONGEST_NAME = 40  # of a set or a convention; MLflow limits the names of metrics, which hold it

Folders = Annotated[
    Text | Annotated[tuple[Annotated[Text, Field(min_length=1)], ...], Field(min_length=1)],
    must_be("a folder or a list of folders, such as [acdc,mnms]; quote a name that holds commas or brackets"),
]
Labels = Annotated[
    Count | tuple[Count | None, ...], must_be("a whole number of at least 1, or a list with one for each set")
]
# It goes into the names of MLflow metrics and files, which take few other characters.
_Convention = Annotated[str, StringConstraints(pattern=r"^\w[\w-]*$", max_length=LONGEST_NAME, to_lower=True)]
Conventions = Annotated[
    _Convention | tuple[_Convention | None, ...],
    must_be(f"a name of up to {LONGEST_NAME} letters, digits, - and _, or a list with one for each set"),
]


class SetSettings(NamedTuple):
    """What was said of one set. None leaves it to the data."""

    folder: Path | None  # None for the built-in scans
    label: int | None = None
    wall_label: int | None = None
    rv_label: int | None = None
    convention: str | None = None


def for_each_set[Value](name: str, given: Value | Sequence[Value], sets: int) -> list[Value]:
    """Repeat a single value for all sets, or check that a list has one for each."""
    values: list = list(given) if isinstance(given, list | tuple) else [given]
    if len(values) == 1:
        return values * sets
    if len(values) != sets:
        counted = "is 1 data set" if sets == 1 else f"are {sets} data sets"
        raise InputError(
            f"{name} has {len(values)} values, {as_override(values)}, and there {counted}; give one, or one for each"
        )
    return values


def check_distinct(folders: Sequence[Path]) -> None:
    places = [os.path.realpath(folder) for folder in folders]
    for folder, place in zip(folders, places, strict=True):
        if places.count(place) > 1:
            raise InputError(f"the data set {folder} is named twice; leave one out")


def folders_in_variable(variable: str) -> str | list[str]:
    """Read make's DATA: one folder, whatever its name holds, or several with commas or else spaces between them."""
    text = os.environ.get(variable, "")
    listed = text.strip().removeprefix("[").removesuffix("]")
    names = [name.strip() for name in listed.split("," if "," in listed else None)]
    if _is_folder(text) or not any(map(_is_folder, names)):
        return text
    return [name for name in names if name]


def _is_folder(name: str) -> bool:
    return os.path.isdir(os.path.expanduser(name))
