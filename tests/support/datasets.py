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


def with_right_ventricle(labels):
    """Add a crescent beside the wall, with the value 3."""
    heart = labels > 0
    return np.where(np.roll(heart, -12, axis=2) & ~heart, 3, labels).astype(np.uint8)


def write_set(root, exams, values=(1, 2, 3), parts=None):
    """Write exams as images beside masks, whose `values` are the cavity's, the wall's and the right ventricle's.

    The patients are named p0, p1 and so on, and `parts` gives their splits.
    """
    patients = list(dict.fromkeys(exam.patient for exam in exams))
    for exam in exams:
        name = f"p{patients.index(exam.patient)}/{exam.phase}.nii"
        write_nifti(root / "images" / name, exam.stack.slices * 999, exam.stack.spacing[0])
        labels = np.array([0, *values], np.uint8)[with_right_ventricle(exam.labels * (exam.labels < 3))]
        write_nifti(root / "masks" / name, labels, exam.stack.spacing[0])
    if parts:
        (root / "splits.csv").write_text("patient,split\n" + "".join(f"p{n},{part}\n" for n, part in enumerate(parts)))
    return root
