"""The tracing paper's world: eight moves on the pixel grid, until the agent is back near its first point."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from edgewalk.imaging.mri.stacks import PAPER_CROP_SIZE
from edgewalk.networks.blocks import resize
from edgewalk.rl.environment import Environment, Transition
from edgewalk.rl.tracing_rewards import DROPPED_POINTS, PolygonOverlap, clustering_penalty, edge_reward, iou_reward
from edgewalk.settings.lv import GridRules

TRAIL_POINTS = 50
SCENE, STEPS, FIRST = 0, 1, slice(2, 4)
TERMS = slice(4, 4 + 2 * (DROPPED_POINTS + 1))  # running sums for the IoU, at each of the last six points
TRAIL = slice(TERMS.stop, TERMS.stop + 2 * TRAIL_POINTS)
NEIGHBOURS = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)]
WINDOW = 51


class GridTracing(Environment):
    actions = len(NEIGHBOURS)

    def __init__(self, rules: GridRules, grey: Tensor, edge: Tensor, masks: Tensor | None = None) -> None:
        """`grey` and `edge` are (n, 1, y, x) at any size; `masks` is (n, 368, 368)."""
        self.rules, self.device, self.max_steps = rules, grey.device, rules.max_steps
        self.reward_terms = tuple(rules.rewards)
        self.size = grey.shape[-1]
        local = [grey]
        if "S" in rules.layers:
            local.append(sobel(grey))
        if "C" in rules.layers:
            local.append(resize(edge, self.size))
        self.pixels = torch.stack([layer.half().flatten() for layer in local], 1)
        self.whole_edge = resize(edge, rules.patch)[:, 0]
        self.neighbours = torch.tensor(NEIGHBOURS, device=self.device)
        self.overlap = None
        if masks is not None:
            self.overlap = PolygonOverlap(masks)
            distances, starts = zip(*map(_distance_and_starts, masks.cpu().numpy()), strict=True)
            self.distance = torch.from_numpy(np.stack(distances)).to(self.device)
            self.true_points = torch.from_numpy(np.stack(starts)).to(self.device)

    def start(self, first_points: Tensor, scene: Tensor | None = None) -> Tensor:
        state = first_points.new_zeros(len(first_points), TRAIL.stop)
        state[:, SCENE] = torch.arange(len(state), device=self.device) if scene is None else scene
        state[:, FIRST] = first_points.round()
        state[:, TRAIL] = first_points.round().repeat(1, TRAIL_POINTS)
        return state

    def training_start(self, count: int, generator: torch.Generator) -> Tensor:
        scene, point = (self.random_index(size, count, generator) for size in self.true_points.shape[:2])
        return self.start(self.true_points[scene, point], scene)

    def observe(self, state: Tensor) -> Tensor:
        scene, here, patch = state[:, SCENE].long(), self.position(state), self.rules.patch
        # A window that crosses the border is cut there and stretched.
        low = (here - WINDOW // 2).clamp(min=0) - 0.5
        side = (here + WINDOW // 2).clamp(max=PAPER_CROP_SIZE - 1) + 0.5 - low
        across = (torch.arange(patch, device=self.device) + 0.5) / patch
        samples = (low[..., None] + 0.5 + side[..., None] * across) * (self.size / PAPER_CROP_SIZE)
        x, y = samples.long().unbind(1)
        rows = (scene[:, None, None] * self.size + y[:, :, None]) * self.size + x[:, None]
        layers = [self.pixels.index_select(0, rows.flatten()).view(*rows.shape, -1).float()]
        if "G" in self.rules.layers:
            layers.append(self.whole_edge[scene][..., None])
        if "P" in self.rules.layers:
            cells = ((_trail(state) - low[:, None]) / side[:, None] * patch).floor().long()
            visible = ((cells >= 0) & (cells < patch)).all(2)
            slots = torch.where(visible, cells[..., 1] * patch + cells[..., 0], patch**2)
            past = state.new_zeros(len(state), patch**2 + 1).scatter_(1, slots, 1.0)
            layers.append(past[:, :-1].view(-1, patch, patch, 1))
        return torch.cat(layers, 3).permute(0, 3, 1, 2)

    def step(self, state: Tensor, action: Tensor) -> Transition:
        rules, here, first = self.rules, self.position(state), state[:, FIRST]
        steps = state[:, STEPS] + 1
        homing = steps > rules.homing_after
        near = homing & ((here - first).norm(dim=1) < rules.homing_radius)
        stride = torch.where(near, rules.homing_stride, rules.stride)
        there = (here + stride[:, None] * self.neighbours[action]).clamp(0, PAPER_CROP_SIZE - 1)
        terms = state[:, TERMS]
        added = self.overlap.term(state[:, SCENE].long(), here, there, rules.stride) if self.overlap else 0
        parts = [
            state[:, :1],
            steps[:, None],
            first,
            terms[:, 2:],
            terms[:, -2:] + added,
            state[:, TRAIL][:, 2:],
            there,
        ]
        closed = homing & ((there - first).norm(dim=1) < rules.closing_radius)
        return Transition(torch.cat(parts, 1), closed, ~closed & (steps >= rules.max_steps))

    def iou(self, state: Tensor, dropped: int = 0) -> Tensor:
        """Of the polygon walked so far, less its last `dropped` points."""
        assert self.overlap is not None
        terms = state[:, TERMS].unflatten(1, (-1, 2))[:, -1 - dropped]
        return self.overlap.iou(state[:, SCENE].long(), terms, _trail(state)[:, -1 - dropped], state[:, FIRST])

    def rewards(self, state: Tensor, following: Tensor) -> Tensor:
        x, y = self.position(following).long().T
        terms = {
            "Rd": iou_reward(self.iou(following), self.iou(following, DROPPED_POINTS)),
            "Re": edge_reward(self.distance[following[:, SCENE].long(), y, x].float()),
            "Rp": clustering_penalty(_trail(following), following[:, STEPS] + 1),
        }
        return torch.stack([terms[name] for name in self.reward_terms], 1)

    def position(self, state: Tensor) -> Tensor:
        return state[..., -2:]


def sobel(grey: Tensor) -> Tensor:
    along_x = grey.new_tensor([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 4
    gradient = F.conv2d(F.pad(grey, (1, 1, 1, 1), "replicate"), torch.stack([along_x, along_x.T])[:, None])
    return torch.hypot(gradient[:, :1], gradient[:, 1:])


def _trail(state: Tensor) -> Tensor:
    return state[:, TRAIL].unflatten(1, (-1, 2))


def _distance_and_starts(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's distance to the mask's border, and 64 points of that border."""
    border = mask & ~cv2.erode(mask.astype(np.uint8), None, borderValue=0).astype(bool)
    distance = cv2.distanceTransform((~border).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    points = np.argwhere(border)[:, ::-1]
    return distance.astype(np.float16), points[np.linspace(0, len(points) - 1, 64).astype(int)].astype(np.float32)
