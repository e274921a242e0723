"""From Hydra's composed configuration to the plain one that a run uses and logs."""

import itertools
from pathlib import Path
from typing import Any

import yaml
from omegaconf import DictConfig, OmegaConf

import conf
from imaging.errors import InputError
from networks.backbones import SHORT_NAMES

BUDGETS = ("smoke", "quick", "full")
TASKS = ("lv", "cscr")
AT_LEAST = {"steps": 1, "epochs": 1, "batch_size": 1, "devices": 1, "environments": 1, "train_patients": 1}
AT_LEAST |= {"seed": 0, "workers": 0, "fold": 0, "label": 1, "wall_label": 1}
# Under 17, the last stride of the paper's agent meets a 1x1 map, where bfloat16 gradients on a CPU are wrong.
AT_LEAST |= {"lv.agent.grid.patch": 17}

OmegaConf.register_new_resolver("by_budget", lambda *values, _root_: values[BUDGETS.index(_root_.budget)], replace=True)


def resolve(composed: DictConfig) -> dict[str, Any]:
    for key, allowed in (("budget", BUDGETS), ("task", TASKS)):
        if composed[key] not in allowed:
            raise InputError(f"{key}={composed[key]} is not one of {', '.join(allowed)}")
    config: Any = OmegaConf.to_container(composed, resolve=True)
    _check_counts(config, "")
    config["data"] = None if config["data"] in (None, "") else str(Path(str(config["data"])).expanduser())
    return {key: value for key, value in config.items() if key not in TASKS or key == config["task"]}


def _check_counts(section: dict[str, Any], prefix: str) -> None:
    for key, value in section.items():
        if isinstance(value, dict):
            _check_counts(value, f"{prefix}{key}.")
            continue
        least = AT_LEAST.get(prefix + key, AT_LEAST.get(key))
        if least is not None and value is not None and not (isinstance(value, int) and value >= least):
            raise InputError(f"{prefix}{key}={value} must be a whole number of at least {least}")


def study_plan(name: str) -> dict[str, Any]:
    studies = yaml.safe_load((Path(conf.__file__).parent / "studies.yaml").read_text(encoding="utf-8"))
    if name not in studies:
        raise InputError(f"there is no study {name!r}; choose from {', '.join(studies)}")
    plan = {"base": [], "models": {}, "sweep": None, "published": {}} | studies[name]
    thresholds = OmegaConf.load(Path(conf.__file__).parent / "cscr" / "default.yaml").gbcm_settings
    # The ILMs come first and then one backbone's agents, so that parallel jobs do not wait for each other.
    grid = itertools.product((False, True), SHORT_NAMES, plan.get("corrections", {}))
    for gbcm, backbone, correction in sorted(grid, key=lambda one: (one[0], one[2] != "Base")):
        label = SHORT_NAMES[backbone] + "-T{threshold}-P{patch}".format(**thresholds[backbone]) * gbcm
        label += f"-{correction}" * (correction != "Base" or not gbcm)
        plan["models"][label] = [f"cscr.ilm.backbone={backbone}", f"cscr.gbcm={gbcm}", *plan["corrections"][correction]]
    return plan
