"""Letting the agent settle a tip that a user has placed."""

import numpy as np

from edgewalk.cscr.answer import Measurement, Point
from edgewalk.cscr.doubt import UPSIDE_DOWN
from edgewalk.cscr.model import CscrModel
from edgewalk.cscr.report import picture_of
from edgewalk.imaging.oct.bscans import BScan, denoise
from edgewalk.models.loading import load_model


def settle_tip(scan: Measurement, side: int, tip: Point, model: str | None) -> list[Point]:
    """Give the agent's path from the tip, in the file's pixels. It sees the stored picture of the scan."""
    loaded = load_model(CscrModel, model, "cpu")
    shown = BScan(picture_of(scan), scan.box)
    height, width = shown.image.shape
    seen = loaded.as_input(BScan(shown.image, (0, 0, width, height)), shown.image)
    image = denoise(seen.image) if loaded.settings.denoise else seen.image
    is_turned = scan.has_flag(UPSIDE_DOWN)

    def turned(points: np.ndarray) -> np.ndarray:
        return points * (1, -1) + (0, len(image) - 1) if is_turned else points

    start = turned(seen.from_picture(shown.from_picture(np.array(tip))))
    path = loaded.settle(image[::-1].copy() if is_turned else image, start, side)
    return shown.to_picture(seen.to_picture(turned(path))).clip(0, np.subtract(scan.size, 1)).round(1).tolist()
