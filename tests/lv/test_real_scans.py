"""The shipped weights on the public data sets in EDGEWALK_DATA."""

from dataclasses import replace

import cv2
import nibabel
import numpy as np
import pytest
from support.pictures import export, save

import edgewalk
from edgewalk.datamodules.lv.data import load_lv_data
from edgewalk.evaluation.lv_scores import PaperCrops, score_whole_images, whole_image_summary
from edgewalk.lightning_modules.metrics import dice
from edgewalk.lv.model import LVModel
from edgewalk.models.loading import load_model


def test_acdc_test_patients(real, tmp_path):
    exams, model = load_lv_data(real / "acdc", tmp_path, None, None, 0).part("test"), load_model(LVModel, None, "cpu")
    scores = whole_image_summary(score_whole_images(model, exams))
    assert (
        scores["dice_ed"] > 0.962
        and scores["dice_es"] > 0.930
        and scores["ef_error"] < 3.2
        and scores["myocardium_dice"] > 0.88
    )
    crops = PaperCrops(exams, model)
    table = crops.score(crops.trace())
    assert table.f_measure.mean() > 0.952 and table.apd.mean() < 3.7


@pytest.fixture(scope="module")
def mnms(real, tmp_path_factory):
    exams = load_lv_data(real / "mnms", tmp_path_factory.mktemp("cache"), None, None, 0, right_ventricle=True).part(
        "val"
    )
    return exams[:4] + exams[-4:]  # two patients of each vendor


def test_both_ventricles_and_a_range_in_the_other_convention(mnms):
    model = load_model(LVModel, None, "cpu")
    own = whole_image_summary(score_whole_images(model, [replace(exam, convention="mnms") for exam in mnms]))
    assert own["dice"] > 0.91 and own["rv_dice_ed"] > 0.9 and own["rv_dice_es"] > 0.8
    assert own["ef_in_range"] >= 0.75 and own["ef_range_width"] < 20
    assert (
        whole_image_summary(score_whole_images(model, mnms))["ef_bias"] > own["ef_bias"]
    )  # ACDC's readers draw tighter


def test_another_vendor(real, tmp_path):
    exams = load_lv_data(real / "sunnybrook-dicom", tmp_path, None, None, 0).exams
    assert score_whole_images(load_model(LVModel, None, "cpu"), exams).dice.mean() > 0.89


def test_whole_cines(real):
    folder = real / "acdc/training/patient090"
    ed, es = ((nibabel.load(folder / f"patient090_frame{n:02}_gt.nii.gz").get_fdata() == 3).sum() for n in (4, 11))
    for study, ef in ((folder, 100 * (1 - es / ed)), (real / "sunnybrook-dicom/dicoms/SCD0000101", 26)):
        result = edgewalk.segment(study)
        assert result.ef_percent == pytest.approx(ef, abs=5)
        assert result.ef_low_percent + 2 < result.ef_percent < result.ef_high_percent - 2
        assert not result.answer.stray_phases and result.rv_ef_percent
        present = (result.labels == 1).any((2, 3))
        assert (present != np.roll(present, 1, 0)).sum(0).max() <= 2


def test_a_turned_scan_gives_the_turned_mask(real, tmp_path):
    image = nibabel.load(path := real / "acdc/training/patient013/patient013_frame01.nii.gz")
    turned = np.rot90(image.get_fdata())[..., ::-1] * 3 + 7
    nibabel.save(nibabel.Nifti1Image(turned, np.diag([*image.header.get_zooms(), 1])), tmp_path / "x.nii")
    assert (
        dice(edgewalk.segment(tmp_path / "x.nii").mask == 1, np.rot90(edgewalk.segment(path).mask)[..., ::-1] == 1)
        > 0.99
    )


@pytest.mark.parametrize("name", ["CSR/CSR10.jpeg", "Normal/NORMAL1.jpeg"])
def test_an_oct_picture_is_no_heart(real, name, tmp_path):
    picture = cv2.imread(str(real / "octid" / name), 0)
    nibabel.save(nibabel.Nifti1Image(picture.T, np.diag([0.6, 0.6, 8, 1])), tmp_path / "x.nii")
    assert edgewalk.segment(tmp_path / "x.nii").status == "nothing_found"


