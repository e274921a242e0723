"""Simulated scans as files in the formats that users have, for the demo and the benchmark."""

from pathlib import Path

import cv2
import nibabel
import numpy as np
import pydicom
from pydicom.uid import ExplicitVRLittleEndian, MRImageStorage, generate_uid

from edgewalk.datamodules.simulation.cardiac_phantom import SLICE_SPACING, phantom_stack
from edgewalk.datamodules.simulation.lesions import simulate
from edgewalk.datamodules.simulation.retina import drawn_retina

SHORT_AXIS = (0.66, 0.7513, 0.0, 0.3606, -0.3168, 0.8773)  # DICOM orientation


def phantom_cine(
    seed: int, phases: int, size: int = 144, slices: int | None = None
) -> tuple[np.ndarray, np.ndarray, float]:
    """Voxels and labels as (phase, slice, y, x), and the pixel size. Systole is at 40% of the beat."""
    beat = np.interp(np.arange(phases) / phases, [0, 0.4, 1], [0, np.pi, 2 * np.pi])
    voxels, labels, spacing = zip(
        *(phantom_stack(seed, (1 - np.cos(time)) / 2, size, slices) for time in beat), strict=True
    )
    return np.stack(voxels), np.stack(labels), spacing[0]


def write_nifti(path: Path, voxels: np.ndarray, spacing: float) -> Path:
    """`voxels` has x as its last axis."""
    path.parent.mkdir(parents=True, exist_ok=True)
    nibabel.save(nibabel.Nifti1Image(voxels.T.astype(np.int16), np.diag([spacing, spacing, SLICE_SPACING, 1])), path)
    return path


def dicom_images(
    voxels: np.ndarray, spacing: float, series: int = 5, orientation: tuple[float, ...] = SHORT_AXIS
) -> list[pydicom.Dataset]:
    """One series, slice by slice and within that phase by phase."""
    normal, images = np.cross(orientation[:3], orientation[3:]), list[pydicom.Dataset]()
    for index, phase in np.ndindex(voxels.shape[1::-1]):
        image = pydicom.Dataset()
        image.file_meta = pydicom.FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        image.SOPClassUID, image.Modality, image.PatientName, image.PatientID = (
            MRImageStorage,
            "MR",
            "Phantom^Simulated",
            "0",
        )
        image.StudyInstanceUID, image.SeriesInstanceUID = (
            generate_uid(entropy_srcs=[key]) for key in ("study", str(series))
        )
        image.SeriesNumber, image.InstanceNumber, image.TriggerTime = series, len(images) + 1, 40 * phase
        image.ImageOrientationPatient = list(orientation)
        image.ImagePositionPatient = (normal * SLICE_SPACING * index - 100).round(4).tolist()
        image.PixelSpacing, image.SliceThickness = [round(spacing, 6)] * 2, 8
        image.set_pixel_data(voxels[phase, index].astype(np.uint16), "MONOCHROME2", 16)
        images.append(image)
    return images


def write_dicom(folder: Path, images: list[pydicom.Dataset]) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for number, image in enumerate(images):
        image.save_as(folder / f"IM{number}", enforce_file_format=True)
    return folder


def write_radial_scans(folder: Path, count: int, width: float, seed: int) -> Path:
    """Pictures through an oval lesion that is about `width` pixels across."""
    folder.mkdir(parents=True, exist_ok=True)
    retina = drawn_retina(seed)
    for number, angle in enumerate(np.arange(count) * np.pi / count):
        reach, centre = width / 2 * (1 + 0.12 * np.cos(2 * angle + 1)), 375 + 20 * np.cos(angle)
        scene = simulate(retina, np.random.default_rng(seed), [(centre - reach, centre + reach)])
        padded = np.pad(
            scene.image[-420:], ((420 - len(scene.image[-420:]), 80), (0, 0)), "constant", constant_values=38
        )
        (folder / f"scan{number + 1}.png").write_bytes(cv2.imencode(".png", padded)[1].tobytes())
    return folder
