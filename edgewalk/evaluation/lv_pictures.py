"""Pictures of the tracer for MLflow: green is the label, orange the trace, the yellow ring its first point."""

from collections.abc import Sequence

import cv2
import numpy as np
import pandas as pd
import torch
from torch import nn

from edgewalk.evaluation.lv_scores import PaperCrops
from edgewalk.imaging import drawing
from edgewalk.imaging.contours import rescale
from edgewalk.imaging.mri.stacks import PAPER_CROP_SIZE
from edgewalk.lv.tracers import Trace
from edgewalk.rl.environment import Environment
from edgewalk.rl.radial_tracing import RadialTracing
from edgewalk.rl.rollout import rollout

SIDE, SHOWN = 240, 12


def traces_picture(crops: PaperCrops, traces: Sequence[Trace], table: pd.DataFrame, worst: bool = False) -> np.ndarray:
    spread = np.unique(np.linspace(0, len(traces) - 1, SHOWN).astype(int))
    tiles = []
    for index in table.f_measure.argsort().to_numpy()[:SHOWN] if worst else spread:
        picture = drawing.canvas(cv2.resize(crops.crops[index][..., 1], (SIDE, SIDE)) / 2 + 0.5)
        zoom, trace, row = SIDE / PAPER_CROP_SIZE, traces[index], table.iloc[index]
        drawing.draw_line(picture, rescale(crops.contours[index], zoom), drawing.TRUTH)
        drawing.draw_line(picture, rescale(trace.cavity, zoom), drawing.ANSWER, trace.closed)
        if len(trace.walk):
            drawing.draw_ring(picture, rescale(trace.walk[0], zoom), drawing.START)
        tiles.append(drawing.caption(picture, f"{row.patient} {row.phase} {row.slice}  F {row.f_measure:.3f}"))
    return drawing.tile(tiles, 4)


def states_picture(network: nn.Module, environment: Environment) -> np.ndarray:
    """What the agent saw, layer by layer, in the four states that it valued most and the four it valued least."""
    walks = rollout(network, environment, environment.training_start(32, torch.Generator(environment.device)))
    states, values = walks.states[:, :-1].flatten(0, 1), walks.values.flatten()
    order = [values.argsort(descending=True)[:400:100], values.argsort()[:400:100]]
    rows = []
    for name, chosen in zip(("high", "low"), order, strict=True):
        seen = environment.observe(states[chosen])
        layers = environment.as_layers(seen) if isinstance(environment, RadialTracing) else seen
        for state, value in zip(layers[:, :5].cpu().numpy(), values[chosen].tolist(), strict=True):
            cells = [
                drawing.canvas(cv2.resize(layer / 2 + 0.5, (110, 110), interpolation=cv2.INTER_NEAREST))
                for layer in state
            ]
            rows.append(drawing.caption(drawing.tile(cells, 5), f"{name} Q {value:.2f}"))
    half = len(rows) // 2
    return drawing.tile([row for pair in zip(rows[:half], rows[half:], strict=True) for row in pair], 2)
