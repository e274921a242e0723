"""Running either kind of ILM on a prepared scan, to find a lesion and its first tips."""

import math

import numpy as np
import torch
from torch import Tensor

from edgewalk.cscr.finding import Finding
from edgewalk.cscr.lesion_maps import Evidence, read_evidence
from edgewalk.imaging.contours import rescale
from edgewalk.imaging.oct.bscans import WIDTH, resized
from edgewalk.networks.blocks import device_of, mixed_precision
from edgewalk.networks.ilm import CELL, FLUID_CELL, AnchorIlm, DenseIlm, LesionMaps, decode_tips

COARSEST_STRIDE = 32  # of either ILM, in the pixels of its input
DENSE_WIDTH = 768  # whole cells at every level of the network
LESION_CLASS = 1  # of an anchor; the other is the background


def clip_to_image(points: np.ndarray, image: np.ndarray) -> np.ndarray:
    height, width = image.shape
    return points.clip(0, np.array([width - 1, height - 1]))


@torch.no_grad()
def find_with_anchors(network: AnchorIlm, image: np.ndarray, width: int) -> Finding:
    """Take the best anchor's tips. As in the paper, there is always an answer."""
    batch, zoom = _network_input(image, width, device_of(network))
    with mixed_precision(batch.device):
        detections = network.eval()(batch)
    lesion_chances = detections.classes[0].softmax(1)[:, LESION_CLASS]
    certainty, best = lesion_chances.max(0)
    tips_in_input = decode_tips(detections.tips[0, best], detections.anchors[best])
    tips = rescale(tips_in_input.cpu().numpy().astype(float), zoom)
    return Finding(found=True, certainty=float(certainty), tips=clip_to_image(tips, image), outlines=None)


@torch.no_grad()
def evidence_of(network: DenseIlm, image: np.ndarray) -> tuple[Evidence, np.ndarray]:
    """Map the scan and its mirror image together, so that either gives the same answer. Also returns the maps' zoom."""
    half_size, half_size_zoom = _network_input(image, DENSE_WIDTH // 2, device_of(network))
    with mixed_precision(half_size.device):
        padded_maps = network.eval()(torch.cat([half_size, half_size.flip(3)]))
    zoom = half_size_zoom / 2  # the maps are in the pixels of a scan that is `DENSE_WIDTH` wide
    _, zoom_y = zoom
    height = round(len(image) / zoom_y)
    maps = LesionMaps._make(padded[..., : math.ceil(height / CELL), :] for padded in padded_maps)
    return _average_views(maps._replace(fluid=padded_maps.fluid[:, : height // FLUID_CELL])), zoom


def find_with_maps(network: DenseIlm, image: np.ndarray) -> Finding:
    # Unless it is wary, an ILM without the fine head is sure of a quarter of its errors on OCTDL's training patients.
    return read_evidence(*evidence_of(network, image), is_wary=network.fine_head is None)


def _network_input(image: np.ndarray, width: int, device: torch.device) -> tuple[Tensor, np.ndarray]:
    """Shrink the scan to a batch of one. Also returns the factors, for x and y, that lead back to the scan."""
    scan_height, scan_width = image.shape
    height = max(1, round(scan_height * width / WIDTH))
    # Dark rows under a bright choroid would look like fluid, so the last row is repeated.
    extra_rows = -height % COARSEST_STRIDE
    padded = np.pad(resized(image, width, height), ((0, extra_rows), (0, 0)), "edge")
    batch = torch.from_numpy(padded).to(device).float()[None, None]
    return batch, np.array([scan_width / width, scan_height / height])


def _average_views(maps: LesionMaps) -> Evidence:
    """Average the maps of a scan with those of its mirror image, in which the two sides have changed places."""
    heat, mirrored_heat = _chances_by_view(maps.heat)
    votes, mirrored_votes = maps.votes.cpu().numpy()
    reverse_x = np.array([-1, 1])[:, None, None]
    return Evidence(
        lesion_by_view=_chances_by_view(maps.pocket.logsumexp(1)),
        retina=_chances_by_view(maps.retina).mean(0),
        fluid=_chances_by_view(maps.fluid).mean(0),
        heat=(heat + np.flip(mirrored_heat, 0)) / 2,
        votes=(votes + np.flip(mirrored_votes, (0, -1)) * reverse_x) / 2,
        hole=_chances_by_view(maps.hole).mean(0),
        upside_down=_chances_by_view(maps.upside_down).mean(0),
    )


def _chances_by_view(logits: Tensor) -> np.ndarray:
    """Turn both views' logits into chances, with the mirror image's columns put back in the scan's order."""
    plain, mirrored = logits
    return torch.stack([plain, mirrored.flip(-1)]).sigmoid().cpu().numpy()
