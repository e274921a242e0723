import shutil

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


def test_the_key_follows_the_content_and_not_the_files(acdc, cine, tmp_path):
    key = load_lv(acdc).key
    copy = shutil.copytree(acdc, tmp_path / "copy")
    (copy / "train.log").write_text("epoch 1")
    (copy / "gone").symlink_to("nowhere")
    assert load_lv(copy).key == key
    write_nifti(copy / "training/patient001/patient001_frame04_gt.nii.gz", 3 * (cine.labels[ED] > 0), PIXEL_MM)
    assert load_lv(copy).key != key
