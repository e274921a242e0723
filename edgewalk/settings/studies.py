"""The studies of `conf/studies.yaml`. Here a study is an experiment of several runs, not one patient's MRI."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from itertools import product
from typing import Annotated, Any, Literal, get_args

import yaml
from pydantic import AfterValidator, Field

from edgewalk.errors import InputError, prefix_errors
from edgewalk.settings.base import Count, Settings, Share, Text, distinct, must_be
from edgewalk.settings.cscr import SHORT_NAMES, BackboneName

Overrides = Annotated[tuple[Text, ...], must_be("a list of overrides, such as [model=unet] or []")]
# A row's name goes into the names of MLflow metrics, which take few other characters.
Name = Annotated[
    str,
    Field(pattern=r"^\w([\w .-]*\w)?$"),
    must_be("letters and digits, with only spaces, dots, - and _ between them"),
]
UNCORRECTED = "Base"  # the paper's name for an ILM alone


class Grid(Settings):
    """Rows for every backbone with every correction, each without and with GBCM before it."""

    backbones: Annotated[
        tuple[BackboneName, ...],
        AfterValidator(distinct),
        must_be(f"a list of some of {', '.join(get_args(BackboneName))}, each once"),
    ]
    corrections: dict[Name, Overrides]


class StudyPlan(Settings):
    base: Overrides = ()
    """For all its runs, before the user's own."""
    models: dict[Name, Overrides] = Field(default_factory=dict)
    """The table's rows, in order."""
    tuned: tuple[Text, ...] = ()
    """Keys that some row sets only to suit itself. Unlike the rows' other keys, the user may set them for the rest."""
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


class _StudyNames(Settings):
    studies: dict[Name, Any]


@cache
def study_plans() -> dict[str, StudyPlan]:
    content = _read_yaml("studies.yaml")
    if not content or not isinstance(content, dict):
        raise InputError("studies.yaml must hold studies, each a name with its `models:`")
    with prefix_errors("studies.yaml"):
        studies = _StudyNames.parse({"studies": content}).studies
    plans = {}
    for name, values in studies.items():
        with prefix_errors(f"studies.yaml, {name}"):
            plans[name] = _read_plan(values)
    return plans


def study_plan(name: str, rows: Sequence[str] = ()) -> StudyPlan:
    """Look a study up, and check that it has these rows."""
    plans = study_plans()
    if name not in plans:
        raise InputError(f"there is no study {name!r}; choose from {', '.join(plans)}")
    plan = plans[name]
    if unknown := set(rows) - set(plan.models):
        raise InputError(f"{name} has no model {min(unknown)!r}; choose from {', '.join(plan.models)}")
    return plan


def _read_plan(values: object) -> StudyPlan:
    """Validate a study and spell out its grid. Its overrides are checked when its rows are composed."""
    if isinstance(values, dict) and (unknown := set(map(str, values)) - set(StudyPlan.model_fields)):
        raise InputError(f"{min(unknown)} must be one of {', '.join(StudyPlan.model_fields)}")
    plan = StudyPlan.parse(values)
    if plan.grid:
        grid_rows = _grid_rows(plan.grid)
        if repeated := set(grid_rows) & set(plan.models):
            raise InputError(f"{min(repeated)} is a row of both models and grid; rename one")
        plan = plan.replace(models=plan.models | grid_rows)
    if not plan.models:
        raise InputError("models must have at least one row, such as `tracer: []`")
    if bool(plan.sizes) != (plan.sweep == "lv.train_patients"):
        raise InputError("`sweep: lv.train_patients` and `sizes`, such as [3, 5, 10], need each other")
    mentions = {"without_agent": plan.without_agent, **{f"published.{of}": rows for of, rows in plan.published.items()}}
    for key, rows in mentions.items():
        if unknown := set(rows) - set(plan.models):
            raise InputError(f"{key} has {min(unknown)!r}, which must be one of {', '.join(plan.models)}")
    return plan


class _NoRepeatsLoader(yaml.SafeLoader):
    """PyYAML itself keeps the last of two entries of one name, and says nothing."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        names = set()
        for key, _ in node.value:
            if str(key.value) in names:
                raise InputError(f"line {key.start_mark.line + 1} repeats the name {key.value!r}; rename one")
            names.add(str(key.value))
        return super().construct_mapping(node, deep)


def _read_yaml(name: str) -> Any:
    with prefix_errors(name):
        try:
            return yaml.load(files("edgewalk.conf").joinpath(name).read_bytes(), _NoRepeatsLoader)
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
            if backbone not in gbcm_settings:
                raise InputError(f"cscr/default.yaml has no gbcm_settings.{backbone}")
            name += "-T{threshold}-P{patch}".format(**gbcm_settings[backbone])
        if correction != UNCORRECTED or not gbcm:
            name += f"-{correction}"
        rows[name] = (f"cscr.ilm.backbone={backbone}", f"cscr.gbcm={gbcm}", *grid.corrections[correction])
    return rows
