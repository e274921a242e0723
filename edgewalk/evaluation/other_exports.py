"""How a CSCR model does on the same lesions as other devices would have saved them, and with their roofs cut out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgewalk.cscr.finding import Finding
from edgewalk.cscr.model import CscrModel
from edgewalk.cscr.screening import screen
from edgewalk.datamodules.cscr.data import LabelledScan
from edgewalk.errors import InputError
from edgewalk.evaluation.cscr_scores import key_point_summary, score_scans
from edgewalk.imaging.contours import rescale
from edgewalk.imaging.oct.boxes import stretched
from edgewalk.imaging.oct.image import OctImage

DEVICE_SIZES = ((512, 1024), (1536, 496), (200, 1024))  # width and height
CUT_WIDTH = 60  # pixels of the roof
VITREOUS_ROWS = slice(4, 20)  # they fill the cut


def score_other_exports(model: CscrModel, scans: Sequence[LabelledScan]) -> dict[str, dict[str, float]]:
    """Score the lesion scans saved in each way, by its name."""
    lesions = [scan for scan in scans if len(scan.scene.pockets)]
    if not lesions:
        return {}
    images = [scan.scene.image for scan in lesions]
    findings = {"upside_down": [_find_upside_down(model, image) for image in images]}
    for width, height in DEVICE_SIZES:
        findings[f"{width}x{height}"] = [_find_at_size(model, image, width, height) for image in images]
    scores = {name: key_point_summary(score_scans(lesions, found)) for name, found in findings.items()}
    if roofless := [_without_roof(scan) for scan in lesions if _has_one_outlined_lesion(scan)]:
        found = model.find([scan.scene.image for scan in roofless])
        scores["roof_cut_out"] = key_point_summary(score_scans(roofless, found))
    return scores


def _find_upside_down(model: CscrModel, image: np.ndarray) -> Finding:
    height, width = image.shape
    finding = _find_at_size(model, image[::-1], width, height)
    finding.turn_over(height)
    return finding


def _find_at_size(model: CscrModel, image: np.ndarray, width: int, height: int) -> Finding:
    """Take a copy of this size the way that `measure` does, and give what is found in the first image's pixels."""
    picture = stretched(np.ascontiguousarray(image), width, height)
    try:
        scan = screen(OctImage(picture), model).scan
    except InputError:
        scan = None
    if scan is None:
        return Finding(is_retina=False)
    seen = model.as_input(scan, picture)
    (finding,) = model.find([seen.image])
    zoom = np.divide(image.shape[::-1], (width, height))
    finding.move(lambda points: rescale(seen.to_picture(points), zoom))
    return finding


def _has_one_outlined_lesion(scan: LabelledScan) -> bool:
    return scan.scene.fluid is not None and len(scan.scene.lesions) == 1


def _without_roof(scan: LabelledScan) -> LabelledScan:
    """Open the pocket to the vitreous where it is deepest, which makes it a decoy."""
    scene = scan.scene
    assert scene.fluid is not None
    deepest = int(scene.fluid.sum(axis=0).argmax())
    rows, columns = np.ogrid[: len(scene.image), : len(scene.band)]
    is_cut = (abs(columns - deepest) < CUT_WIDTH / 2) & (rows < scene.band)
    image = np.where(is_cut, np.resize(scene.image[VITREOUS_ROWS], scene.image.shape), scene.image)
    return replace(scan, scene=replace(scene, image=image, pockets=np.zeros((0, 2, 2)), fluid=None, is_decoy=True))
