"""Training: the agents' loops, data preparation, whole runs, `evaluate` and `compare`."""

import contextlib
import copy
import io
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional as F

from benchmarks.timing import command_cost, seconds_of, table
from edgewalk.cscr.model import CscrModel
from edgewalk.datamodules.simulation.cardiac_phantom import phantom_stack
from edgewalk.datamodules.simulation.files import write_nifti
from edgewalk.lightning_modules.dqn import DQNModule
from edgewalk.lv.tracers import Examples, GridTracer, RadialTracer
from edgewalk.networks.blocks import mixed_precision
from edgewalk.networks.unet import Maps
from edgewalk.rl.key_points import WINDOW, KeyPointSearch
from edgewalk.rl.q_learning import td_loss
from edgewalk.settings.composition import compose
from edgewalk.settings.lv import AGENT_FEATURES
from edgewalk.tracking import store
from edgewalk.training.lv import LVTask
from edgewalk.training.procedure import train

# The tracer alone, cut to what reaches the paper's F. The paper's crop needs no locator.
SPRINT = [
    "lv.locator.steps=1",
    "lv.locator.epochs=1",
    "lv.network.steps=550",
    "lv.agent.steps=3000",
    "lv.agent.scenes=768",
]


def trained(*overrides: str) -> str:
    with contextlib.redirect_stdout(io.StringIO()):
        return train(compose(overrides))


def _loop(task: str, preset: str, device: torch.device, *overrides: str) -> tuple[DQNModule, Callable[[], None]]:
    """An agent at its full size on made-up scenes, and one update of it."""
    run = compose([f"task={task}", f"preset={preset}", "budget=full", f"{task}.agent.steps=1000", *overrides])
    settings = run.lv.agent if task == "lv" else run.cscr.agent
    world: Any
    network: Any
    if task == "lv":
        size, tracer = run.lv.crop.size, (GridTracer if preset == "paper" else RadialTracer)(run.lv.agent)
        across = torch.linspace(-2, 2, size, device=device)
        region = (20 * (1 - torch.hypot(across, across[:, None]))).expand(64, 2, -1, -1)
        maps = Maps(region, -region.abs(), torch.rand(64, AGENT_FEATURES, size, size, device=device))
        network, world = tracer.network, tracer.training_environment([Examples(region.tanh(), maps, region.sigmoid())])
    else:
        model, windows = (
            CscrModel(run.cscr.for_model()),
            torch.randint(255, (1000, WINDOW, WINDOW), dtype=torch.uint8, device=device),
        )
        network = next(iter(model.agents.values()))
        world = KeyPointSearch(model.rules, windows, torch.full((1000, 2), WINDOW / 2, device=device))
    module = DQNModule(network.to(device, memory_format=torch.channels_last), world, settings, 0, lambda _: {}).eval()
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)

    def update() -> None:
        with mixed_precision(device) if settings.mixed_precision else contextlib.nullcontext():
            batch = module.replay.sample(settings.batch_size, module.generator)
            loss, _ = td_loss(network, module.target, world, batch, settings.discount, True)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    return module, update


def _each(work: Callable[[], object], count: int, device: torch.device) -> float:
    def several() -> None:
        for _ in range(count):
            work()
        if device.type == "cuda":
            torch.cuda.synchronize()

    return seconds_of(several) / count


def _stored_patch_update(module: DQNModule, device: torch.device) -> Callable[[], None]:
    """The plain way: float32, with every state's patch kept in replay."""
    online = copy.deepcopy(module.online).to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    target, optimiser = copy.deepcopy(online).eval(), torch.optim.Adam(online.parameters())
    patches, actions = torch.rand(21_000, 5, 51, 51, device=device), torch.randint(8, (256, 1), device=device)

    def update() -> None:
        rows = torch.randint(len(patches) - 1, (256,), device=device)
        with torch.no_grad():
            following = patches[rows + 1]
            wanted = 0.9 * target(following).gather(1, online.eval()(following).argmax(1, keepdim=True))
        optimiser.zero_grad()
        F.mse_loss(online.train()(patches[rows]).gather(1, actions), wanted).backward()
        optimiser.step()

    return update


def agents_table(device: torch.device) -> str:
    rows: list[list[Any]] = []
    for task, job in (("lv", "Tracer"), ("cscr", "Key-point agent")):
        written = [f"{task}.agent.environments=1", f"{task}.agent.update_every=1"]
        loops = {"the paper's loop as written": ("paper", written), "default": ("default", [])}
        loops["the paper's, 64 environments"] = ("paper", [f"{task}.agent.environments=64", written[1]])
        reference = 0.0
        for label, (preset, overrides) in loops.items():
            module, update = _loop(task, preset, device, *overrides)
            count = 3 if (task, preset, device.type) == ("lv", "paper", "cpu") else 50
            step, learn = (_each(work, count, device) for work in (module.advance, update))
            rate = len(module.state) / (step + learn)
            reference = reference or rate
            rows.append([f"{job}, {label}", rate, 1 / (step + learn), rate / reference])
    module, update = _loop("lv", "paper", device, "lv.agent.environments=256")
    module.advance()
    own, plain = (_each(work, 3, device) for work in (update, _stored_patch_update(module, device)))
    updates = [["edgewalk", 1000 * own, 1.0], ["float32 with a replay of stored patches", 1000 * plain, plain / own]]
    loops_table = table(
        [f"Loop on {device.type}", "Environment steps a second", "Updates a second", "Times the paper's loop"], rows
    )
    return (
        loops_table
        + "\n"
        + table(["One batch-256 update of the paper's Next-P-Net", "ms", "Times edgewalk's"], updates)
    )


def runs_table(work: Path, data: Path | None) -> str:
    if data is None:
        for patient in range(30):
            for phase, name in enumerate(("ed", "es")):
                voxels, labels, spacing = phantom_stack(patient, phase, 224)
                write_nifti(work / "data/images" / str(patient) / f"{name}.nii.gz", voxels, spacing)
                write_nifti(work / "data/masks" / str(patient) / f"{name}.nii.gz", labels == 1, spacing)
    root = data or work / "data"
    common = [f"data='{root}'", "accelerator=cpu"]
    shutil.rmtree(store.home() / "cache", ignore_errors=True)
    preparation = seconds_of(lambda: LVTask(compose(common)), 1, warm_up=False)
    rows: list[list[Any]] = [["Prepare the data, without a cache", preparation, "", ""]]
    runs: list[str] = []
    for label, overrides in (("`train budget=quick`", []), ("`train`, tracer alone", SPRINT)):
        cost = command_cost("train", *common, *overrides, f"experiment=bench{len(runs)}")
        (run,) = store.connect().search_runs([store.experiment_id(store.connect(), f"bench{len(runs)}")])
        runs.append(run.info.run_id)
        rows.append(
            [
                f"{label}, with scoring",
                *cost,
                " / ".join(f"{run.data.metrics[f'{part}/f_measure']:.4f}" for part in ("val", "test")),
            ]
        )
    seconds = 60 * (run.data.metrics["training/network/minutes"] + run.data.metrics["training/agent/minutes"])
    rows.append(["of which from random weights to the tracer", seconds, "", rows[-1][-1]])
    rows.append(["`evaluate`", *command_cost("evaluate", runs[0], "--data", root), ""])
    rows.append(["`compare`, two runs, with plots", *command_cost("compare", *runs, "-o", work / "compared"), ""])
    return table([f"On {root.name if data else 'simulated scans'}", "Seconds", "Peak MB", "F, validation / test"], rows)
