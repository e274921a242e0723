"""Which model the user means."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from imaging.errors import InputError

SHIPPED = Path(__file__).parent / "weights"


@contextmanager
def model_folder(model: str | Path | None, task: str = "") -> Iterator[Path]:
    """The shipped weights, an exported folder, or a temporary copy of a run's model."""
    if model is None or model == "shipped":
        yield SHIPPED / task
    elif Path(model).is_dir():
        yield Path(model)
    else:
        from lightning_modules import store  # MLflow takes a second to import

        with store.artifact(str(model), "model") as folder:
            yield folder


def export(run_id: str, folder: Path, overwrite: bool = False) -> None:
    if (folder / "model.json").exists() and not overwrite:
        raise InputError(f"{folder}: already holds a model; pass --overwrite to replace it")
    with model_folder(run_id) as source:
        shutil.copytree(source, folder, dirs_exist_ok=True)
