"""From an ILM's output to a lesion and its first tips."""

import math
from dataclasses import dataclass, field

import cv2
import numpy as np
import torch

from edgewalk.imaging.contours import rescale
from edgewalk.imaging.oct.bscans import WIDTH, resized
from edgewalk.networks.blocks import device_of, mixed_precision
from edgewalk.networks.ilm import CELL, AnchorIlm, DenseIlm, LesionMaps, decode_tips
from edgewalk.results.doubt import DOUBTFUL_BELOW, Flag, confidence_left, flag

SIDES = ("left", "right")
DENSE_WIDTH = 768  # whole cells at every level of the network
SHORT_GAP = 3  # cells; a run of lesion columns carries on across it
# Between simulated pockets the chance of lesion falls under 0.03; where a roof touches the floor it stays over 0.1.
REATTACHED_BELOW = 0.05
TIP_REACH = 14.0  # pixels that a tip typically lies from the end of its run of columns
LEAST_RETINA = 0.6  # share of columns
DOUBTFUL_SPREAD = 4.0  # pixels; flags a third of simulated validation lesions, and 70% of their errors


def _no_tips() -> np.ndarray:
    return np.full((2, 2), np.nan)


@dataclass
class Finding:
    """In the prepared scan's pixels. Tips are (side, xy); one that is off the image is NaN."""

    is_retina: bool = True
    found: bool = False
    certainty: float = 1.0  # that there is a lesion, or that there is none
    tips: np.ndarray = field(default_factory=_no_tips)
    starts: np.ndarray = field(default_factory=_no_tips)  # the points that the last correction began from
    paths: list[np.ndarray] = field(default_factory=lambda: [np.zeros((0, 2))] * 2)
    spread: np.ndarray = field(default_factory=lambda: np.zeros(2))  # how far off each tip may be
    other_pockets: int = 0
    joined: bool = False  # the roof touches the floor between the tips
    height_line: np.ndarray = field(default_factory=_no_tips)  # the roof and floor where the fluid is deepest


def _network_input(image: np.ndarray, width: int, device: torch.device) -> tuple[torch.Tensor, np.ndarray]:
    small = resized(image, width, max(1, round(len(image) * width / WIDTH)))
    # Dark rows under a bright choroid would look like fluid, so the last row is repeated.
    padded = np.pad(small, ((0, -len(small) % 32), (0, 0)), "edge")
    return torch.from_numpy(padded).to(device).float()[None, None], np.divide(image.shape, small.shape)[::-1]


@torch.no_grad()
def find_with_anchors(network: AnchorIlm, image: np.ndarray, width: int) -> Finding:
    """The best anchor's tips. As in the paper, there is always an answer."""
    batch, zoom = _network_input(image, width, device_of(network))
    with mixed_precision(batch.device):
        found = network.eval()(batch)
    certainty, best = found.classes[0].softmax(1)[:, 1].max(0)
    tips = rescale(decode_tips(found.tips[0, best], found.anchors[best]).cpu().numpy().astype(float), zoom)
    return Finding(found=True, certainty=float(certainty), tips=tips.clip(0, np.array(image.shape[::-1]) - 1))


