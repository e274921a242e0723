"""A study's folder: writing it, and reading it back with the user's edits."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import cv2
import nibabel
import numpy as np

from edgewalk.errors import InputError, prefix_errors
from edgewalk.imaging import drawing
from edgewalk.imaging.contours import NO_CONTOUR, largest_contour, rescale
from edgewalk.imaging.mri.nifti import read_nifti
from edgewalk.imaging.mri.scan import write_mask
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM
from edgewalk.imaging.windows import Window
from edgewalk.lv.heart_view import HeartView
from edgewalk.lv.report import write_report
from edgewalk.lv.segmentation import Segmentation, SliceContours
from edgewalk.lv.tracers import Trace
from edgewalk.lv.tracing import mask_of
from edgewalk.lv.volumes import Choices, Scale
from edgewalk.results.doubt import Flag
from edgewalk.results.folders import RESULT, read_json, write_json

MASK, CONTOURS, VIEW = "mask.nii.gz", "contours.json", "view.jpg"
STORED_APART = ("mask", "header", "contours", "view")
OVERLAY_TILE = 208


def write_study(result: Segmentation, folder: Path, source: dict[str, str] | None = None) -> None:
    summary = {key: getattr(result, key) for key in ("status", "confidence", "doubtful", "flags", "edited")}
    summary |= {field.name: getattr(result, field.name) for field in fields(result) if field.name not in STORED_APART}
    grid = {"shape": result.mask.shape, "orientation": _orientation(result.header), "view": result.view.window}
    write_json(folder / RESULT, {"task": "lv", **summary, "grid": grid, "source": source})
    write_json(folder / CONTOURS, {"axes": result.axes, "contours": result.contours}, indent=None)
    write_mask(result.mask, result.header, folder / MASK)
    (folder / VIEW).write_bytes(result.view.jpeg)
    drawing.save_picture(_overlay(result), folder / "overlay.png")
    write_report(result, folder / "report.html")


def _orientation(header: nibabel.Nifti1Header) -> str | None:
    affine = header.get_best_affine()
    stated = (header["sform_code"] or header["qform_code"]) and np.isfinite(affine).all()
    return "".join(map(str, nibabel.aff2axcodes(affine))) if stated else None


def _overlay(result: Segmentation) -> np.ndarray:
    """Every slice; of a cine, at end-diastole and end-systole."""
    tiles, slices, window = result.view.tiles(), result.labels.shape[1], result.view.window
    found = {(one.phase, one.slice): one for one in result.contours}
    phases = {"": 0} if result.ed_phase is None else {"ED, ": result.ed_phase, "ES, ": result.es_phase or 0}
    pictures = []
    for label, phase in phases.items():
        for index in range(slices):
            picture = cv2.cvtColor(cv2.resize(tiles[phase * slices + index], (OVERLAY_TILE,) * 2), cv2.COLOR_GRAY2RGB)
            if (one := found.get((phase, index))) and index not in result.choices.left_out:
                for points, colour in ((one.epicardium, drawing.SECOND), (one.cavity, drawing.ANSWER)):
                    drawing.draw_line(picture, rescale(window.from_image(points), OVERLAY_TILE / window.width), colour)
            pictures.append(drawing.caption(picture, f"{label}slice {index}"))
    return drawing.tile(pictures, -(-slices // -(-slices // 6)))


def read_study(folder: Path) -> tuple[Segmentation, dict[str, str] | None]:
    """The result and its source stamp. Slices whose mask was edited get their contours from it."""
    stored, outlines = read_json(folder / RESULT), read_json(folder / CONTOURS)
    with prefix_errors(folder / MASK):
        scan = read_nifti(folder / MASK)
        mask, grid = scan.in_file_order(scan.voxels), stored["grid"]
        turned = grid["orientation"] and _orientation(scan.header) not in (None, grid["orientation"])
        if (*mask.shape, 1, 1)[:4] != (*grid["shape"], 1, 1)[:4] or turned:
            raise InputError(
                "its size or orientation has changed; save it from the viewer without resampling or reorienting"
            )
        if not np.isin(mask, (0, CAVITY, MYOCARDIUM)).all():
            raise InputError("holds labels other than 0, 1 (cavity) and 2 (myocardium)")
    with prefix_errors(folder / VIEW):
        view = HeartView(
            (folder / VIEW).read_bytes(), Window(**grid["view"] | {"matrix": np.array(grid["view"]["matrix"])})
        )
    values: dict[str, Any] = {field.name: stored.get(field.name) for field in fields(Segmentation)}
    values |= {
        "scale": Scale(**stored["scale"]),
        "choices": Choices(**stored["choices"]),
        "view": view,
        "header": scan.header,
    }
    values |= {"mask": mask.astype(np.uint8), "scan_flags": [Flag(**one) for one in stored["scan_flags"]]}
    result = Segmentation(**values)
    result.contours = _contours(result.labels, outlines["contours"])
    result.mask_edited |= any(one.origin == "edited" for one in result.contours)
    return result, stored["source"]


def _contours(labels: np.ndarray, stored: list[dict[str, Any]]) -> list[SliceContours]:
    known = {}
    for one in stored:
        cavity, epicardium, walk = (np.reshape(one[name], (-1, 2)) for name in ("cavity", "epicardium", "walk"))
        known[one["phase"], one["slice"]] = SliceContours(
            one["phase"], one["slice"], cavity, epicardium, walk, one["origin"]
        )
    for phase, index in np.ndindex(labels.shape[:2]):
        now, before = labels[phase, index], known.get((phase, index))
        if (now != mask_of([Trace(before.cavity, before.epicardium) if before else Trace()], now.shape)[0]).any():
            outer = largest_contour(now > 0) if (now == MYOCARDIUM).any() else NO_CONTOUR
            known[phase, index] = SliceContours(
                phase, index, largest_contour(now == CAVITY), outer, NO_CONTOUR, "edited"
            )
    return [known[place] for place in sorted(known)]
