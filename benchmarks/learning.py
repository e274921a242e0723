"""Training: the agents' loops, data preparation, whole runs, `evaluate` and `compare`."""

import contextlib
import copy
import io
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn import functional as F

from benchmarks.timing import Cost, command_cost, seconds_of, table
from edgewalk.cscr.model import CscrModel
from edgewalk.datamodules.simulation.cardiac_phantom import phantom_stack
from edgewalk.datamodules.simulation.files import write_nifti
from edgewalk.lightning_modules.dqn import DQNModule
from edgewalk.lv.tracers import Examples, GridTracer, RadialTracer
from edgewalk.networks.blocks import mixed_precision
from edgewalk.networks.unet import CONTOURS, Maps
from edgewalk.rl.environment import Environment
from edgewalk.rl.key_points import WINDOW, KeyPointSearch
from edgewalk.rl.q_learning import td_loss
from edgewalk.settings.composition import compose
from edgewalk.settings.cscr import CscrSettings
from edgewalk.settings.lv import AGENT_FEATURES, LVSettings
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
CALLS_A_TIMING = 50
SLOW_CALLS_A_TIMING = 3  # an update of the paper's Next-P-Net takes about half a second on a CPU


class Loop(NamedTuple):
    """The two halves of an agent's training step, without Lightning round them."""

    module: DQNModule  # its `advance` steps the environments
    update: Callable[[], None]


class TimedRun(NamedTuple):
    id: str
    cost: Cost
    metrics: dict[str, float]

    @property
    def f_measures(self) -> str:
        return f"{self.metrics['val/f_measure']:.4f} / {self.metrics['test/f_measure']:.4f}"


def trained(*overrides: str) -> str:
    """Train without printing. Returns the run's id."""
    with contextlib.redirect_stdout(io.StringIO()):
        return train(compose(overrides))


def agents_table(device: torch.device) -> str:
    rows = _loop_rows("lv", "Tracer", device) + _loop_rows("cscr", "Key-point agent", device)
    heading = [f"Loop on {device.type}", "Environment steps a second", "Updates a second", "Times the paper's loop"]
    return table(heading, rows) + "\n" + _update_table(device)


def _loop_rows(task: str, agent_name: str, device: torch.device) -> list[list[Any]]:
    """Time a task's loops, and compare each with the first."""
    update_each_step = f"{task}.agent.update_every=1"
    loops = [
        ("the paper's loop as written", "paper", [f"{task}.agent.environments=1", update_each_step]),
        ("default", "default", []),
        ("the paper's, 64 environments", "paper", [f"{task}.agent.environments=64", update_each_step]),
    ]
    rows = []
    step_rates = []
    for label, preset, overrides in loops:
        module, update = _loop(task, preset, device, *overrides)
        is_slow = task == "lv" and preset == "paper" and device.type == "cpu"
        calls = SLOW_CALLS_A_TIMING if is_slow else CALLS_A_TIMING
        seconds = _seconds_a_call(module.advance, calls, device) + _seconds_a_call(update, calls, device)
        step_rate = module.settings.environments / seconds
        step_rates.append(step_rate)
        rows.append([f"{agent_name}, {label}", step_rate, 1 / seconds, step_rate / step_rates[0]])
    return rows


def _update_table(device: torch.device) -> str:
    module, update = _loop("lv", "paper", device, "lv.agent.environments=256")
    module.advance()  # gives replay something to sample
    own_seconds = _seconds_a_call(update, SLOW_CALLS_A_TIMING, device)
    plain_seconds = _seconds_a_call(_stored_patch_update(module, device), SLOW_CALLS_A_TIMING, device)
    return table(
        ["One batch-256 update of the paper's Next-P-Net", "ms", "Times edgewalk's"],
        [
            ["edgewalk", 1000 * own_seconds, 1.0],
            ["float32 with a replay of stored patches", 1000 * plain_seconds, plain_seconds / own_seconds],
        ],
    )


def _loop(task: str, preset: str, device: torch.device, *overrides: str) -> Loop:
    """Set an agent up at its full size, on made-up scenes."""
    run = compose([f"task={task}", f"preset={preset}", "budget=full", f"{task}.agent.steps=1000", *overrides])
    settings = run.lv.agent if task == "lv" else run.cscr.agent
    network, env = _tracer(run.lv, device) if task == "lv" else _key_point_agent(run.cscr, device)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    module = DQNModule(network, env, settings, seed=0, validate=lambda _: {}).eval()
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)

    def update() -> None:
        with mixed_precision(device) if settings.mixed_precision else contextlib.nullcontext():
            batch = module.replay.sample(settings.batch_size, module.generator)
            loss, _ = td_loss(network, module.target, env, batch, settings.discount, double=True)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    return Loop(module, update)