def test_an_mri_slice_is_no_retina(real, tmp_path):
    (examination,) = edgewalk.measure(real / "sunnybrook-png/images/SC-HF-I-01")
    assert {scan.status for scan in examination.scans} == {"none"}


def test_a_chest_wall_is_no_retina_either_way_up(real, tmp_path):
    for number, path in enumerate(sorted((real / "acdc").rglob("*_frame01.nii*"))[::4]):
        middle = (voxels := nibabel.load(path).get_fdata())[..., voxels.shape[2] // 2]
        for turn in range(2):
            save(tmp_path / "mri" / f"{number}-{turn}.tif", np.rot90(middle, turn).astype(np.float32))
    scans = edgewalk.measure(tmp_path / "mri")[0].scans
    assert len(scans) > 40 and {scan.status for scan in scans} <= {"none", "error"}


@pytest.mark.parametrize("number", [10, 29, 32, 77, 88])
def test_a_real_b_scan_gives_one_answer(real, number, tmp_path):
    scan = cv2.imread(str(real / f"octid/CSR/CSR{number}.jpeg"), 0)[100:400]
    copies = [scan, 255 - scan, cv2.resize(scan, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), export(scan, 1)]
    plain, inverted, half, exported = (
        np.array([one.left, one.right])
        for one in edgewalk.measure([save(tmp_path / f"{index}.png", copy) for index, copy in enumerate(copies)])[
            0
        ].scans
    )
    assert np.linalg.norm([inverted - plain, half - plain / 2, exported - plain - [300, 0]], axis=2).max() <= 3


@pytest.mark.parametrize(
    "spoil", [lambda image: 0 * image, lambda image: image / 10, lambda image: image + np.roll(image, 20, 0)]
)
def test_a_spoiled_slice_of_a_real_heart_is_bridged(spoil, real, tmp_path):
    image = nibabel.load(path := real / "acdc/training/patient013/patient013_frame01.nii.gz")
    voxels = image.get_fdata()
    voxels[..., 3] = spoil(voxels[..., 3])
    nibabel.save(nibabel.Nifti1Image(voxels, np.diag([*image.header.get_zooms(), 1])), tmp_path / "x.nii")
    result = edgewalk.segment(tmp_path / "x.nii")
    assert result.volume_ml == pytest.approx(edgewalk.segment(path).volume_ml, rel=0.03)
    assert "Slice 3 is blank" in result.describe()


@pytest.mark.parametrize(
    ("name", "side_mm"), [("009_frame01", 160), ("014_frame01", 160), ("011_frame01", 120), ("047_frame01", 90)]
)
def test_a_crop_round_a_real_heart_keeps_its_slices(name, side_mm, real, tmp_path):
    image = nibabel.load(path := real / f"acdc/training/patient{name[:3]}/patient{name}.nii.gz")
    x, y, _ = np.argwhere(nibabel.load(str(path).replace(".nii", "_gt.nii")).get_fdata() == 3).mean(axis=0).astype(int)
    half = int(side_mm / 2 / image.header.get_zooms()[0])
    crop = image.get_fdata()[max(x - half, 0) : x + half, max(y - half, 0) : y + half]
    nibabel.save(nibabel.Nifti1Image(crop, np.diag([*image.header.get_zooms(), 1])), tmp_path / "x.nii")
    result = edgewalk.segment(tmp_path / "x.nii")
    assert result.volume_ml == pytest.approx(edgewalk.segment(path).volume_ml, rel=0.025)
    assert "is blank" not in result.describe()


def test_a_real_cine_with_its_time_misplaced_gives_no_volume(real, tmp_path):
    image = nibabel.load(real / "acdc/training/patient090/patient090_4d.nii.gz")
    voxels = image.get_fdata()
    starts = np.random.default_rng(0).integers(voxels.shape[3], size=voxels.shape[2])
    shuffled = np.stack([np.roll(voxels[:, :, index], start, 2) for index, start in enumerate(starts)], axis=2)
    for code, misplaced in (("time_as_slices", voxels[:, :, 3]), ("slices_out_of_step", shuffled)):
        nibabel.save(nibabel.Nifti1Image(misplaced, np.diag([*image.header.get_zooms()[:3], 1])), tmp_path / "x.nii")
        result = edgewalk.segment(tmp_path / "x.nii")
        assert (result.volume_ml, result.ef_percent) == (None, None)
        assert code in [flag.code for flag in result.flags]
