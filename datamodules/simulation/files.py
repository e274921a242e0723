"""Simulated scans as files in the formats that users have, for the demo and the benchmark."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import nibabel
import numpy as np
import pydicom
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

from edgewalk.datamodules.simulation.cardiac_phantom import SLICE_SPACING, Phantom, phantom_stack
from edgewalk.datamodules.simulation.domes import Dome, scene_along
from edgewalk.datamodules.simulation.lesions import Scene, simulate
from edgewalk.datamodules.simulation.retina import drawn_retina
from edgewalk.imaging.oct.bscans import BACKGROUND, WIDTH

SHORT_AXIS = (0.66, 0.7513, 0.0, 0.3606, -0.3168, 0.8773)  # DICOM orientation: along a row, then down a column
_END_SYSTOLE = 0.4  # as a share of the beat
_BEAT_MS = 800
_SLICE_THICKNESS = 8  # mm


def phantom_cine(
    seed: int, phases: int, size: int = 144, slices: int | None = None, right_ventricle: bool = False
) -> Phantom:
    """Draw one beat from end-diastole, with voxels and labels as (phase, slice, y, x)."""
    times = np.arange(phases) / phases
    angles = np.interp(times, [0, _END_SYSTOLE, 1], [0, np.pi, 2 * np.pi])
    stacks = []
    for angle in angles:
        contraction = (1 - np.cos(angle)) / 2
        stacks.append(phantom_stack(seed, contraction, size, slices, right_ventricle))
    return Phantom(
        voxels=np.stack([stack.voxels for stack in stacks]),
        labels=np.stack([stack.labels for stack in stacks]),
        spacing=stacks[0].spacing,
    )


def write_nifti(path: Path, voxels: np.ndarray, spacing: float) -> Path:
    """Write voxels that have x as their last axis."""
    path.parent.mkdir(parents=True, exist_ok=True)
    affine = np.diag([spacing, spacing, SLICE_SPACING, 1])
    nibabel.save(nibabel.Nifti1Image(voxels.T.astype(np.int16), affine), path)
    return path


def dicom_images(
    voxels: np.ndarray, spacing: float, series: int = 5, orientation: tuple[float, ...] = SHORT_AXIS
) -> list[pydicom.Dataset]:
    """Turn a cine into one series, slice by slice and within that phase by phase."""
    phases, slices = voxels.shape[:2]
    along_row, down_column = np.reshape(orientation, (2, 3))
    normal = np.cross(along_row, down_column)
    first_position = np.full(3, -100)
    images: list[pydicom.Dataset] = []
    for index in range(slices):
        position = first_position + normal * SLICE_SPACING * index
        for phase in range(phases):
            image = _empty_mr_image(series)
            image.InstanceNumber = len(images) + 1
            image.TriggerTime = round(_BEAT_MS * phase / phases)
            image.ImageOrientationPatient = list(orientation)
            image.ImagePositionPatient = position.round(4).tolist()
            image.PixelSpacing = [round(spacing, 6), round(spacing, 6)]
            image.SliceThickness = _SLICE_THICKNESS
            image.set_pixel_data(voxels[phase, index].astype(np.uint16), "MONOCHROME2", bits_stored=16)
            images.append(image)
    return images


def _empty_mr_image(series: int) -> pydicom.Dataset:
    """Start an image of the phantom patient, whose series all belong to one study."""
    image = pydicom.Dataset()
    image.file_meta = pydicom.FileMetaDataset()
    image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    image.SOPClassUID = MRImageStorage
    image.Modality = "MR"
    image.PatientName = "Phantom^Simulated"
    image.PatientID = "0"
    image.StudyInstanceUID = generate_uid(entropy_srcs=["study"])
    image.SeriesInstanceUID = generate_uid(entropy_srcs=[str(series)])
    image.SeriesNumber = series
    return image


def write_dicom(folder: Path, images: list[pydicom.Dataset]) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for number, image in enumerate(images):
        image.save_as(folder / f"IM{number}", enforce_file_format=True)
    return folder


def write_radial_scans(folder: Path, count: int, width: float, seed: int) -> Path:
    """Write pictures at even angles through an oval lesion that is about `width` pixels across."""
    folder.mkdir(parents=True, exist_ok=True)
    retina = drawn_retina(seed)
    angles = np.arange(count) * np.pi / count
    for number, angle in enumerate(angles, start=1):
        half_width = width / 2 * (1 + 0.12 * np.cos(2 * angle + 1))
        centre = WIDTH / 2 + 20 * np.cos(angle)  # the scans cross a little off the lesion's middle
        scene = simulate(retina, np.random.default_rng(seed), [(centre - half_width, centre + half_width)])
        _write_b_scan(folder, number, scene)
    return folder


def write_dome_scans(folder: Path, domes: Sequence[Dome], lines: np.ndarray, seed: int) -> Path:
    """Write a picture along each line through fluid of known size."""
    folder.mkdir(parents=True, exist_ok=True)
    retina, rng = drawn_retina(seed), np.random.default_rng(seed)
    for number, line in enumerate(lines, start=1):
        _write_b_scan(folder, number, scene_along(domes, line, retina, rng))
    return folder


def _write_b_scan(folder: Path, number: int, scene: Scene) -> None:
    _, png = cv2.imencode(".png", _framed(scene.image))
    (folder / f"scan{number}.png").write_bytes(png.tobytes())


def _framed(image: np.ndarray) -> np.ndarray:
    """Crop or pad the vitreous and add a margin below, so that lesions of any height give pictures of one size."""
    rows_kept = 420
    margin_below = 80
    kept = image[-rows_kept:]
    margin_above = rows_kept - len(kept)
    return np.pad(kept, ((margin_above, margin_below), (0, 0)), constant_values=BACKGROUND + 3)
