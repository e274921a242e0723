import numpy as np
from support.datasets import ED, PIXEL_MM, load_lv

from edgewalk.datamodules.simulation.files import write_nifti
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM


def test_the_cache_notices_files_and_settings_and_survives_damage(acdc, cine):
    def first_labels(label=None):
        return load_lv(acdc, label).exams[0].labels

    before = first_labels()
    np.testing.assert_array_equal(first_labels(label=2) == CAVITY, before == MYOCARDIUM)

    for stored in (acdc.parent / "cache").iterdir():
        stored.write_bytes(stored.read_bytes()[:5000])
    np.testing.assert_array_equal(first_labels(), before)

    write_nifti(acdc / "training/patient001/patient001_frame04_gt.nii.gz", np.zeros_like(cine.labels[ED]), PIXEL_MM)
    assert not first_labels().any()
