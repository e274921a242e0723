"""Settings of one training run: `conf/config.yaml` with both tasks' sections."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from edgewalk.settings.base import Count, CountOrZero, Settings, Switch, Text, must_be
from edgewalk.settings.cscr import CscrSettings
from edgewalk.settings.lv import TRACER, LVSettings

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
    data: Text | None
    """A folder. None uses built-in simulated scans."""
    label: Count | None
    """The mask value of the cavity or fluid. None means 3 for ACDC, else any but 0."""
    wall_label: Count | None
    """The mask value of the myocardium. None means 2 for ACDC, else that there is none."""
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
    def _expand_home(cls, folder: str | None) -> str | None:
        return str(Path(folder).expanduser()) if folder else None

    @model_validator(mode="after")
    def _model_suits_the_task(self) -> Self:
        if self.task == "lv":
            self.lv.for_model(self.model, has_walls=True)
        elif self.model != TRACER:
            raise ValueError(f"model={self.model} is for task=lv; cscr.ilm.backbone chooses the CSCR network")
        return self

    @property
    def data_folder(self) -> Path | None:
        return Path(self.data) if self.data else None

    def experiment_values(self) -> dict[str, Any]:
        """Give the plain values that decide the run's result. They are logged, and find an unfinished run."""
        other_task = "cscr" if self.task == "lv" else "lv"
        return {key: value for key, value in self.plain().items() if key not in {*RUNTIME_KEYS, other_task}}
