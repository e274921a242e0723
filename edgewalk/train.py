"""`edgewalk train`: Hydra's launchers need a main function of their own that reads `sys.argv`."""

from contextlib import nullcontext
from typing import Any

import hydra
from omegaconf import DictConfig

from edgewalk.configuration import resolve
from edgewalk.models import model_folder


def train(config: dict[str, Any]) -> str:
    from lightning_modules.lv_training import train_lv

    with model_folder(config["init"], config["task"]) if config["init"] else nullcontext() as init:
        run = train_lv(config, init)
    m = run.client.get_run(run.id).data.metrics
    for k in sorted(m):
        if k.startswith("val") and any(w in k for w in ("f_m", "dice_", "ef_", "apd", "myo")) or "minutes" in k:
            print(k, round(m[k], 4))
    return run.id


@hydra.main("pkg://conf", "config", version_base="1.3")
def main(composed: DictConfig) -> None:
    train(resolve(composed))


if __name__ == "__main__":
    main()
