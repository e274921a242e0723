"""A model on disk: `model.json` beside `weights.safetensors`. Loading one runs no code from it."""

import json
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import safetensors.torch
import torch
from pydantic import BaseModel, Field, ValidationError
from torch import Tensor, nn

from edgewalk.errors import InputError, first_line, prefix_errors
from edgewalk.files import atomic_write, check_format_version, sha256
from edgewalk.networks.blocks import fold_batch_norms
from edgewalk.settings.base import Settings

FORMAT_VERSION = 1
DESCRIPTION = "model.json"
WEIGHTS = "weights.safetensors"


class Provenance(BaseModel, frozen=True, defer_build=True):
    """Where weights came from. The field names are keys of `model.json`."""

    name: str | None = None
    trained_on: str | None = None
    terms: str | None = None
    seen: list[str] = []  # pseudonyms of the training and validation patients, who stay out of test scores
    # By pseudonym, the fingerprints of their images, which know them again in other files.
    fingerprints: dict[str, Annotated[str, Field(pattern=r"^([0-9a-f]{64} ?)*$")]] = {}
    held_out: list[str] = []  # pseudonyms of its test scans, which were compared with those images in full
    run_id: str | None = None


class Description(Provenance, frozen=True):
    """All of `model.json` but its format version."""

    task: str
    settings: dict[str, Any]  # validated by the task's own class


class Model[ModelSettings: Settings](nn.Module):
    """Networks that are built from settings alone, so that those are all that `model.json` has to hold."""

    task: ClassVar[str]
    settings_type: type[ModelSettings]

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__()
        self.settings = settings
        self.provenance = Provenance()
        self.weights_sha256 = ""

    @property
    def identity(self) -> dict[str, Any]:
        """What a result records of the model that made it."""
        named = {key: getattr(self.provenance, key) for key in ("name", "run_id", "trained_on", "terms")}
        return named | {"sha256": self.weights_sha256}

    def save(self, folder: Path, provenance: Provenance) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        tensors = {name: _for_storage(name, tensor) for name, tensor in self.state_dict().items()}
        description = {
            "format_version": FORMAT_VERSION,
            "task": self.task,
            **provenance.model_dump(),
            "settings": self.settings.plain(),
        }
        with atomic_write(folder / WEIGHTS) as path:
            path.write_bytes(safetensors.torch.save(tensors))
        with atomic_write(folder / DESCRIPTION) as path:
            path.write_text(json.dumps(description, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, device: str | torch.device = "cpu", trainable: bool = False) -> Self:
        """Read a model folder. Unless the model is to be `trainable`, it is made faster in ways that prevent that."""
        description = read_description(folder)
        if description.task != cls.task:
            raise InputError(f"{folder}: this model is for the {description.task} task, not {cls.task}")
        with prefix_errors(folder / DESCRIPTION):
            settings = cls.settings_type.parse(description.settings)  # type: ignore[misc]
        try:
            stored = (folder / WEIGHTS).read_bytes()
            tensors = safetensors.torch.load(stored)
            model = cls(settings)
        except Exception as error:
            raise InputError(f"{folder}: the model is damaged ({first_line(error)})") from error
        if misfit := _first_misfit(model.state_dict(), tensors):
            raise InputError(
                f"{folder}: the settings in {DESCRIPTION} describe other networks than {WEIGHTS} holds ({misfit}); "
                "restore its widths, backbone and agent, or export the model again"
            )
        model.load_state_dict(tensors)
        if not all(tensor.isfinite().all() for tensor in model.state_dict().values()):
            raise InputError(f"{folder}: the model is damaged (its weights are not all finite)")
        model.provenance = Provenance(**description.model_dump(exclude={"task", "settings"}))
        model.weights_sha256 = sha256(stored)
        if not trainable:
            fold_batch_norms(model)
        return model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def _first_misfit(needed: dict[str, Tensor], stored: dict[str, Tensor]) -> str | None:
    """Name a tensor that only one side has, or that has two shapes."""
    for name, tensor in needed.items():
        if name not in stored:
            return f"it lacks {name}"
        if stored[name].shape != tensor.shape:
            return f"{name} is {list(stored[name].shape)}, not {list(tensor.shape)}"
    return next((f"{name} is left over" for name in stored if name not in needed), None)


def _for_storage(name: str, tensor: Tensor) -> Tensor:
    # Convolution kernels are nearly all of the size, and lose nothing that matters in half precision.
    is_kernel = name.endswith("weight") and tensor.ndim == 4
    return (tensor.half() if is_kernel else tensor).cpu().contiguous()


def read_description(folder: Path) -> Description:
    path = folder / DESCRIPTION
    try:
        content = json.loads(path.read_bytes())
        version = content["format_version"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder}: no readable {DESCRIPTION}; make a model folder with `edgewalk export`") from error
    check_format_version(path, version, FORMAT_VERSION)
    try:
        return Description.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{path}: {problem['loc'][0]} is damaged ({problem['msg']})") from None
