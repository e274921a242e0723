"""Which model the user means."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

import torch

from edgewalk.errors import InputError
from edgewalk.models.model import DESCRIPTION, WEIGHTS, Model

SHIPPED = Path(__file__).parents[1] / "weights"
AnyModel = TypeVar("AnyModel", bound=Model)


@contextmanager
def model_folder(model: str | Path | None, task: str = "") -> Iterator[Path]:
    """The shipped weights, an exported folder, or a temporary copy of a run's model."""
    if model is None or model == "shipped":
        yield SHIPPED / task
    elif Path(model).is_dir():
        yield Path(model)
    else:
        from edgewalk.tracking import store  # MLflow takes a second to import

        with store.artifact(str(model), "model") as folder:
            yield folder


def load_model(kind: type[AnyModel], model: str | Path | AnyModel | None, device: str) -> AnyModel:
    if isinstance(model, Model):
        return model
    if device != "cpu" and not (device == "cuda" and torch.cuda.is_available()):
        raise InputError(f"the device {device!r} is not available; use cpu")
    weights = Path(model or SHIPPED / kind.task, WEIGHTS)
    return _load(cast(Any, kind), model, device, weights.exists() and weights.stat().st_ctime_ns)


@lru_cache(maxsize=4)
def _load(kind: Any, model: str | Path | None, device: str, _changed: object) -> Any:
    with model_folder(model, kind.task) as folder:
        return kind.load(folder, device)


def export(run_id: str, folder: Path, overwrite: bool = False) -> None:
    if (folder / DESCRIPTION).exists() and not overwrite:
        raise InputError(f"{folder}: already holds a model; pass --overwrite to replace it")
    with model_folder(run_id) as source:
        folder.mkdir(parents=True, exist_ok=True)
        for name in (WEIGHTS, DESCRIPTION):
            shutil.copyfile(source / name, folder / name)
