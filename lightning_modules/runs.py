"""What LV and CSCR trainings do alike: name a run, start from given weights, and keep the model."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from imaging.errors import InputError
from imaging.tables import write_table
from lightning_modules import store
from lightning_modules.stages import training_device
from lightning_modules.tracking import Config, TrackedRun
from pipelines.model_files import Model, read_description

AnyModel = TypeVar("AnyModel", bound=Model)


def describe(config: Config, model: str, layout: str, simulated: bool) -> tuple[str, dict[str, object]]:
    """A run's name and tags, alike for every model so that they line up in MLflow."""
    tags = {key: config[key] for key in ("task", "preset", "budget", "seed", "fold")}
    tags |= {"model": config["variant"] or model, "dataset": layout, "simulated_data": str(simulated).lower()}
    tags["device"] = training_device(config["accelerator"]).type
    patients = config["task"] == "lv" and config["lv"]["train_patients"]
    return tags["model"] + f"-n{patients}" * bool(patients) + f"-fold{config['fold']}" * bool(config["fold"]), tags


def start_from(model: Model, folder: Path) -> None:
    source = type(model).load(folder, trainable=True).state_dict()
    wanted = model.state_dict()
    if any(name not in source or source[name].shape != tensor.shape for name, tensor in wanted.items()):
        raise InputError(
            "init: those weights belong to networks of another kind or size; use the preset that made them"
        )
    model.load_state_dict({name: source[name] for name in wanted})


def seen_patients(pseudonyms: list[str], init: Path | None) -> list[str]:
    """Kept with the weights, so that `evaluate` can leave these patients out."""
    return sorted({*pseudonyms, *(read_description(init).get("seen", []) if init else [])})


def keep(run: TrackedRun, model: AnyModel, identity: Config, device: str) -> AnyModel:
    """Log the model and load it back, so that scores are those of the weights as stored."""
    with TemporaryDirectory() as folder:
        model.save(Path(folder), identity | {"run_id": run.id})
        run.client.log_artifacts(run.id, folder, "model")
        stored = type(model).load(Path(folder), device)
    run.log_metrics({"parameters": sum(parameter.numel() for parameter in model.parameters())})
    return stored


def note_pseudonyms(data_key: str, names: dict[str, str]) -> None:
    """The way back from pseudonyms to names is kept on this computer, outside the store."""
    (store.home() / "pseudonyms").mkdir(parents=True, exist_ok=True)
    rows = [{"pseudonym": pseudonym, "patient": name} for pseudonym, name in names.items()]
    write_table(store.home() / "pseudonyms" / f"{data_key}.csv", ["pseudonym", "patient"], rows)
