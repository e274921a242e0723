"""From Hydra's composed configuration to the plain one that a run uses and logs."""

from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

import conf
from imaging.errors import InputError

BUDGETS = ("smoke", "quick", "full")
TASKS = ("lv", "cscr")
CONF = Path(conf.__file__).parent


def resolve(composed: DictConfig) -> dict[str, Any]:
    for key, allowed in (("budget", BUDGETS), ("task", TASKS)):
        if composed[key] not in allowed:
            raise InputError(f"{key}={composed[key]} is not one of {', '.join(allowed)}")
    config = _for_budget(OmegaConf.to_container(composed, resolve=True), composed.budget)
    return {key: value for key, value in config.items() if key not in TASKS or key == config["task"]}


def _for_budget(value: Any, budget: str) -> Any:
    if not isinstance(value, dict):
        return value
    if set(value) == set(BUDGETS):
        return value[budget]
    return {key: _for_budget(inner, budget) for key, inner in value.items()}
