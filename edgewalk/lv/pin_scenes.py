"""What the pin agent learns from: the networks' own errors, pinned by a simulated reader.

The shares and ranges here are judgements of what the agent will meet in use.
"""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from edgewalk.errors import InputError
from edgewalk.lv.pin_tracer import OUTER_KIND, RIGHT_KIND, PinTracer, pin_views
from edgewalk.lv.tracers import Examples, centres_of_mass
from edgewalk.networks.unet import CAVITY_MAP, OUTER_MAP
from edgewalk.rl.pin_curves import Pins, at_turns, ray_turns, through_pins
from edgewalk.rl.pinned_tracing import (
    LOGIT_SCALE,
    OWN_REGION,
    Guides,
    PinnedTracing,
    PinScenes,
    guides_of,
    level_radii,
)
from edgewalk.rl.radial_tracing import LARGEST_RADIUS, true_radii
from edgewalk.settings.lv import PinRules

POOR_BELOW = 0.92  # Dice; the contours that a reader would correct
SCORED_PINS = 3

WEIGHT_BY_PIN_COUNT = {1: 2.0, 2: 1.0, 3: 1.0, 6: 0.3}
POOR_SHORTFALL = 0.12  # from Dice 1; contours count by the square of their shortfall, up to this one
KEPT_FROM_WEIGHT = 0.3  # better contours are thinned out, to save time and memory
SMALLEST_MEAN_RADIUS = 2.0  # below it, nothing is labelled
LEAST_FOUND = 0.15  # of the true area; a network that covers less has drawn nothing to correct
DRAWS = 1_000_000  # entries of the list from which episodes draw their scenes

# A contour is traced in one crop and pinned in another, so it never lies quite on the level of the logits.
WOBBLE = 0.015  # the spread of its radii's logarithm
SPOILED_SHARE = 0.04  # of contours: those that are far from it, as a painted or a carried one may be
SPOILED_WOBBLE = 0.2
WOBBLE_WAVES = 4
CARELESS_SHARE = 0.25  # of readers: those who pin a poor point, and not always the worst


class Contours(NamedTuple):
    """Traced contours beside the true ones."""

    views: Tensor
    kind: Tensor
    unpinned: Tensor  # the true one where none is found; spoiled, that stands for one lent by another slice
    truth: Tensor
    is_found: Tensor

    def only(self, kept: Tensor) -> Contours:
        return Contours(*(field[kept] for field in self))


def radial_dice(radii: Tensor, truth: Tensor) -> Tensor:
    """Score contours (n, ray) against true ones round the same centres."""
    return 2 * radii.minimum(truth).square().sum(dim=1) / (radii.square() + truth.square()).sum(dim=1)


def traced_contours(examples: Examples, kind: int, rays: int) -> Contours:
    """Read one kind of contour from the maps of the crops in which it is labelled."""
    crops, maps, masks = examples
    assert maps.region is not None
    own = OUTER_MAP if kind == OUTER_KIND else CAVITY_MAP
    logits, mask = maps.region[:, own], masks[:, own]
    is_found = ((logits > 0) & (mask > 0.5)).sum(dim=(1, 2)) > LEAST_FOUND * mask.sum(dim=(1, 2))
    centres = centres_of_mass(logits.where(is_found[:, None, None], mask.logit(eps=1e-3)))
    if kind == RIGHT_KIND:  # its crops are cut round the best centre
        centres = torch.full_like(centres, (crops.shape[-1] - 1) / 2)
    views = pin_views(crops, maps, kind, centres, rays)
    truth = true_radii(mask, centres, rays)
    unpinned = level_radii(views[..., OWN_REGION].float() * LOGIT_SCALE, 0).where(is_found[:, None], truth)
    contours = Contours(views, torch.full_like(is_found, kind, dtype=torch.long), unpinned, truth, is_found)
    return contours.only(truth.mean(dim=1) > SMALLEST_MEAN_RADIUS)


def with_next_pin(pins: Pins, radii: Tensor, truth: Tensor, attention: Tensor | float = 1) -> Pins:
    """Add a pin on the true contour, on the ray where `radii` is furthest from it, as weighed by `attention`."""
    worst = ((radii - truth).abs() * attention).argmax(dim=1, keepdim=True)
    turns = ray_turns(truth).gather(1, worst)
    added = Pins(turns, at_turns(truth, turns), torch.ones_like(worst, dtype=torch.bool))
    return Pins(*(torch.cat(pair, dim=1) for pair in zip(pins, added, strict=True)))


