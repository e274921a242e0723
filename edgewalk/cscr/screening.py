"""Whether a picture shows the one grey B-scan that a model can measure."""

from typing import NamedTuple

import numpy as np

from edgewalk.cscr.model import CscrModel
from edgewalk.errors import InputError
from edgewalk.imaging.oct.bscans import BScan, crop, prepare_bscan, widened
from edgewalk.imaging.oct.colour import is_false_colour
from edgewalk.imaging.oct.image import OctImage
from edgewalk.imaging.oct.joins import layout_of
from edgewalk.imaging.oct.looks import LIGHT_ABOVE, Looks
from edgewalk.networks.ilm import AnchorIlm

SEVERAL_SCANS = "shows several B-scans; save each as a picture of its own"
FALSE_COLOUR = "is in false colour, which hides how bright the layers are; export it in grey"
LEAST_PANEL_SHARE = 0.1  # of the picture's area; a judgement: a smaller panel may be a logo or a letter


class Screened(NamedTuple):
    scan: BScan | None  # None for a picture that no model need see
    may_be_b_scan: bool = False  # even if the model finds no retina
    fundus: np.ndarray | None = None
    may_be_several: bool = False


def screen(image: OctImage, model: CscrModel) -> Screened:
    """Prepare a picture's scan. Refuses B-scans that would be measured wrongly."""
    picture = image.pixels
    try:
        scan = prepare_bscan(picture)
    except InputError:
        if Looks.of(picture).may_be_b_scan:
            raise
        return Screened(scan=None)

    looks = Looks.of(crop(picture, scan.box))
    may_be_b_scan = _may_be_b_scan(picture, scan, looks)
    if image.rgb is not None and is_false_colour(rgb := crop(image.rgb, scan.box)):
        if may_be_b_scan or any(Looks.of(plane).has_speckled_layers for plane in np.moveaxis(rgb, 2, 0)):
            raise InputError(FALSE_COLOUR)
        return Screened(scan=None)
    always_answers = isinstance(model.ilm, AnchorIlm)
    if looks.is_page or (always_answers and not may_be_b_scan):
        return Screened(scan=None)
    layout = layout_of(picture, scan)
    needs_proof = layout.parts and not layout.is_bridged
    if needs_proof and sum(_shows_retina(crop(picture, box), model) for box in layout.parts) < 2:
        return Screened(scan, may_be_b_scan, _fundus_of(image, scan))
    if layout.is_several:
        raise InputError(SEVERAL_SCANS)
    scan = widened(scan, picture, layout.whole)
    return Screened(scan, may_be_b_scan, _fundus_of(image, scan), layout.is_unclear)


def _may_be_b_scan(picture: np.ndarray, scan: BScan, looks: Looks) -> bool:
    # A scan that shows nothing is still wider than the fundus picture beside it.
    panel = max([scan.box, *scan.other_panels], key=lambda box: box.width)
    if panel.width * panel.height < LEAST_PANEL_SHARE * picture.size:
        return Looks.of(picture).may_be_b_scan
    if panel != scan.box:
        return Looks.of(crop(picture, panel)).may_be_b_scan
    # White wedges of margin can outweigh faint layers. The prepared scan is without them.
    return looks.may_be_b_scan or (looks.ground < LIGHT_ABOVE and Looks.of(scan.image).shows_layers)


def _shows_retina(panel: np.ndarray, model: CscrModel) -> bool:
    try:
        scan = prepare_bscan(panel)
    except InputError:
        return False
    finding = model.locate(model.as_input(scan, panel).image)
    return finding.is_retina and not finding.is_partly_retina


def _fundus_of(image: OctImage, scan: BScan) -> np.ndarray | None:
    """Take the export's own fundus picture, or else one that stands beside the scan."""
    if image.fundus is not None:
        return image.fundus if image.fundus.size else None
    return crop(image.pixels, scan.fundus_box).copy() if scan.fundus_box else None
