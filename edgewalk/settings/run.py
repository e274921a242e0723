"""Settings of one training run: `conf/config.yaml` with both tasks' sections."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from edgewalk.settings.base import Count, CountOrZero, Settings, Switch, Text, must_be
from edgewalk.settings.cscr import CscrSettings
from edgewalk.settings.lv import TRACER, LVSettings
from edgewalk.settings.sets import Conventions, Folders, Labels, SetSettings, check_distinct, for_each_set

TaskName = Literal["lv", "cscr"]
Budget = Literal["smoke", "quick", "full"]
Accelerator = Literal["auto", "cpu", "cuda"]

# These say where or how fast a run happens, not what it computes.
RUNTIME_KEYS = {"data", "workers", "skip_finished", "stage_scope", "overridden"}
# These are logged, but an unfinished run goes on with other values.
HARDWARE_KEYS = {"accelerator", "devices"}


class RunSettings(Settings):
    task: TaskName
    preset: Text
    """A file in `conf/preset/`."""
    budget: Budget
    data: Folders | None
    """A folder, or several. None uses built-in simulated scans. The next four take one value, or one for each set."""
    label: Labels | None
    """The mask value of the cavity or fluid. None means 3 for ACDC, else what the shapes show, or any but 0."""
    wall_label: Labels | None
    """The mask value of the myocardium. None means 2 for ACDC, else the ring round a cavity that was not named."""
    rv_label: Labels | None = None
    """The mask value of the right ventricle, for `lv.right_ventricle`. None means the one beside the left."""
    convention: Conventions | None = None
    """The way in which a set's readers draw. None means `acdc` for ACDC, else the folder's name."""
    model: Text
    """LV: `tracer`, or a key of `lv.baselines`."""
    init: Text | None
    """The weights to start from: `shipped`, a run id or an exported folder."""
    fold: CountOrZero | None
    """The fold to test on. For CSCR, None means the first and 0 trains on all."""
    terms: Text | None
    """The terms to record with the weights."""
    seed: Annotated[int, Field(strict=True, ge=0, lt=2**63), must_be("a whole number from 0 to 2**63 - 1")]

    accelerator: Accelerator
    devices: Count
    """More than one trains the supervised stages under DDP."""
    workers: CountOrZero
    """Loader processes."""
    experiment: Text
    """MLflow's name for a group of runs."""
    skip_finished: Switch | None
    """None skips finished runs in sweeps and studies only."""
    stage_scope: Text | None
    """Runs that give the same name share their finished stages."""

    study: Text | None
    """Set by `edgewalk study`, as are the next two."""
    variant: Text | None
    """The study's row."""
    parent: Text | None
    """The id of the study's run."""

    overridden: tuple[str, ...] = ()
    """The keys that the command and its study named. `init` does not change these."""

    lv: LVSettings
    cscr: CscrSettings

    @field_validator("data")
    @classmethod
    def _expand_home(cls, folders: str | tuple[str, ...] | None) -> str | tuple[str, ...] | None:
        if isinstance(folders, tuple):
            return tuple(str(Path(folder).expanduser()) for folder in folders)
        return str(Path(folders).expanduser()) if folders else None

    @model_validator(mode="after")
    def _sets_are_described(self) -> Self:
        check_distinct(self.data_folders)
        _ = self.sets  # checks that each list has a value for each set
        return self

    @model_validator(mode="after")
    def _model_suits_the_task(self) -> Self:
        if self.task == "lv":
            self.lv.for_model(self.model, has_walls=True)
        elif self.model != TRACER:
            raise ValueError(f"model={self.model} is for task=lv; cscr.ilm.backbone chooses the CSCR network")
        return self

    @property
    def data_folders(self) -> list[Path]:
        names = (self.data,) if isinstance(self.data, str) else self.data or ()
        return [Path(name) for name in names]

    @property
    def sets(self) -> list[SetSettings]:
        """What was said of each data set. The built-in scans count as one."""
        folders: list[Path | None] = [*self.data_folders] or [None]
        columns = [for_each_set(key, getattr(self, key), len(folders)) for key in SetSettings._fields[1:]]
        return [SetSettings(*values) for values in zip(folders, *columns, strict=True)]

    def experiment_values(self) -> dict[str, Any]:
        """Give the plain values that decide the run's result. They are logged, and find an unfinished run."""
        other_task = "cscr" if self.task == "lv" else "lv"
        return {key: value for key, value in self.plain().items() if key not in {*RUNTIME_KEYS, other_task}}
