"""Whether a pixel size can be that of a retinal scan."""

import math

import cv2
import numpy as np

from edgewalk.imaging.oct.bscans import BRIGHTEST_LAYER

# Judgements, each well outside what devices do. Their lines are 3 to 26 mm long, and a user may crop one.
NARROWEST_SCAN_MM = 1.8
WIDEST_SCAN_MM = 30
# `retina_thickness` is 225 to 425 µm in OCTID, taken as 2 mm deep.
THINNEST_RETINA_UM = 100
THICKEST_RETINA_UM = 1300
TALLEST_PIXEL = 2  # axial over lateral; devices sample depth at least about as finely as width

# What OCT-Converter writes where it knows no size, in mm: on both axes for Zeiss, Optovue and Bioptigen files, and on
# one for Heidelberg's. That is the lateral axis, but some of its versions exchange the two.
SQUARE_PLACEHOLDERS_MM = (0.002, 0.015, 0.02)
ONE_AXIS_PLACEHOLDER_MM = 0.01

TISSUE_ABOVE = 0.3  # of the way from the ground's shade to the brightest layer's


def is_placeholder(spacing_mm: tuple[float, float], is_original: bool) -> bool:
    """Recognise a converter's stand-in for a spacing. A device's own image may really have 10 µm pixels."""

    def axes_at(placeholder: float) -> list[bool]:
        return [math.isclose(size, placeholder, rel_tol=1e-6) for size in spacing_mm]

    if any(all(axes_at(placeholder)) for placeholder in SQUARE_PLACEHOLDERS_MM):
        return True
    return not is_original and any(axes_at(ONE_AXIS_PLACEHOLDER_MM))


def retina_thickness(image: np.ndarray) -> float:
    """Count the rows of bright tissue in a prepared scan's typical column. Fluid is dark, and does not count."""
    strips = cv2.blur(cv2.resize(image, (50, len(image)), interpolation=cv2.INTER_AREA), (1, 5))
    ground = np.percentile(strips, 10)
    tissue = strips > ground + TISSUE_ABOVE * (BRIGHTEST_LAYER - ground)
    return float(np.median(tissue.sum(axis=0)))


def why_impossible(pixel_um: tuple[float, float], width_px: float, thickness_px: float | None) -> str | None:
    """Say what rules a pixel size out, for a scan of this width and a retina of this thickness, if anything does."""
    lateral, axial = pixel_um
    width_mm = width_px * lateral / 1000
    if not NARROWEST_SCAN_MM <= width_mm <= WIDEST_SCAN_MM:
        return f"would make the scan {width_mm:.3g} mm wide"
    if thickness_px and not THINNEST_RETINA_UM <= thickness_px * axial <= THICKEST_RETINA_UM:
        return f"would make the retina {thickness_px * axial / 1000:.3g} mm thick"
    if axial > TALLEST_PIXEL * lateral:
        return "seems to have its two axes exchanged"
    return None
