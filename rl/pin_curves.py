"""Contours in polar form that pass through pins, by geometry alone.

A contour is a radius on each ray, as in `radial_tracing`. A pin may lie between two rays.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from edgewalk.rl.radial_tracing import LARGEST_RADIUS, SMALLEST_GAP

NUGGET = 1e-5  # keeps the covariance of two pins that nearly coincide invertible


class Pins(NamedTuple):
    """The pins of n contours, each field (n, pin). Contours with fewer pins than the others leave some unused."""

    turns: Tensor  # the angle, as a share of a lap
    radii: Tensor
    used: Tensor


class Kernel(NamedTuple):
    """How alike a contour's errors are at two angles: a part that fades with the angle, and one that does not."""

    reach: float  # the share of a lap over which the first falls to 1/e
    shared: float  # the second's share of the variance

    def covariance(self, turns: Tensor, other_turns: Tensor) -> Tensor:
        apart = (turns[:, :, None] - other_turns[:, None, :] + 0.5) % 1 - 0.5
        return (1 - self.shared) * (-apart.abs() / self.reach).exp() + self.shared


# The best of a grid (docs/experiments.md), at one pin and at three, on the cavities under Dice 0.92 of ACDC's and M&Ms'
# validation patients. The agent moves relative to this curve, so stored weights depend on it.
CONTROL = Kernel(reach=0.14, shared=0.15)
# Takes up what the agent misses at a pin, within a few rays of it. A judgement.
NARROW = Kernel(reach=0.03, shared=0)


def ray_turns(like: Tensor) -> Tensor:
    """Give the angle of each ray of contours (n, ray)."""
    count, rays = like.shape
    return (torch.arange(rays, device=like.device) / rays).expand(count, rays)


def at_turns(values: Tensor, turns: Tensor) -> Tensor:
    """Interpolate values (n, ray) at angles (n, pin)."""
    rays = values.shape[1]
    place = turns % 1 * rays
    before = place.long()
    return torch.lerp(values.gather(1, before % rays), values.gather(1, (before + 1) % rays), place - before)


def pin_weights(pins: Pins, turns: Tensor, kernel: Kernel) -> Tensor:
    """Give each pin's weight at each angle, as (n, angle, pin), in the mean of a Gaussian process."""
    both_used = pins.used[:, :, None] & pins.used[:, None, :]
    among_pins = kernel.covariance(pins.turns, pins.turns) * both_used
    among_pins += torch.diag_embed(torch.where(pins.used, NUGGET, 1.0))
    to_angles = kernel.covariance(pins.turns, turns) * pins.used[:, :, None]
    return torch.linalg.solve(among_pins, to_angles).mT


def through_pins(radii: Tensor, pins: Pins, kernel: Kernel = CONTROL) -> Tensor:
    """Spread the pins' distances from contours (n, ray) round them. With `CONTROL`, this is the geometric control."""
    residuals = pins.radii - at_turns(radii, pins.turns)
    moves = pin_weights(pins, ray_turns(radii), kernel) @ residuals[..., None]
    return (radii + moves.squeeze(2)).clamp(SMALLEST_GAP, LARGEST_RADIUS)
