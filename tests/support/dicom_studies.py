"""DICOM studies of noise, in which every image can be told from every other."""

import copy

import numpy as np
import pydicom
from pydicom.uid import generate_uid

from edgewalk.datamodules.simulation.files import SHORT_AXIS, dicom_images, write_dicom
from edgewalk.imaging.mri.inputs import read_scan

PHASES = 6
VOXELS = np.random.default_rng(0).integers(0, 900, (PHASES, 7, 40, 48))  # phase, slice, y, x
PIXEL_MM = 1.5


def images_of_slice(images, index):
    return images[index * PHASES : (index + 1) * PHASES]


def cine_series(number=5, slices=range(7), voxels=VOXELS, phases=None, **values):
    """Make a series, with a UID of its own, of some slices and phases of a cine."""
    phase_count = len(voxels)
    images = [
        image
        for index, image in enumerate(dicom_images(voxels, PIXEL_MM))
        if index // phase_count in slices and (phases is None or index % phase_count in phases)
    ]
    return changed(images, SeriesNumber=number, SeriesInstanceUID=generate_uid(), **values)


def changed(images, **values):
    for image in images:
        image.update(values)
    return images


def regridded(images, change, shift_mm=(0, 0), **values):
    """Change each image's pixels, and move its first pixel along x and y."""
    for image in images:
        image.set_pixel_data(np.ascontiguousarray(change(image.pixel_array)), "MONOCHROME2", 16)
        position = image.ImagePositionPatient + shift_mm @ np.reshape(SHORT_AXIS, (2, 3))
        image.ImagePositionPatient = position.round(4).tolist()
    return changed(images, **values)


def with_more_rows(images):
    return regridded(images, lambda pixels: np.pad(pixels, ((8, 8), (0, 0))), shift_mm=(0, -8 * PIXEL_MM))


def flags_of(scan):
    return {flag.code: flag for flag in scan.flags}


def write_and_read(folder, images, series=None):
    """Write the images in no order, deep inside `folder / "study"`, and read that study."""
    order = np.random.default_rng(1).permutation(len(images))
    write_dicom(folder / "study" / "deep" / "er", [images[index] for index in order])
    return read_scan(folder / "study", series)


def dataset(**values):
    item = pydicom.Dataset()
    item.update(values)
    return item


def enhanced(images):
    """Join single images into one enhanced multi-frame file."""
    whole = copy.deepcopy(images[0])
    whole.SOPClassUID = pydicom.uid.EnhancedMRImageStorage
    whole.set_pixel_data(np.stack([image.pixel_array for image in images]), "MONOCHROME2", 16)
    whole.SharedFunctionalGroupsSequence = [
        dataset(
            PixelMeasuresSequence=[dataset(PixelSpacing=whole.PixelSpacing)],
            PlaneOrientationSequence=[dataset(ImageOrientationPatient=whole.ImageOrientationPatient)],
        )
    ]
    whole.PerFrameFunctionalGroupsSequence = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=image.ImagePositionPatient)],
            CardiacSynchronizationSequence=[dataset(NominalCardiacTriggerDelayTime=float(image.TriggerTime))],
        )
        for image in images
    ]
    for name in ("PixelSpacing", "ImageOrientationPatient", "ImagePositionPatient", "TriggerTime"):
        delattr(whole, name)
    return whole
