"""A model on disk: `model.json` beside `weights.safetensors`. Loading one runs no code from it."""

import hashlib
import json
from pathlib import Path
from typing import Any, ClassVar, Self

import safetensors.torch
import torch
from torch import nn

from imaging.errors import InputError, first_line
from networks.blocks import fold_batch_norms

FORMAT_VERSION = 1
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"
Settings = dict[str, Any]


class Model(nn.Module):
    """Built from plain settings, which are all that `model.json` has to hold."""

    task: ClassVar[str]

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.identity: dict[str, Any] = {}

    def save(self, folder: Path, identity: dict[str, Any]) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # Convolution kernels are nearly all of the size and lose nothing that matters in half precision.
        tensors = {
            name: (tensor.half() if name.endswith("weight") and tensor.ndim == 4 else tensor).cpu().contiguous()
            for name, tensor in self.state_dict().items()
        }
        (folder / WEIGHTS).write_bytes(safetensors.torch.save(tensors))
        description = {"format_version": FORMAT_VERSION, "task": self.task, **identity, "settings": self.settings}
        (folder / DESCRIPTION).write_text(json.dumps(description, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: Path, device: str | torch.device = "cpu", trainable: bool = False) -> Self:
        description = read_description(folder)
        if description["task"] != cls.task:
            raise InputError(f"{folder}: this model is for the {description['task']} task, not {cls.task}")
        try:
            stored = (folder / WEIGHTS).read_bytes()
            model = cls(description.pop("settings"))
            model.load_state_dict(safetensors.torch.load(stored))
        except Exception as error:
            raise InputError(f"{folder}: the model is damaged ({first_line(error)})") from error
        if not all(tensor.isfinite().all() for tensor in model.state_dict().values()):
            raise InputError(f"{folder}: the model is damaged (its weights are not all finite)")
        model.identity = {key: description.get(key) for key in ("name", "run_id", "trained_on", "terms")}
        model.identity["sha256"] = hashlib.sha256(stored).hexdigest()
        if not trainable:
            fold_batch_norms(model)
        return model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def read_description(folder: Path) -> dict[str, Any]:
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        newer = description["format_version"] > FORMAT_VERSION
        description["task"] = str(description["task"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder}: no readable {DESCRIPTION}; make a model folder with `edgewalk export`") from error
    if newer:
        raise InputError(f"{folder}: this model needs a newer edgewalk (format {description['format_version']})")
    return description
