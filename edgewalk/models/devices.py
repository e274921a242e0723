"""Choosing where networks run, and saying why a GPU cannot be used."""

import warnings

import torch

from edgewalk.console import tell
from edgewalk.errors import InputError, first_line

OTHER_BUILD = "If it is too old for this torch, install a build that supports it (pytorch.org/get-started)"


def gpu_fault(count: int = 1) -> str | None:
    """Say why torch cannot compute on the first `count` GPUs, if it cannot. It also lists those that it cannot use."""
    for index in range(count):
        try:
            with warnings.catch_warnings(action="ignore"):  # torch says the same at length
                _compute_on(torch.device("cuda", index))
        except Exception as error:
            return f"torch {torch.__version__} cannot compute on GPU {index} ({first_line(error)[:100]}). {OTHER_BUILD}"
    return None


def _compute_on(device: torch.device) -> None:
    torch.ones(1, device=device).add(1).item()


def check_device(device: str) -> None:
    """Refuse a device that inference cannot run on."""
    if device != "cpu" and not (device == "cuda" and torch.cuda.is_available()):
        raise InputError(f"the device {device!r} is not available; use cpu")
    if device == "cuda" and (fault := gpu_fault()):
        raise InputError(f"{fault}, or use --device cpu")


def training_device(accelerator: str, devices: int) -> torch.device:
    """Choose the GPU if it is allowed and works, or else the CPU. Only `auto` falls back."""
    if accelerator == "cpu":
        return torch.device("cpu")
    if not torch.cuda.is_available():
        if accelerator == "cuda":
            raise InputError("accelerator=cuda is not available here; use auto or cpu")
        return torch.device("cpu")

    present = torch.cuda.device_count()
    if devices > present:
        raise InputError(
            f"devices={devices} needs {devices} GPUs, and this computer has {present}; "
            f"use devices={present}, or accelerator=cpu"
        )
    fault = gpu_fault(devices)
    if fault is None:
        return torch.device("cuda")
    if accelerator == "cuda":
        raise InputError(f"{fault}, or use accelerator=cpu")
    tell(f"Training on the CPU: {fault}.")
    return torch.device("cpu")
