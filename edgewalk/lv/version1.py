"""Opening a version-1 study.

Its choices become corrections. It kept no copy of the model's contours in a slice that was edited and revised, so
there the edit stands as the answer. Of the image it kept only the report's pictures round the heart.
"""

from pathlib import Path
from typing import Any

import cv2
import nibabel
import numpy as np

from edgewalk.imaging.mri.nifti import geometry_of
from edgewalk.imaging.mri.scan import from_file_order
from edgewalk.lv.answer import Answer, StudyImage
from edgewalk.lv.corrections import ChoosePhase, LeaveOut, StudyRecord
from edgewalk.lv.result import Study
from edgewalk.lv.volume_files import MASK, read_mask
from edgewalk.results import version1
from edgewalk.results.record import Correction
from edgewalk.results.stored import RESULT, read_json

VIEW = "view.jpg"
TILES_A_ROW = 32
UNKNOWN_PIXEL_MM = 1.4  # typical of a cine; it only sets the zoom of the pictures


def read_study(folder: Path) -> Study:
    summary = read_json(folder / RESULT)
    contours = read_json(folder / "contours.json")["contours"]
    with version1.damage_errors(folder):
        grid = summary["grid"]
        axes = tuple(summary["axes"])
        read_mask(folder, axes, tuple(grid["shape"]), grid["orientation"])  # its header must still be the input's
        header = geometry_of(nibabel.load(folder / MASK).header)
        header.set_data_shape(grid["shape"])
        answer = Answer(
            model=summary["model"],
            series=summary["series"],
            scale=summary["scale"],
            shape=from_file_order(np.empty(grid["shape"], np.uint8), axes).shape,
            axes=axes,
            zoom_mm=summary["scale"]["pixel_mm"] or (UNKNOWN_PIXEL_MM, UNKNOWN_PIXEL_MM),
            confidence=summary["scan_confidence"],
            flags=[version1.flag_of(flag) for flag in summary["scan_flags"]],
            contours=contours,
        )
        image = StudyImage(_image_from_view(folder / VIEW, grid["view"], answer.shape), header)
        corrections = _corrections(summary["choices"])
    # Version 1's tables show these corrections, and count as revision 0.
    return Study(folder.name, answer, image, StudyRecord(first_revision=-len(corrections)).extended(corrections))


def is_same_answer(stored: Answer, fresh: Answer) -> bool:
    """Compare the grid, the scale and every cavity but those that were edited."""
    if (stored.shape, stored.scale, stored.series) != (fresh.shape, fresh.scale, fresh.series):
        return False
    edited = {(one.phase, one.slice) for one in stored.contours if one.origin == "edited"}
    before, now = (
        {(one.phase, one.slice): one.cavity for one in answer.contours if len(one.cavity)} for answer in (stored, fresh)
    )
    places = (before.keys() | now.keys()) - edited
    agree = [version1.are_same_points(before.get(place, []), now.get(place, [])) for place in places]
    return bool(agree) and all(agree)  # two answers of "nothing found" prove nothing


def _corrections(choices: dict[str, Any]) -> list[Correction]:
    corrections: list[Correction] = [LeaveOut(time=None, slice=index, phases=None) for index in choices["left_out"]]
    if choices["ed_phase"] is not None:
        corrections.append(ChoosePhase(time=None, which="ed", phase=choices["ed_phase"]))
    if choices["es_phase"] is not None:
        corrections.append(ChoosePhase(time=None, which="es", phase=choices["es_phase"]))
    return corrections


def _image_from_view(path: Path, window: dict[str, Any], shape: tuple[int, int, int, int]) -> np.ndarray:
    """Put the tiles back where they were cut from. The rest of the image stays black."""
    phases, slices, height, width = shape
    side = window["width"]
    sheet = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_GRAYSCALE)
    if sheet is None:
        raise ValueError(f"{VIEW} is no picture")
    tiles = sheet.reshape(-1, side, TILES_A_ROW, side).swapaxes(1, 2).reshape(-1, side, side)
    to_image = np.array(window["matrix"])
    return np.array([cv2.warpAffine(tile, to_image, (width, height)) for tile in tiles[: phases * slices]]).reshape(
        shape
    )
