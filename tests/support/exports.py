"""Folders of scans as labs have them."""

import numpy as np

from edgewalk.datamodules.simulation.files import dicom_images

SMALL_CINE = np.random.default_rng(0).integers(0, 900, (2, 3, 16, 16))  # phase, slice, y, x


def touch(root, *names):
    paths = [root / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return paths


def images_of(patient, visit=1, series=5, voxels=SMALL_CINE, spacing=1.5):
    images = dicom_images(voxels, spacing, series)
    for image in images:
        image.PatientID = patient
        image.PatientName = f"{patient}^Jane"
        image.StudyInstanceUID = f"1.2.3.{visit}"
    return images
