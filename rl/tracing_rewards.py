"""The tracing paper's three rewards, with its numbers. Distances are in pixels of its 368 crop."""

import torch
from torch import Tensor

DROPPED_POINTS = 5  # Rd compares the polygon with itself this many points ago; a state has room for no more
IOU_NOISE = 1e-6  # not the paper's: rounding changes the IoU by less than this along a straight line

EDGE_REACH = 10  # Re is paid within this distance of the true contour
EDGE_REWARD_A_PIXEL = 0.05

RECENT_POINTS = 20  # Rp looks at this many of the last points
HUDDLED_BELOW = 10  # their standard deviation, on the axis where it is larger
HUDDLE_PENALTY = -0.5


def iou_reward(iou: Tensor, earlier_iou: Tensor) -> Tensor:
    """Give Rd, the sign of the change in IoU."""
    change = iou - earlier_iou
    return torch.sign(change) * (change.abs() > IOU_NOISE)


def edge_reward(distance: Tensor) -> Tensor:
    """Give Re, which grows as the agent nears the true contour."""
    return EDGE_REWARD_A_PIXEL * (EDGE_REACH - distance).clamp(min=0)


def clustering_penalty(trail: Tensor, points_so_far: Tensor) -> Tensor:
    """Give Rp, the charge where the last points of `trail` (n, points, xy) huddle together."""
    spread = trail[:, -RECENT_POINTS:].std(dim=1, correction=0).amax(dim=1)
    huddled = (spread < HUDDLED_BELOW) & (points_so_far >= RECENT_POINTS)
    return HUDDLE_PENALTY * huddled
