"""Labelled pictures brought into the networks' grid, and kept in the cache."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgewalk.datamodules.cache import Arrays, cached
from edgewalk.datamodules.cscr.masks import with_key_points
from edgewalk.datamodules.cscr.sources import LabelledPicture, read_labelled_pictures
from edgewalk.datamodules.fingerprints import thumbnail
from edgewalk.datamodules.pseudonyms import pseudonym
from edgewalk.datamodules.simulation.lesions import Scene
from edgewalk.datamodules.simulation.retina import outer_band
from edgewalk.errors import InputError, prefix_errors
from edgewalk.files import fingerprint
from edgewalk.imaging.oct.bscans import denoise, prepare_bscan
from edgewalk.imaging.oct.proportions import at_standard_height


class Origin(NamedTuple):
    """Where a scan came from. The cache stores it as a JSON list, in this order."""

    patient: str
    fold: int | None  # if the data set states one
    folder: str
    pseudonym: str  # from this picture alone
    name: str  # for messages
    row_height: float  # of the prepared scan's pixels, in their widths, if the picture's are square
    is_decoy: bool


class PreparedScan(NamedTuple):
    origin: Origin
    scene: Scene
    thumbnail: np.ndarray  # of the picture as it came


def prepared_scans(
    root: Path, cache: Path, key: str, label: int | None, standard_height: bool
) -> tuple[str, list[PreparedScan]]:
    """Read and prepare a data set, unless the cache has it. Returns the layout's name, and its scans."""

    def prepare() -> Arrays:
        layout, pictures = read_labelled_pictures(root, label)
        scans = [prepare_scan(picture, standard_height) for picture in pictures]
        if not scans:
            raise InputError(f"{root}: no labelled scans")
        return _pack(layout, scans)

    return _unpack(cached(cache, ("oct-lesions", key, standard_height), prepare))


def denoised_scene(scene: Scene, cache: Path) -> Scene:
    """Apply BM3D, which is slow enough for each image to be cached by itself."""
    key = ("bm3d-lc", scene.image.shape, fingerprint(scene.image.tobytes()))
    stored = cached(cache, key, lambda: {"image": denoise(scene.image)})
    return replace(scene, image=stored["image"])


def prepare_scan(labelled: LabelledPicture, standard_height: bool) -> PreparedScan:
    with prefix_errors(labelled.path):
        bscan = prepare_bscan(labelled.picture)
    own_height = len(bscan.image)
    if standard_height:
        bscan = at_standard_height(bscan, labelled.picture)
    pockets = bscan.from_picture(labelled.pockets)
    if labelled.key_points is not None:
        pockets = with_key_points(pockets, bscan.from_picture(labelled.key_points))
    fluid = None if labelled.fluid is None else bscan.cut(labelled.fluid)
    scene = Scene(bscan.image, pockets, _band(bscan.image, fluid), fluid, labelled.is_decoy)
    # The name comes from the raw pixels, so that it outlasts a change in preparation.
    brightest = abs(labelled.picture).max() or 1
    name = pseudonym(labelled.picture / brightest)
    path, row_height = labelled.path, own_height / len(bscan.image)
    origin = Origin(labelled.patient, labelled.fold, str(path.parent), name, path.name, row_height, labelled.is_decoy)
    return PreparedScan(origin, scene, thumbnail(labelled.picture))


def _band(image: np.ndarray, fluid: np.ndarray | None) -> np.ndarray:
    """Find the outer retina. As in simulated scenes, it runs through the middle of any fluid."""
    band = outer_band(image)
    if fluid is None:
        return band
    is_fluid = fluid > 127
    depths = is_fluid.sum(axis=0)
    middles = np.arange(len(fluid)) @ is_fluid / np.maximum(depths, 1)
    return np.where(depths > 0, middles, band).astype(np.float32)


def _pack(layout: str, scans: Iterable[PreparedScan]) -> Arrays:
    arrays = {}
    origins = []
    for number, (origin, scene, small) in enumerate(scans):
        origins.append(origin)
        arrays[f"thumbnail{number}"] = small
        arrays[f"image{number}"] = scene.image
        arrays[f"pockets{number}"] = scene.pockets
        arrays[f"band{number}"] = scene.band
        if scene.fluid is not None:
            arrays[f"fluid{number}"] = scene.fluid
    arrays["index"] = np.array(json.dumps([layout, origins]))
    return arrays


def _unpack(arrays: Arrays) -> tuple[str, list[PreparedScan]]:
    layout, origins = json.loads(arrays["index"].item())
    scans = []
    for number, origin in enumerate(Origin(*fields) for fields in origins):
        scene = Scene(
            image=arrays[f"image{number}"],
            pockets=arrays[f"pockets{number}"],
            band=arrays[f"band{number}"],
            fluid=arrays.get(f"fluid{number}"),
            is_decoy=origin.is_decoy,
        )
        scans.append(PreparedScan(origin, scene, arrays[f"thumbnail{number}"]))
    return layout, scans
