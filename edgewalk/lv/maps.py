"""Running an image network for its answer."""

import numpy as np
import torch
from torch import Tensor, nn

from edgewalk.networks.blocks import device_of, mixed_precision
from edgewalk.networks.unet import Maps

PIXELS_A_BATCH = 24 * 96 * 96  # keeps activations in the processor's cache, and memory flat
VIEW_FLIPS: list[tuple[int, ...]] = [(), (2, 3), (2,), (3,)]


def as_batch(images: np.ndarray, device: torch.device) -> Tensor:
    """(n, y, x, c) as a channels-last tensor."""
    return torch.from_numpy(images).to(device).permute(0, 3, 1, 2)


@torch.no_grad()
def predict_maps(network: nn.Module, images: Tensor, views: int = 1) -> Maps:
    """The mean over flipped views; every second view also swaps the neighbouring slices."""
    network.eval()
    device = device_of(network)
    per_batch = max(1, PIXELS_A_BATCH * (1 if device.type == "cpu" else 16) // images[0, 0].numel())
    parts = []
    for batch in images.split(per_batch):
        answers = []
        for view, flips in enumerate(VIEW_FLIPS[:views]):
            shown = batch[:, [2, 1, 0, *range(3, batch.shape[1])]] if view % 2 else batch
            with mixed_precision(device):
                maps = network(shown.flip(flips).contiguous(memory_format=torch.channels_last))
            answers.append([None if m is None else m.float().flip(flips) for m in maps])
        parts.append([None if same[0] is None else sum(same) / views for same in zip(*answers, strict=True)])
    return Maps(*(None if same[0] is None else torch.cat(same) for same in zip(*parts, strict=True)))
