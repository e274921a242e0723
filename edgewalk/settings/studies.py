"""The studies of `conf/studies.yaml`. Here a study is an experiment of several runs, not one patient's MRI."""

from functools import cache
from importlib.resources import files
from itertools import product
from typing import Any, Literal

import yaml
from pydantic import Field

from edgewalk.errors import InputError, prefix_errors
from edgewalk.settings.base import Count, Settings, Share, Text
from edgewalk.settings.cscr import SHORT_NAMES, BackboneName

Overrides = tuple[Text, ...]
UNCORRECTED = "Base"  # the paper's name for an ILM alone


class Grid(Settings):
    """Rows for every backbone with every correction, each without and with GBCM before it."""

    backbones: tuple[BackboneName, ...]
    corrections: dict[Text, Overrides]


class StudyPlan(Settings):
    base: Overrides = ()
    """For all its runs, before the user's own."""
    models: dict[Text, Overrides] = Field(default_factory=dict)
    """The table's rows, in order."""
    grid: Grid | None = None
    """Gives further rows."""
    sweep: Literal["fold", "lv.train_patients"] | None = None
    """A setting that every row is run over."""
    sizes: tuple[Count, ...] = ()
    """The values of `lv.train_patients`."""
    group_by: Text | None = None
    """A setting whose values divide the table. Each group is compared with its own first row."""
    without_agent: tuple[Text, ...] = ()
    """Rows that are shown a second time, scored on their network's maps alone."""
    published: dict[Text, dict[Text, Share]] = Field(default_factory=dict)
    """The paper's F, by data set and row."""


@cache
def study_plans() -> dict[str, StudyPlan]:
    plans = {}
    for name, values in _read_yaml("studies.yaml").items():
        with prefix_errors(f"studies.yaml, {name}"):
            plan = StudyPlan.parse(values)
        plans[name] = plan.replace(models=plan.models | _grid_rows(plan.grid)) if plan.grid else plan
    return plans


def study_plan(name: str) -> StudyPlan:
    plans = study_plans()
    if name not in plans:
        raise InputError(f"there is no study {name!r}; choose from {', '.join(plans)}")
    return plans[name]


def _read_yaml(name: str) -> Any:
    with prefix_errors(name):
        try:
            return yaml.safe_load(files("edgewalk.conf").joinpath(name).read_bytes())
        except yaml.YAMLError as error:
            raise InputError(" ".join(str(error).split())) from error


def _grid_rows(grid: Grid) -> dict[str, Overrides]:
    """Name the rows as the paper does.

    The ILMs come first and then one backbone's agents, so that parallel jobs do not wait for each other.
    """
    gbcm_settings = _read_yaml("cscr/default.yaml")["gbcm_settings"]
    pairs = sorted(product(grid.backbones, grid.corrections), key=lambda pair: pair[1] != UNCORRECTED)
    rows = {}
    for gbcm, (backbone, correction) in product((False, True), pairs):
        name = SHORT_NAMES[backbone]
        if gbcm:
            name += "-T{threshold}-P{patch}".format(**gbcm_settings[backbone])
        if correction != UNCORRECTED or not gbcm:
            name += f"-{correction}"
        rows[name] = (f"cscr.ilm.backbone={backbone}", f"cscr.gbcm={gbcm}", *grid.corrections[correction])
    return rows
