"""The tracing paper's environment: eight moves on the pixel grid, until the agent is back near its first point."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from edgewalk.imaging.mri.stacks import PAPER_CROP_SIZE
from edgewalk.networks.blocks import resize
from edgewalk.rl.environment import Environment, StepResult, push
from edgewalk.rl.polygon_overlap import PolygonOverlap, edge_area
from edgewalk.rl.tracing_rewards import DROPPED_POINTS, clustering_penalty, edge_reward, iou_reward
from edgewalk.settings.lv import GridRules

NEIGHBOURS = [(1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1)]  # each action's (x, y)
WINDOW = 51  # the paper's: pixels a side of what the agent sees
TRAIL_POINTS = 50  # the past points that it sees, as in the authors' code
STARTS_A_SCENE = 64  # points of the true contour at which training episodes begin
LAST_PIXEL = PAPER_CROP_SIZE - 1

# The columns of a state, which checkpoints store. `AREAS` and `TRAIL` run from old to new.
SCENE = 0
STEPS = 1
FIRST_POINT = slice(2, 4)
AREAS = slice(4, 4 + 2 * (DROPPED_POINTS + 1))  # the two areas of `PolygonOverlap`, at each of the last few points
TRAIL = slice(AREAS.stop, AREAS.stop + 2 * TRAIL_POINTS)  # (x, y) of the last points
POSITION = slice(TRAIL.stop - 2, TRAIL.stop)  # the newest of them
STATE_SIZE = TRAIL.stop


class GridTracing(Environment):
    actions = len(NEIGHBOURS)

    def __init__(self, rules: GridRules, grey: Tensor, edge: Tensor, masks: Tensor | None = None) -> None:
        """`grey` and `edge` are (n, 1, y, x) at any size. Training also needs the true `masks`, (n, 368, 368)."""
        self.rules = rules
        self.device = grey.device
        self.max_steps = rules.max_steps
        self.reward_terms = tuple(rules.rewards)
        self.neighbours = torch.tensor(NEIGHBOURS, device=self.device)

        self.image_size = grey.shape[-1]
        close_up_layers = [grey]
        if "S" in rules.layers:
            close_up_layers.append(sobel(grey))
        if "C" in rules.layers:
            close_up_layers.append(resize(edge, self.image_size))
        # One row for each pixel of each scene, so that a single look-up cuts every window.
        self.pixels = torch.stack([layer.half().flatten() for layer in close_up_layers], dim=1)
        self.whole_edge = resize(edge, rules.patch).squeeze(1)

        self.overlap: PolygonOverlap | None = None
        if masks is not None:
            self.overlap = PolygonOverlap(masks)
            borders = [_border(mask) for mask in masks.cpu().numpy()]
            distances = np.stack([_distance_to(border) for border in borders])
            starts = np.stack([_starts_on(border) for border in borders])
            self.distance_to_border = torch.from_numpy(distances).to(self.device)
            self.starts = torch.from_numpy(starts).to(self.device)

    def start(self, first_points: Tensor, scene: Tensor | None = None) -> Tensor:
        """Begin an episode at each point. Without `scene`, there is one point for each scene."""
        if scene is None:
            scene = torch.arange(len(first_points), device=self.device)
        first_points = first_points.round()
        state = first_points.new_zeros(len(first_points), STATE_SIZE)
        state[:, SCENE] = scene
        state[:, FIRST_POINT] = first_points
        state[:, TRAIL] = first_points.repeat(1, TRAIL_POINTS)
        return state

    def training_start(self, count: int, generator: torch.Generator) -> Tensor:
        scene = self.random_index(len(self.starts), count, generator)
        start = self.random_index(STARTS_A_SCENE, count, generator)
        return self.start(self.starts[scene, start], scene)

    def observe(self, state: Tensor) -> Tensor:
        scene = state[:, SCENE].long()
        position = self.position(state)
        # A window that crosses the border is cut there and stretched. Its sides lie between pixels.
        corner = (position - WINDOW // 2).clamp(min=0) - 0.5
        far_corner = (position + WINDOW // 2).clamp(max=LAST_PIXEL) + 0.5
        extent = far_corner - corner

        layers = [self._close_up_layers(scene, corner, extent)]
        if "G" in self.rules.layers:
            layers.append(self.whole_edge[scene][..., None])
        if "P" in self.rules.layers:
            layers.append(self._past_points_layer(_trail(state), corner, extent))
        return torch.cat(layers, dim=3).permute(0, 3, 1, 2)

    def _close_up_layers(self, scene: Tensor, corner: Tensor, extent: Tensor) -> Tensor:
        """Sample each window at the nearest pixels, as (n, y, x, layer)."""
        patch = self.rules.patch
        size = self.image_size
        across = (torch.arange(patch, device=self.device) + 0.5) / patch
        in_crop = corner[..., None] + 0.5 + extent[..., None] * across
        x, y = (in_crop * (size / PAPER_CROP_SIZE)).long().unbind(dim=1)
        pixel = (scene[:, None, None] * size + y[:, :, None]) * size + x[:, None, :]
        return self.pixels.index_select(0, pixel.flatten()).view(len(scene), patch, patch, -1).float()

    def _past_points_layer(self, trail: Tensor, corner: Tensor, extent: Tensor) -> Tensor:
        """Mark the trail in each window as ones on zeros, as (n, y, x, 1)."""
        patch = self.rules.patch
        cells = ((trail - corner[:, None]) / extent[:, None] * patch).floor().long()
        visible = ((cells >= 0) & (cells < patch)).all(dim=2)
        x, y = cells.unbind(dim=2)
        # Points outside the window go to a spare slot: picking out the others would stall a GPU.
        spare_slot = patch**2
        slots = torch.where(visible, y * patch + x, spare_slot)
        marks = trail.new_zeros(len(trail), spare_slot + 1).scatter_(1, slots, 1.0)
        return marks[:, :spare_slot].view(-1, patch, patch, 1)

    def step(self, state: Tensor, action: Tensor) -> StepResult:
        rules = self.rules
        position = self.position(state)
        first_point = state[:, FIRST_POINT]
        steps = state[:, STEPS] + 1

        homing = steps > rules.homing_after
        nearly_home = homing & ((position - first_point).norm(dim=1) < rules.homing_radius)
        stride = torch.where(nearly_home, rules.homing_stride, rules.stride)
        next_position = (position + stride[:, None] * self.neighbours[action]).clamp(0, LAST_PIXEL)

        if self.overlap is None:  # without the truth, no area is shared with it
            added_areas = F.pad(edge_area(position, next_position)[:, None], (0, 1))
        else:
            added_areas = self.overlap.edge_areas(state[:, SCENE].long(), position, next_position, rules.stride)
        areas = _areas(state)[:, -1] + added_areas

        next_state = state.clone()
        next_state[:, STEPS] = steps
        next_state[:, AREAS] = push(state[:, AREAS], areas)
        next_state[:, TRAIL] = push(state[:, TRAIL], next_position)
        closed = self.is_closed(next_state)
        ended = closed | (steps >= rules.max_steps)
        terminal = torch.zeros_like(closed) if rules.bootstrap_closing else closed
        return StepResult(next_state, terminal, timed_out=ended & ~terminal)

    def is_closed(self, state: Tensor) -> Tensor:
        """Tell which walks are back at their first point, late enough and round enough area to end there."""
        rules = self.rules
        position = self.position(state)
        first_point = state[:, FIRST_POINT]
        is_home = (position - first_point).norm(dim=1) < rules.closing_radius
        enclosed_area = (_areas(state)[:, -1, 0] + edge_area(position, first_point)).abs()
        return is_home & (state[:, STEPS] > rules.homing_after) & (enclosed_area >= rules.closing_area)

    def rewards(self, state: Tensor, next_state: Tensor) -> Tensor:
        scene = next_state[:, SCENE].long()
        x, y = self.position(next_state).long().unbind(dim=1)
        terms = {
            "Rd": iou_reward(self.iou(next_state), self.iou(next_state, dropped=self.rules.iou_span)),
            "Re": self.rules.edge_weight * edge_reward(self.distance_to_border[scene, y, x].float()),
            "Rp": clustering_penalty(_trail(next_state), points_so_far=next_state[:, STEPS] + 1),
        }
        return torch.stack([terms[name] for name in self.reward_terms], dim=1)

    def iou(self, state: Tensor, dropped: int = 0) -> Tensor:
        """Compare the truth with the polygon walked so far, less its last `dropped` points."""
        assert self.overlap is not None
        last = -1 - dropped
        scene = state[:, SCENE].long()
        areas = _areas(state)[:, last]
        return self.overlap.iou(scene, areas, _trail(state)[:, last], state[:, FIRST_POINT], self.rules.signed_iou)

    def position(self, state: Tensor) -> Tensor:
        return state[..., POSITION]


def published_returns(walk: np.ndarray, mask: np.ndarray, stride: int) -> dict[str, float]:
    """Sum each reward over a finished walk (points, xy), as the paper defines it, whatever the agent learned from."""
    points = torch.from_numpy(walk).float().round()
    scene = torch.zeros(len(points), dtype=torch.long)
    overlap = PolygonOverlap(torch.from_numpy(mask)[None])
    # Row n is the walk after n steps. As in a state, the first point stands for those before it.
    steps = torch.arange(len(points))
    trail = points[(steps[:, None] + torch.arange(1 - TRAIL_POINTS, 1)).clamp(min=0)]
    areas = overlap.edge_areas(scene, trail[:, -2], points, samples=stride).cumsum(dim=0)
    iou = overlap.iou(scene, areas, points, first=points[0].expand_as(points))
    x, y = points.long().unbind(dim=1)
    terms = {
        "Rd": iou_reward(iou, iou[(steps - DROPPED_POINTS).clamp(min=0)]),
        "Re": edge_reward(torch.from_numpy(_distance_to(_border(mask)))[y, x].float()),
        "Rp": clustering_penalty(trail, points_so_far=steps + 1),
    }
    return {name: rewards[1:].sum().item() for name, rewards in terms.items()}


def sobel(grey: Tensor) -> Tensor:
    """Give the gradient's magnitude, scaled so that a step of 1 gives 1."""
    along_x = grey.new_tensor([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]) / 4
    kernels = torch.stack([along_x, along_x.T])[:, None]
    padded = F.pad(grey, (1, 1, 1, 1), mode="replicate")
    gradient_x, gradient_y = F.conv2d(padded, kernels).chunk(2, dim=1)
    return torch.hypot(gradient_x, gradient_y)


def _trail(state: Tensor) -> Tensor:
    return state[:, TRAIL].unflatten(1, (-1, 2))


def _areas(state: Tensor) -> Tensor:
    return state[:, AREAS].unflatten(1, (-1, 2))


def _border(mask: np.ndarray) -> np.ndarray:
    interior = cv2.erode(mask.astype(np.uint8), None, borderValue=0).astype(bool)
    return mask & ~interior


def _distance_to(border: np.ndarray) -> np.ndarray:
    distance = cv2.distanceTransform((~border).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return distance.astype(np.float16)


def _starts_on(border: np.ndarray) -> np.ndarray:
    """Pick (x, y) points evenly from the border's pixels."""
    y, x = np.nonzero(border)
    picked = np.linspace(0, len(x) - 1, STARTS_A_SCENE).astype(int)
    return np.stack([x[picked], y[picked]], axis=1).astype(np.float32)