def _tracer(settings: LVSettings, device: torch.device) -> tuple[nn.Module, Environment]:
    """Build a tracer's network, and an environment of round cavities."""
    tracer = GridTracer(settings.agent) if settings.agent.walk == "grid" else RadialTracer(settings.agent)
    scenes = 64
    size = settings.crop.size
    across = torch.linspace(-2, 2, size, device=device)
    disc_logits = 20 * (1 - torch.hypot(across, across[:, None]))
    region = disc_logits.expand(scenes, CONTOURS, -1, -1)
    features = torch.rand(scenes, AGENT_FEATURES, size, size, device=device)
    examples = Examples(crops=region.tanh(), maps=Maps(region, -region.abs(), features), masks=region.sigmoid())
    return tracer.network, tracer.training_environment([examples])


def _key_point_agent(settings: CscrSettings, device: torch.device) -> tuple[nn.Module, Environment]:
    """Build a key-point agent's network, and an environment of noise."""
    model = CscrModel(settings.for_model())
    scenes = 1000
    windows = torch.randint(255, (scenes, WINDOW, WINDOW), dtype=torch.uint8, device=device)
    tips = torch.full((scenes, 2), WINDOW / 2, device=device)
    first_agent = next(iter(model.agents.values()))
    return first_agent, KeyPointSearch(settings.agent.rules, windows, tips)


def _stored_patch_update(module: DQNModule, device: torch.device) -> Callable[[], None]:
    """Build the plain way to update: float32, with every state's patch kept in replay."""
    settings = module.settings
    online = copy.deepcopy(module.online).to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    target = copy.deepcopy(online).eval()
    optimiser = torch.optim.Adam(online.parameters())
    _, *patch_shape = module.env.observe(module.state).shape
    patches = torch.rand(settings.replay, *patch_shape, device=device)
    actions = torch.randint(module.env.actions, (settings.batch_size, 1), device=device)

    def update() -> None:
        rows = torch.randint(len(patches) - 1, (settings.batch_size,), device=device)
        with torch.no_grad():
            next_patches = patches[rows + 1]
            next_actions = online.eval()(next_patches).argmax(dim=1, keepdim=True)
            td_target = settings.discount * target(next_patches).gather(1, next_actions)
        q_taken = online.train()(patches[rows]).gather(1, actions)
        optimiser.zero_grad()
        F.mse_loss(q_taken, td_target).backward()
        optimiser.step()

    return update


def _seconds_a_call(work: Callable[[], object], calls: int, device: torch.device) -> float:
    def several_calls() -> None:
        for _ in range(calls):
            work()
        if device.type == "cuda":
            torch.cuda.synchronize()

    return seconds_of(several_calls) / calls


def runs_table(work: Path, data: Path | None) -> str:
    root = data or _write_phantoms(work / "data")
    common = [f"data='{root}'", "accelerator=cpu"]
    shutil.rmtree(store.home() / "cache", ignore_errors=True)
    preparation_seconds = seconds_of(lambda: LVTask(compose(common)), repeats=1, warm_up=False)
    quick = _timed_training("bench0", *common)
    sprint = _timed_training("bench1", *common, *SPRINT)
    tracer_minutes = sprint.metrics["training/network/minutes"] + sprint.metrics["training/agent/minutes"]
    evaluate_cost = command_cost("evaluate", quick.id, "--data", root)
    compare_cost = command_cost("compare", quick.id, sprint.id, "-o", work / "compared")
    return table(
        [f"On {root.name if data else 'simulated scans'}", "Seconds", "Peak MB", "F, validation / test"],
        [
            ["Prepare the data, without a cache", preparation_seconds, "", ""],
            ["`train budget=quick`, with scoring", *quick.cost, quick.f_measures],
            ["`train`, tracer alone, with scoring", *sprint.cost, sprint.f_measures],
            ["of which from random weights to the tracer", 60 * tracer_minutes, "", sprint.f_measures],
            ["`evaluate`", *evaluate_cost, ""],
            ["`compare`, two runs, with plots", *compare_cost, ""],
        ],
    )


def _write_phantoms(folder: Path, patients: int = 30, size: int = 224) -> Path:
    for patient in range(patients):
        for phase, name in enumerate(("ed", "es")):
            voxels, labels, spacing = phantom_stack(patient, phase, size)
            cavity = labels == 1
            write_nifti(folder / "images" / str(patient) / f"{name}.nii.gz", voxels, spacing)
            write_nifti(folder / "masks" / str(patient) / f"{name}.nii.gz", cavity, spacing)
    return folder


def _timed_training(experiment: str, *overrides: str) -> TimedRun:
    """Run `edgewalk train` in an experiment of its own, by which the run is found again."""
    cost = command_cost("train", *overrides, f"experiment={experiment}")
    client = store.connect()
    (run,) = client.search_runs([store.experiment_id(client, experiment)])
    return TimedRun(run.info.run_id, cost, run.data.metrics)