def no_pins(like: Tensor) -> Pins:
    return Pins(like[:, :0], like[:, :0], like[:, :0].bool())


def training_environment(rules: PinRules, batches: Iterable[Contours], generator: torch.Generator) -> PinnedTracing:
    """Pin each contour several times over, and gather all into one environment that favours the poor ones."""
    views, guides, truths, weights = [], [], [], []
    view_count = 0
    for batch in batches:
        if not len(batch.truth):
            continue
        batch, weight = _poor_ones(_wobbled(batch, generator), generator)
        if not len(weight):
            continue
        view = torch.arange(len(weight), device=weight.device)
        careless = _uniform(weight[:, None], generator) < CARELESS_SHARE
        pins, radii = no_pins(batch.truth), batch.unpinned
        for count in range(1, max(WEIGHT_BY_PIN_COUNT) + 1):
            attention = torch.where(careless, _uniform(radii, generator) ** 8, 1)
            pins = with_next_pin(pins, radii, batch.truth, attention)
            radii = through_pins(batch.unpinned, pins)
            if count in WEIGHT_BY_PIN_COUNT:
                made = guides_of(batch.views, PinScenes(view, batch.kind, batch.unpinned, pins))
                guides.append(made._replace(view=view + view_count))
                truths.append(batch.truth)
                weights.append(weight * WEIGHT_BY_PIN_COUNT[count])
        views.append(batch.views)
        view_count += len(view)
    if not weights:
        raise InputError("the networks drew no contour for the pin agent to learn from; raise lv.pins.scenes")
    drawn = torch.multinomial(torch.cat(weights), DRAWS, replacement=True, generator=generator)
    joined = Guides(*map(torch.cat, zip(*guides, strict=True)))
    return PinnedTracing(rules, torch.cat(views), joined, torch.cat(truths), drawn)


def shortfalls_removed(tracer: PinTracer, batches: Iterable[Contours]) -> dict[str, float]:
    """Score the agent and the control on the poor contours, by the share of their shortfall that pins remove."""
    contours = Contours(*map(torch.cat, zip(*batches, strict=True)))
    is_poor = radial_dice(contours.unpinned, contours.truth) < POOR_BELOW
    if not is_poor.any():
        return {"shortfall_left": 0}
    views, kind, unpinned, truth, _ = contours.only(is_poor)
    shortfall = (1 - radial_dice(unpinned, truth)).sum()
    scores = {}
    for name in ("agent", "control"):
        pins, radii = no_pins(truth), unpinned
        for count in range(1, SCORED_PINS + 1):
            pins = with_next_pin(pins, radii, truth)
            radii = tracer.retrace(views, kind, unpinned, pins) if name == "agent" else through_pins(unpinned, pins)
            scores[f"{name}/removed_by_{count}"] = 1 - float((1 - radial_dice(radii, truth)).sum() / shortfall)
    return {"shortfall_left": 1 - scores["agent/removed_by_1"]} | scores


def _poor_ones(batch: Contours, generator: torch.Generator) -> tuple[Contours, Tensor]:
    """Keep all poor contours and some good ones, each with its weight."""
    weight = ((1 - radial_dice(batch.unpinned, batch.truth)) / POOR_SHORTFALL).clamp(max=1).square()
    kept = _uniform(weight, generator) * KEPT_FROM_WEIGHT < weight
    return batch.only(kept), weight[kept].clamp(min=KEPT_FROM_WEIGHT)


def _wobbled(batch: Contours, generator: torch.Generator) -> Contours:
    """Bend contours by a few random waves: most of them a little, and some a lot."""
    radii = batch.unpinned
    waves = torch.randn(len(radii), WOBBLE_WAVES, dtype=torch.cfloat, generator=generator, device=radii.device)
    waves /= torch.arange(1, WOBBLE_WAVES + 1, device=radii.device)
    bends = torch.fft.irfft(waves, radii.shape[1], norm="forward")
    is_spoiled = (_uniform(radii[:, :1], generator) < SPOILED_SHARE) | ~batch.is_found[:, None]
    spread = WOBBLE + (SPOILED_WOBBLE - WOBBLE) * is_spoiled
    return batch._replace(unpinned=(radii * (spread * bends).exp()).clamp(max=LARGEST_RADIUS))


def _uniform(like: Tensor, generator: torch.Generator) -> Tensor:
    return torch.rand(like.shape, generator=generator, device=like.device)
