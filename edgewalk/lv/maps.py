"""Running an image network for its answer."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from edgewalk.networks.blocks import device_of, mixed_precision
from edgewalk.networks.unet import SLICE_PLANES, Maps

OWN_SLICE = 1  # the channel of a network's input that lies between its two neighbours

CPU_BATCH_PIXELS = 24 * 96 * 96  # keeps activations in the processor's cache, and memory flat
GPU_BATCH_PIXELS = 16 * CPU_BATCH_PIXELS


class View(NamedTuple):
    """A way to show an image that should not change the answer."""

    flipped_axes: tuple[int, ...]  # of (n, c, y, x)
    swaps_neighbours: bool


VIEWS = (
    View(flipped_axes=(), swaps_neighbours=False),
    View(flipped_axes=(2, 3), swaps_neighbours=True),
    View(flipped_axes=(2,), swaps_neighbours=False),
    View(flipped_axes=(3,), swaps_neighbours=True),
)


def as_batch(images: np.ndarray, device: torch.device) -> Tensor:
    """Turn images (n, y, x, c) into a channels-last tensor (n, c, y, x)."""
    return torch.from_numpy(images).to(device).permute(0, 3, 1, 2)


@torch.no_grad()
def predict_maps(network: nn.Module, images: Tensor, views: int = 1, phases: int = 1) -> Maps:
    """Average the network's maps over the first `views` of `VIEWS`. The images start with three slices a phase."""
    network.eval()
    device = device_of(network)
    batch_pixels = CPU_BATCH_PIXELS if device.type == "cpu" else GPU_BATCH_PIXELS
    height, width = images.shape[-2:]
    batch_size = max(1, batch_pixels // (height * width))
    by_batch = []
    for batch in images.split(batch_size):
        by_view = [_predict_view(network, batch, view, phases, device) for view in VIEWS[:views]]
        by_batch.append(_combine(by_view, _mean))
    return _combine(by_batch, torch.cat)


def _predict_view(network: nn.Module, images: Tensor, view: View, phases: int, device: torch.device) -> Maps:
    """Show the network one view, and flip its maps back."""
    if view.swaps_neighbours:
        swapped = np.arange(phases * SLICE_PLANES).reshape(phases, -1)[:, ::-1].ravel().tolist()
        images = images[:, [*swapped, *range(len(swapped), images.shape[1])]]
    shown = images.flip(view.flipped_axes).contiguous(memory_format=torch.channels_last)
    with mixed_precision(device):
        maps = network(shown)
    flipped_back = [None if logits is None else logits.float().flip(view.flipped_axes) for logits in maps]
    return Maps(*flipped_back)


def _combine(answers: Sequence[Maps], join: Callable[[tuple[Tensor, ...]], Tensor]) -> Maps:
    """Join the answers' maps kind by kind. A kind that the network does not give stays None."""
    joined = [None if of_a_kind[0] is None else join(of_a_kind) for of_a_kind in zip(*answers, strict=True)]
    return Maps(*joined)


def _mean(tensors: Sequence[Tensor]) -> Tensor:
    return cast(Tensor, sum(tensors)) / len(tensors)