@torch.no_grad()
def find_with_maps(network: DenseIlm, image: np.ndarray) -> Finding:
    batch, zoom = _network_input(image, DENSE_WIDTH // 2, device_of(network))
    with mixed_precision(batch.device):
        padded = network.eval()(torch.cat([batch, batch.flip(3)]))
    rows = math.ceil(len(image) / zoom[1] * 2 / CELL)
    maps = LesionMaps(*(part[..., :rows, :] for part in padded))
    # The scan and its mirror image are both read, so that either gives the same answer.
    logits = (maps.pocket.logsumexp(1), maps.retina, maps.fluid, maps.heat)
    columns, retina, fluid, heat = (torch.stack([m[0], m[1].flip(-1)]).sigmoid().cpu().numpy() for m in logits)
    heat[1] = heat[1, ::-1].copy()
    votes = maps.votes.cpu().numpy()
    votes = (votes[0] + votes[1, ::-1, ..., ::-1] * np.array([-1, 1])[:, None, None]) / 2
    lesion = columns.mean(0)
    if (retina.mean(0) > 0.5).any(0).mean() < LEAST_RETINA:
        return Finding(is_retina=False)
    pockets = pockets_of(lesion)
    if not pockets:
        return Finding(certainty=float(1 - np.sort(lesion)[-4:].mean() / 2))
    first, last = pockets[0][0][0], pockets[0][-1][1]
    finding = Finding(found=True, certainty=float(np.sort(lesion[first : last + 1])[-6:].mean()))
    finding.other_pockets, finding.joined = len(pockets) - 1, len(pockets[0]) > 1
    for side, end in enumerate((first, last)):
        tip, finding.spread[side] = _tip(heat[:, side].mean(0), votes[side], lesion, end, side)
        finding.tips[side] = rescale(tip, zoom / 2)
    finding.height_line = rescale(_deepest(fluid.mean(0), first, last), zoom * CELL / 2)
    return finding


def pockets_of(lesion: np.ndarray) -> list[list[tuple[int, int]]]:
    """Each pocket, the widest first, as the first and last cells of its sure runs of lesion columns."""
    inside = np.nonzero(lesion > 0.5)[0]
    pockets: list[list[tuple[int, int]]] = []
    for run in np.split(inside, np.nonzero(np.diff(inside) > SHORT_GAP + 1)[0] + 1):
        if (lesion[run] > 0.8).sum() >= 4:
            if not pockets or lesion[pockets[-1][-1][1] : run[0]].min() < REATTACHED_BELOW:
                pockets.append([])
            pockets[-1].append((int(run[0]), int(run[-1])))
    return sorted(pockets, key=lambda runs: runs[0][0] - runs[-1][1])


def _tip(heat: np.ndarray, votes: np.ndarray, lesion: np.ndarray, end: int, side: int) -> tuple[np.ndarray, float]:
    """The votes of the cells near a run's end, weighed by their heat, and how much the evidence is spread."""
    x, y = (np.arange(cells) * CELL + (CELL - 1) / 2 for cells in heat.shape[::-1])
    away = x - x[end]
    # Columns that are only perhaps lesion are how far the true end may be, so they add up to a spread.
    unsure = float((np.minimum(lesion, 1 - lesion) * (abs(away) < 100)).sum() * CELL)
    weight = heat * np.exp(-0.5 * (away / TIP_REACH) ** 2)
    if end == (len(lesion) - 1 if side else 0) and weight.max() < 0.4:
        return np.full(2, np.nan), unsure
    row, column = np.unravel_index(cv2.blur(weight, (3, 3)).argmax(), weight.shape)
    weight = weight**2 * (abs(y - y[row]) <= 12)[:, None] * (abs(x - x[column]) <= 24) + 1e-30
    points = votes + np.stack(np.meshgrid(x, y))
    tip = (points * weight).sum((1, 2)) / weight.sum()
    return tip, unsure + 4 * (1 - float(heat[row, column]))


def _deepest(fluid: np.ndarray, first: int, last: int) -> np.ndarray:
    """In cells. Only the largest body of fluid counts, not cysts above it."""
    part = fluid[:, first : last + 1]
    count, labels, stats, _ = cv2.connectedComponentsWithStats((part > 0.2).astype(np.uint8))
    if count < 2:
        return _no_tips()
    part = part * cv2.dilate((labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()).astype(np.uint8), None)
    column = int(cv2.blur(part.sum(0)[None], (3, 1)).argmax())
    depth = part[:, column].sum()
    middle = part[:, column] @ np.arange(len(part)) / depth
    return np.array([[first + column, middle - depth / 2], [first + column, middle + depth / 2]])


def tip_confidence(spread: np.ndarray) -> np.ndarray:
    return DOUBTFUL_BELOW ** (spread / DOUBTFUL_SPREAD)


def judge(finding: Finding) -> tuple[float, list[Flag]]:
    """The scan's confidence and flags."""
    flags = [flag("not_oct")] * (not finding.is_retina) + [flag("unsure_lesion")] * (finding.certainty < DOUBTFUL_BELOW)
    sureness = tip_confidence(finding.spread)
    for side, tip, sure in zip(SIDES, finding.tips, sureness, strict=True) if finding.found else ():
        flags += [flag("runs_off", side)] * bool(np.isnan(tip[0])) + [flag("unsure_tip", side)] * bool(
            sure < DOUBTFUL_BELOW
        )
    flags += [flag("other_pockets", finding.other_pockets + 1)] * bool(finding.other_pockets)
    flags += [flag("joined_pockets")] * finding.joined
    return confidence_left(float(min(finding.certainty, *sureness)), flags), flags
