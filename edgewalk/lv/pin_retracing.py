"""Retracing one contour of one slice through its pins, by the agent or by the geometric control."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from edgewalk.imaging.mri.stacks import Stack, box_of, crop_input, located_box
from edgewalk.imaging.windows import Window
from edgewalk.lv.answer import Part, SliceContours
from edgewalk.lv.locating import VIEW_SIDE_MULTIPLE, locate_slices
from edgewalk.lv.maps import as_batch, predict_maps
from edgewalk.lv.model import LVModel
from edgewalk.lv.pin_rays import Rays, as_pins, even_turns, lap_from, pulled, spread, turns_with
from edgewalk.lv.pin_tracer import CAVITY_KIND, OUTER_KIND, RIGHT_KIND, pin_views
from edgewalk.lv.right_ventricle import as_crops_and_maps, cut_right, right_planes, right_window
from edgewalk.networks.blocks import device_of
from edgewalk.networks.unet import Maps
from edgewalk.rl.pin_curves import CONTROL, NARROW, Kernel
from edgewalk.rl.radial_tracing import LARGEST_RADIUS

KINDS: dict[Part, int] = {"cavity": CAVITY_KIND, "epicardium": OUTER_KIND, "right_ventricle": RIGHT_KIND}
POINTS: dict[Part, int] = {"cavity": 64, "epicardium": 64, "right_ventricle": 128}  # a crescent's horns need more
FURTHEST_RADIUS = 0.9 * LARGEST_RADIUS  # a crop is widened until it holds every pin within this
ALONG_A_CRESCENT = Kernel(reach=0.07, shared=0)  # the best of three on the validation patients' poor right ventricles
RIGHT_MARGIN_MM = 30  # round the right ventricle, in the locator's view


@dataclass(frozen=True)
class Retracer:
    """`model` is the one whose agent retraces. Without `agent`, the control does, with `kernel`."""

    model: LVModel
    agent: bool = True
    kernel: Kernel = CONTROL

    def retrace(
        self, stack: Stack, index: int, start: SliceContours, part: Part, pins: np.ndarray
    ) -> tuple[np.ndarray, Rays]:
        """Give the contour, which has every pin as a point and begins at the last, and the rays that it lies on."""
        kernel = self.kernel
        if part == "right_ventricle":
            # A crescent's horn lies far out on its ray, so a move along that ray would be spread into a wide bulge.
            start = start.with_outline(part, pulled(start.right_ventricle, pins, POINTS[part], ALONG_A_CRESCENT))
            kernel = NARROW
        unpinned = getattr(start, part)
        sight = self._right_sight if part == "right_ventricle" else self._left_sight
        rays, look = sight(stack, index, start, part, pins)
        pin_turns, pin_radii = rays.polar(pins)
        turns = turns_with(pin_turns, POINTS[part])
        radii = rays.radii(unpinned, turns)
        if self.agent:
            moves = self._agents_moves(rays, *look(), part, unpinned, pins)
            radii += np.interp(turns, even_turns(len(moves)), moves, period=1)
            kernel = NARROW
        radii += spread(pin_radii - radii[: len(pins)], pin_turns, turns, kernel)
        contour = rays.points(turns, radii)
        contour[: len(pins)] = pins
        return contour[lap_from(turns, len(pins) - 1)], rays

    def _agents_moves(
        self, rays: Rays, crops: Tensor, maps: Maps, part: Part, unpinned: np.ndarray, pins: np.ndarray
    ) -> np.ndarray:
        """Find how far the agent moves the contour along each of its rays."""
        tracer = self.model.pin_tracer
        assert tracer
        count = tracer.rules.rays
        views = pin_views(crops, maps, KINDS[part], crops.new_full((1, 2), rays.middle), count)
        before = crops.new_tensor(rays.radii(unpinned, even_turns(count))[None]).clamp(max=LARGEST_RADIUS)
        kind = torch.tensor([KINDS[part]], device=crops.device)
        with torch.inference_mode():
            after = tracer.retrace(views, kind, before, as_pins(*rays.polar(pins), crops.device))
        return (after - before)[0].cpu().numpy()

    def _left_sight(
        self, stack: Stack, index: int, start: SliceContours, part: Part, pins: np.ndarray
    ) -> tuple[Rays, Callable[[], tuple[Tensor, Maps]]]:
        """Cut a crop as for the first tracing. Also gives the function that runs the network on it."""
        settings = self.model.settings
        frame = stack.frame
        side_mm = located_box(start.cavity @ frame.T, start.epicardium @ frame.T).side
        rays = Rays.round(getattr(start, part), frame, side_mm, settings.crop.size)
        rays = _holding(rays, pins)

        def look() -> tuple[Tensor, Maps]:
            crop = crop_input(stack.view(index, rays.window, settings.neighbours), true_box=not settings.crop.located)
            crops = self.model.as_input(crop[None])
            return crops, predict_maps(self.model.network, crops)

        return rays, look

    def _right_sight(
        self, stack: Stack, index: int, start: SliceContours, part: Part, pins: np.ndarray
    ) -> tuple[Rays, Callable[[], tuple[Tensor, Maps]]]:
        heart = locator_window(self.model, stack, np.vstack([start.right_ventricle, pins]))
        rays = _holding(Rays(heart.within(right_window(heart.from_image(start.right_ventricle)))), pins)

        def look() -> tuple[Tensor, Maps]:
            probabilities = locate_slices(self.model, stack, np.array([index]), heart, views=1)[0]
            planes = right_planes(heart.cut(stack.slices[index]), probabilities)
            crop = cut_right(planes, rays.window.seen_from(heart))
            return as_crops_and_maps(as_batch(crop[None], device_of(self.model)))

        return rays, look


def locator_window(model: LVModel, stack: Stack, points: np.ndarray) -> Window:
    """Place the locator's view round some points."""
    locator = model.settings.locator
    centre, side_mm = box_of(points @ stack.frame.T)
    needed = (side_mm + 2 * RIGHT_MARGIN_MM) / locator.pixel_mm
    size = max(locator.patch, int(np.ceil(needed / VIEW_SIDE_MULTIPLE)) * VIEW_SIDE_MULTIPLE)
    return Window.around(centre, locator.pixel_mm, (size, size), stack.frame)


def _holding(rays: Rays, pins: np.ndarray) -> Rays:
    _, pin_radii = rays.polar(pins)
    return Rays(rays.window.widened(max(1, pin_radii.max() / FURTHEST_RADIUS)))
