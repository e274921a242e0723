"""DICOM studies of noise, in which every image can be told from every other."""

import copy

import numpy as np
import pydicom

from edgewalk.datamodules.simulation.files import write_dicom
from edgewalk.imaging.mri.inputs import read_scan

PHASES = 6
VOXELS = np.random.default_rng(0).integers(0, 900, (PHASES, 7, 40, 48))  # phase, slice, y, x
PIXEL_MM = 1.5


def images_of_slice(images, index):
    return images[index * PHASES : (index + 1) * PHASES]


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
