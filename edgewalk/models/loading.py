"""Finding, loading and exporting the model that the user means."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, cast, get_args

from edgewalk.errors import InputError
from edgewalk.files import atomic_write
from edgewalk.models.devices import check_device
from edgewalk.models.model import DESCRIPTION, WEIGHTS, Model, read_description
from edgewalk.settings.run import TaskName

SHIPPED = Path(__file__).parents[1] / "weights"


@contextmanager
def model_folder(model: str | Path | None, task: str = "") -> Iterator[Path]:
    """Yield the shipped weights, an exported folder, or a temporary copy of a run's model."""
    if model is None or model == "shipped":
        if task not in get_args(TaskName):
            raise InputError("there are shipped weights for each task; choose with --task lv or --task cscr")
        yield SHIPPED / task
    elif Path(model).is_dir():
        yield Path(model)
    else:
        from edgewalk.tracking import store  # MLflow takes a second to import

        with store.artifact(str(model), "model") as folder:
            yield folder


def load_model[AnyModel: Model](kind: type[AnyModel], model: str | Path | AnyModel | None, device: str) -> AnyModel:
    """Load a model, or reuse one that was loaded lately if its weights have not been written since."""
    if isinstance(model, Model):
        return model
    check_device(device)
    weights = Path(model or SHIPPED / kind.task, WEIGHTS)
    changed_at = weights.stat().st_ctime_ns if weights.exists() else None  # a run's id names no file
    return _load_cached(cast(Any, kind), model, device, changed_at)


@lru_cache(maxsize=4)
def _load_cached(kind: Any, model: str | Path | None, device: str, _changed_at: int | None) -> Any:
    """Load a model. The time is there only to be part of the cache's key."""
    with model_folder(model, kind.task) as folder:
        return kind.load(folder, device)


def export(run_id: str, folder: Path, overwrite: bool = False, task: str = "") -> None:
    """Copy a run's model, or `task`'s shipped one, into a folder that `--model` accepts."""
    if (folder / DESCRIPTION).exists() and not overwrite:
        raise InputError(f"{folder}: already holds a model; pass --overwrite to replace it")
    with model_folder(run_id, task) as source:
        read_description(source)
        # The description is written last, as it is what marks a folder as holding a model.
        contents = {name: (source / name).read_bytes() for name in (WEIGHTS, DESCRIPTION)}
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in contents.items():
        with atomic_write(folder / name) as path:
            path.write_bytes(content)
