"""Pictures of the tracer for MLflow: green is the label, orange the trace, the yellow ring its first point."""

from collections.abc import Sequence

import cv2
import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from edgewalk.evaluation.lv_scores import PaperCrops
from edgewalk.imaging import drawing
from edgewalk.imaging.contours import rescale
from edgewalk.imaging.mri.stacks import PAPER_CROP_SIZE
from edgewalk.lv.maps import OWN_SLICE
from edgewalk.lv.tracers import Trace
from edgewalk.rl.environment import Environment
from edgewalk.rl.radial_tracing import RadialTracing
from edgewalk.rl.rollout import rollout

TRACES_SHOWN = 12
TRACES_A_ROW = 4
TRACE_SIDE = 240  # pixels

EPISODES_WALKED = 32
RANKS_SHOWN = slice(0, 400, 100)  # four states, spread out because those of neighbouring rank tend to look alike
LAYERS_SHOWN = 5
LAYER_SIDE = 110  # pixels


def traces_picture(crops: PaperCrops, traces: Sequence[Trace], table: pd.DataFrame, worst: bool = False) -> np.ndarray:
    """Draw an even spread of the traces or, with `worst`, those with the lowest F."""
    if worst:
        shown = table.f_measure.argsort().to_numpy()[:TRACES_SHOWN]
    else:
        shown = np.unique(np.linspace(0, len(traces) - 1, TRACES_SHOWN).astype(int))
    tiles = []
    for index in shown:
        picture = _draw_trace(crops.crops[index], crops.contours[index], traces[index])
        row = table.iloc[index]
        tiles.append(drawing.caption(picture, f"{row.patient} {row.phase} {row.slice}  F {row.f_measure:.3f}"))
    return drawing.tile(tiles, TRACES_A_ROW)


def _draw_trace(crop: np.ndarray, true_contour: np.ndarray, trace: Trace) -> np.ndarray:
    picture = _signed_canvas(cv2.resize(crop[..., OWN_SLICE], (TRACE_SIDE, TRACE_SIDE)))
    zoom = TRACE_SIDE / PAPER_CROP_SIZE
    drawing.draw_line(picture, rescale(true_contour, zoom), drawing.TRUTH)
    drawing.draw_line(picture, rescale(trace.cavity, zoom), drawing.ANSWER, trace.closed)
    if len(trace.walk):
        drawing.draw_ring(picture, rescale(trace.walk[0], zoom), drawing.START)
    return picture


def states_picture(network: nn.Module, env: Environment) -> np.ndarray:
    """Draw what the agent saw, layer by layer: states that it valued highly on the left, and lowly on the right."""
    start = env.training_start(EPISODES_WALKED, torch.Generator(env.device))
    walks = rollout(network, env, start)
    states = walks.states[:, :-1].flatten(0, 1)  # the last state of a walk has no value
    values = walks.values.flatten()
    highest = values.argsort(descending=True)[RANKS_SHOWN]
    lowest = values.argsort()[RANKS_SHOWN]
    left_column = _draw_states(env, states[highest], values[highest], "high")
    right_column = _draw_states(env, states[lowest], values[lowest], "low")
    tiles = []
    for left, right in zip(left_column, right_column, strict=True):
        tiles += [left, right]
    return drawing.tile(tiles, 2)


def _draw_states(env: Environment, states: Tensor, values: Tensor, name: str) -> list[np.ndarray]:
    """Draw each state as a strip of its first layers."""
    observations = env.observe(states)
    if isinstance(env, RadialTracing):
        observations = env.as_layers(observations)
    strips = []
    for layers, value in zip(observations[:, :LAYERS_SHOWN].cpu().numpy(), values.tolist(), strict=True):
        enlarged = [cv2.resize(layer, (LAYER_SIDE, LAYER_SIDE), interpolation=cv2.INTER_NEAREST) for layer in layers]
        strip = drawing.tile([_signed_canvas(layer) for layer in enlarged], LAYERS_SHOWN)
        strips.append(drawing.caption(strip, f"{name} Q {value:.2f}"))
    return strips


def _signed_canvas(image: np.ndarray) -> np.ndarray:
    """Make a picture to draw on, in which -1 is black and 1 is white."""
    return drawing.canvas(image / 2 + 0.5)
