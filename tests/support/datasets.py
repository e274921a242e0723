"""Small labelled data sets on disk."""

import numpy as np

from edgewalk.datamodules.lv.data import load_lv_data
from edgewalk.datamodules.simulation.files import write_nifti

ED, ES = 0, 3  # phases of the `cine` fixture
PIXEL_MM = 1.5


def write_acdc(root, cine):
    """Write three training patients and one for testing. Each is the cine, rolled down by the patient's number."""
    acdc_value_of_label = np.array([0, 3, 2])
    for number, part in enumerate(["training", "training", "training", "testing"], start=1):
        patient = f"patient{number:03}"
        folder = root / part / patient
        for frame, phase in ((4, ED), (11, ES)):
            voxels = np.roll(cine.voxels[phase], number, axis=1)
            labels = np.roll(cine.labels[phase], number, axis=1)
            write_nifti(folder / f"{patient}_frame{frame:02}.nii.gz", voxels, PIXEL_MM)
            write_nifti(folder / f"{patient}_frame{frame:02}_gt.nii.gz", acdc_value_of_label[labels], PIXEL_MM)
        (folder / "Info.cfg").write_text("ED: 4\r\nES: 11\r\n")
    return root


def load_lv(root, label=None):
    """Load a cardiac data set, with its cache beside it."""
    return load_lv_data(root, root.parent / "cache", label, wall_label=None, phantoms=0)
