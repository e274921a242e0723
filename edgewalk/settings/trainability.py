"""Settings that are each allowed, and together cannot be trained as they say.

These checks are for runs alone. A stored model opens whatever schedule it was trained on.
"""

import math
from collections.abc import Sequence

from edgewalk.errors import InputError
from edgewalk.settings.lv import TRACER, NetworkSettings, TracerSettings
from edgewalk.settings.run import RunSettings
from edgewalk.settings.stages import DQNSettings, StageSettings

BACKBONE_HALVINGS = 5  # ResNets and MobileNets end at a stride of 32


def check_trainable(settings: RunSettings) -> None:
    """Check the stages that the run trains. Raises `InputError` with the keys that disagree."""
    if settings.task == "lv":
        _check_lv(settings)
    else:
        _check_cscr(settings)


def _check_lv(settings: RunSettings) -> None:
    lv = settings.lv
    _check_steps("lv.locator", lv.locator)
    _check_steps("lv.network", lv.network)
    locator_halvings = len(lv.locator.widths) - 1
    _check_batch("lv.locator", lv.locator, settings.devices, "lv.locator.patch", [lv.locator.patch], locator_halvings)
    network = lv.for_model(settings.model, has_walls=True).network
    _check_crop(network, lv.crop.size, settings.devices)
    if settings.model != TRACER:
        return
    _check_agent("lv.agent", lv.agent)
    if lv.pins:
        _check_agent("lv.pins", lv.pins)
        if lv.pins.alone and not settings.init:
            raise InputError("lv.pins.alone=true needs init=, the model that is to get a pin agent")
    if lv.agent.walk == "grid":
        _check_grid(lv.agent)


def _check_grid(agent: TracerSettings) -> None:
    grid = agent.grid
    _check_batch("lv.agent", agent, 1, "lv.agent.grid.patch", [grid.patch], BACKBONE_HALVINGS)  # in one process
    if grid.homing_after >= grid.max_steps:
        raise InputError(
            f"lv.agent.grid.homing_after={grid.homing_after} must be below lv.agent.grid.max_steps={grid.max_steps}, "
            "or no contour can close"
        )


def _check_crop(network: NetworkSettings, size: int, devices: int) -> None:
    levels = len(network.widths)
    match network.architecture:
        case "compact":
            halvings = levels - 1
        case "unet" | "unetplusplus" | "fcn8s":
            halvings = levels
        case "attention_unet":
            halvings = levels - 1
            if size < 2**halvings:
                raise InputError(
                    f"lv.crop.size={size} must be at least {2**halvings} for {levels} attention_unet widths"
                )
            size -= size % 2**halvings  # its pooling rounds down
        case _:
            return
    _check_batch("lv.network", network, devices, "lv.crop.size", [size], halvings)


def _check_cscr(settings: RunSettings) -> None:
    cscr = settings.cscr
    ilm = cscr.ilm
    _check_steps("cscr.ilm", ilm)
    if ilm.backbone:
        _check_batch("cscr.ilm", ilm, settings.devices, "cscr.ilm.input", ilm.input, BACKBONE_HALVINGS)
    else:
        _check_batch("cscr.ilm", ilm, settings.devices, "cscr.ilm.crop", ilm.crop, len(ilm.widths))
    if cscr.agents:
        _check_agent("cscr.agent", cscr.agent)


def _check_steps(section: str, stage: StageSettings) -> None:
    fewest = stage.epochs * stage.blocks_an_epoch
    if stage.steps is None or stage.steps >= fewest:
        return
    message = f"{section}.steps={stage.steps} must be at least {fewest} for {section}.epochs={stage.epochs}"
    if most_epochs := stage.steps // stage.blocks_an_epoch:
        message += f"; raise it, or set {section}.epochs={most_epochs}"
    raise InputError(message)


def _check_agent(section: str, agent: DQNSettings) -> None:
    _check_steps(section, agent)
    if agent.steps and agent.update_every > agent.steps:
        raise InputError(
            f"{section}.update_every={agent.update_every} must be at most {section}.steps={agent.steps}, "
            "or the agent never learns"
        )
    must_fit = {"prefill": agent.prefill, "batch_size": agent.batch_size, "environments": agent.environments}
    if too_large := [f"{section}.{name}={count}" for name, count in must_fit.items() if count > agent.replay]:
        raise InputError(f"{section}.replay={agent.replay} must be at least {' and '.join(too_large)}")


def _check_batch(
    section: str, stage: StageSettings, devices: int, size_key: str, sides: Sequence[int], halvings: int
) -> None:
    """Batch norm needs two values a channel, which one image does not give once it is halved to a single pixel."""
    fewest = 2 * devices
    if stage.batch_size < fewest and math.ceil(max(sides) / 2**halvings) == 1:
        raise InputError(
            f"{section}.batch_size={stage.batch_size} must be at least {fewest} where the network shrinks an image "
            f"to one pixel; raise it or {size_key}"
        )
