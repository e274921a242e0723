"""Stacks with padding, spoiled images or misplaced time, through the shipped weights."""

from dataclasses import replace

import nibabel
import numpy as np
import pytest
from support import result_of

import edgewalk
from edgewalk.imaging.mri.discovery import only_study
from edgewalk.imaging.mri.inputs import read_study
from edgewalk.imaging.mri.padding import repeated_ends
from edgewalk.imaging.mri.spoiled import find_damage
from edgewalk.lv.model import LVModel
from edgewalk.lv.segmentation import segment_scan
from edgewalk.models.loading import load_model


@pytest.fixture(scope="module")
def segment(cine, tmp_path_factory):
    """Segment voxels (phase, slice, y, x) or (slice, y, x) as a NIfTI file."""
    model = load_model(LVModel, None, "cpu")
    path = tmp_path_factory.mktemp("scan") / "heart.nii"

    def run(voxels, slice_mm=10, pixel_mm=cine.spacing, **options):
        affine = np.diag([pixel_mm, pixel_mm, slice_mm, 1])
        nibabel.save(nibabel.Nifti1Image(voxels.T.astype(np.float32), affine), path)
        return edgewalk.segment(path, model, **options)

    return run


@pytest.fixture(scope="module")
def still(segment, cine):
    return segment(cine.voxels[0])


@pytest.fixture(scope="module")
def beating(segment, cine):
    return segment(cine.voxels)


def named(result):
    return {(flag.code, flag.slice) for flag in result.flags}


def codes(result):
    return {flag.code for flag in result.flags}


def noise(shape):
    return np.random.default_rng(0).uniform(0, 400, shape)


SPOILERS = {
    "zero": lambda images: 0 * images,
    "nan": lambda images: np.nan * images,
    "dim": lambda images: 0.1 * images,
    "bright": lambda images: 20 * images,
    "noisy": lambda images: images + noise(images.shape),
    "ghosted": lambda images: 0.6 * images + 0.4 * np.roll(images, 25, axis=-2),
}


@pytest.mark.parametrize(("kind", "slices"), [*((kind, [3]) for kind in SPOILERS), ("zero", [3, 4]), ("noisy", [2, 5])])
def test_spoiled_slices_are_bridged_and_named(kind, slices, segment, cine, still):
    voxels = cine.voxels[0].copy()
    voxels[slices] = SPOILERS[kind](voxels[slices])
    result = segment(voxels)
    assert result.volume_ml == pytest.approx(still.volume_ml, rel=0.04)
    assert named(result) - named(still) == {("bridged_slice", index) for index in slices}
    assert [one.slice for one in result.contours if one.origin == "interpolated"] == slices
    assert result.doubtful


def test_a_ventricle_hidden_in_a_sound_slice_is_bridged(segment, cine, still):
    voxels = cine.voxels[0].copy()
    voxels[4][cine.labels[0, 4] > 0] = 140
    result = segment(voxels)
    assert result.volume_ml == pytest.approx(still.volume_ml, rel=0.04)
    assert ("bridged_slice", 4) in named(result)


def test_a_signal_void_over_the_heart_is_bridged(segment, cine, still):
    voxels = cine.voxels[0].copy()
    voxels[2][cine.labels[0, 2] > 0] = 20
    result = segment(voxels)
    assert result.volume_ml == pytest.approx(still.volume_ml, rel=0.04)
    assert ("bridged_slice", 2) in named(result)


@pytest.mark.parametrize("index", [1, 4])
def test_a_slice_with_other_surroundings_and_a_sure_trace_is_kept(index, segment, cine, still):
    voxels = cine.voxels[0].copy()
    rows, columns = np.indices(voxels.shape[1:])
    row, column = np.argwhere(cine.labels[0] == 1).mean(axis=0)[1:]
    is_far = np.hypot(rows - row, columns - column) * cine.spacing > 60
    voxels[index, is_far] = np.maximum(voxels[index, is_far], np.percentile(voxels[index], 65))
    assert find_damage(voxels[None]).suspect[0, index]
    result = segment(voxels)
    assert result.volume_ml == pytest.approx(still.volume_ml, rel=0.02)
    assert named(result) == named(still)


@pytest.mark.parametrize(("first", "gain"), [(3, 0), (3, 0.2), (3, 5), (1, 0.2), (0, 0.1)])
def test_a_wide_gap_gives_no_volume(first, gain, segment, cine):
    voxels = cine.voxels[0].copy()
    voxels[first : first + 3] *= gain
    result = segment(voxels)
    assert (result.volume_ml, result.mass_g) == (None, None)
    assert f"Slices {first} to {first + 2}" in result.describe()


@pytest.mark.parametrize(
    ("missing", "blank", "is_bridged"), [([3, 4], [], True), ([3, 4, 5], [], False), ([3, 5], [4], False)]
)
def test_missing_and_spoiled_slices_share_one_limit(missing, blank, is_bridged, cine, still, tmp_path):
    nibabel.save(
        nibabel.Nifti1Image(cine.voxels[0].T, np.diag([cine.spacing, cine.spacing, 10, 1])), tmp_path / "x.nii"
    )
    scan = read_study(only_study([tmp_path / "x.nii"], False), None)
    scan.voxels[:, missing + blank] = 0
    result = segment_scan(replace(scan, missing=missing), "x", load_model(LVModel, None, "cpu"))
    assert result.volume_ml == (pytest.approx(still.volume_ml, rel=0.04) if is_bridged else None)
    assert ("Slices 3 to 5" in result.describe()) != is_bridged


def test_a_blank_slice_at_the_base_is_named(segment, cine):
    voxels = cine.voxels[0, 1:].copy()
    voxels[0] = 0
    result = segment(voxels)
    assert ("lost_end", 0) in named(result) and result.doubtful


def test_a_slice_spoiled_in_one_of_two_phases_is_bridged(segment, cine):
    voxels = cine.voxels[[0, 3]]
    clean = segment(voxels)
    voxels[1, 3] = 0
    result = segment(voxels)
    assert result.ef_percent == pytest.approx(clean.ef_percent, abs=2)
    assert ("bridged_slice", 3) in named(result)


def test_a_cine_borrows_spoiled_images_from_the_nearest_phase(segment, cine, beating):
    voxels = cine.voxels.copy()
    voxels[3, 4] = 0
    voxels[6] = noise(voxels.shape[1:])
    result = segment(voxels)
    assert result.ef_percent == pytest.approx(beating.ef_percent, abs=2)
    assert named(result) - named(beating) == {("borrowed_phases", 4), ("borrowed_volumes", None)}


@pytest.mark.parametrize(
    ("widths", "value"),
    [
        (((0, 26), (0, 0), (0, 0)), 0),
        (((9, 0), (0, 0), (0, 0)), 900),
        (((1, 1), (0, 0), (0, 0)), np.nan),
        (((0, 0), (200, 10), (0, 150)), 0),
        (((3, 4), (7, 8), (9, 0)), -1024),
    ],
)
def test_a_padded_stack_gives_the_unpadded_result(widths, value, segment, cine, still):
    result = segment(np.pad(cine.voxels[0], widths, constant_values=value))
    assert (result.labels[0] == np.pad(still.labels[0], widths)).all()
    assert (result.volume_ml, result.confidence, codes(result)) == (still.volume_ml, still.confidence, codes(still))


def test_repeated_end_slices_are_padding(segment, cine):
    voxels = cine.voxels[0, 1:]
    assert segment(np.pad(voxels, ((5, 5), (0, 0), (0, 0)), mode="edge")).volume_ml == segment(voxels).volume_ml


@pytest.mark.parametrize(
    ("copies", "padding"),
    [([2, 2, 2, 2], []), ([2, 1, 2, 1, 2], []), ([4, 2, 2, 3], [0, 1, 10]), ([3, 1, 1], [0, 1]), ([3], [0, 1])],
)
def test_an_end_is_padding_only_by_its_excess_of_copies(copies, padding):
    assert repeated_ends(np.repeat(noise((1, len(copies), 8, 8)), copies, axis=1)) == padding


def test_a_stack_resampled_by_nearest_neighbour_keeps_its_ends(segment, cine):
    voxels = cine.voxels[0, 1:]
    assert segment(np.repeat(voxels, 2, axis=0), 5).volume_ml == pytest.approx(segment(voxels).volume_ml, rel=0.02)


def test_a_ventricle_of_impossible_length_is_doubtful(segment, cine):
    result = segment(np.repeat(cine.voxels[0], 2, axis=0))
    assert "too_long" in codes(result) and result.doubtful


def test_one_padded_slice_gives_no_volume(segment, cine):
    result = segment(np.pad(cine.voxels[0, 3:4], ((0, 9), (0, 0), (0, 0))))
    assert result.volume_ml is None and "lone_slice" in codes(result)


@pytest.mark.parametrize("third_spacing", [10, 1, 0.03, 40])
def test_time_saved_as_slices_gives_no_volume(third_spacing, segment, cine):
    voxels = cine.voxels[:, 3] + noise(cine.voxels[:, 3].shape) / 10
    result = segment(voxels, third_spacing)
    assert (result.volume_ml, result.mass_g) == (None, None)
    assert "time_as_slices" in codes(result) and "--spacing" not in result.describe()


def test_a_given_spacing_does_not_turn_time_into_slices(segment, cine):
    assert segment(cine.voxels[:, 3], spacing=(cine.spacing, cine.spacing, 8)).volume_ml is None


def test_swapped_time_and_slices_give_no_figure(segment, cine):
    result = segment(cine.voxels[:4, 2:5].swapaxes(0, 1))
    assert (result.volume_ml, result.ef_percent) == (None, None) and "time_as_slices" in codes(result)


def test_slices_out_of_step_give_no_ef_even_after_revising(segment, cine, beating, cli, tmp_path):
    starts = np.random.default_rng(0).integers(8, size=cine.voxels.shape[1])
    result = segment(np.stack([np.roll(cine.voxels[:, index], start, 0) for index, start in enumerate(starts)], 1))
    assert beating.ef_percent and result.ef_percent is None and "do not beat together" in result.describe()
    result.save(tmp_path / "heart")
    assert cli("revise", tmp_path / "heart", "--leave-out", "1").code == 0
    assert result_of(tmp_path / "heart")["ef_percent"] is None


@pytest.mark.parametrize("kind", ["blank", "noise", "no heart"])
@pytest.mark.parametrize("lost", [0, 1])
def test_a_lost_phase_gives_no_ef(kind, lost, segment, cine):
    voxels = cine.voxels[[0, 3]]
    no_heart = np.where(cine.labels[3 * lost] > 0, 140, voxels[lost])
    voxels[lost] = {"blank": 0, "noise": noise(voxels.shape[1:]), "no heart": no_heart}[kind]
    result = segment(voxels)
    assert (result.ef_percent, result.esv_ml, result.sv_ml) == (None, None, None)
    assert result.status == "nothing_found" or f"found in phase {lost}" in result.describe()


def test_naming_end_systole_answers_lost_phases(segment, cine, cli, tmp_path):
    result = segment(np.concatenate([cine.voxels[[0, 3]], np.zeros_like(cine.voxels[:4])]))
    assert result.ef_percent is None and "phase 2, 3, 4, 5" in result.describe()
    result.save(tmp_path / "heart")
    assert cli("revise", tmp_path / "heart", "--leave-out", "0").code == 0
    assert result_of(tmp_path / "heart")["ef_percent"] is None
    assert cli("revise", tmp_path / "heart", "--es", "1").code == 0
    true = (cine.labels == 1).sum(axis=(1, 2, 3))
    assert result_of(tmp_path / "heart")["ef_percent"] == pytest.approx(100 * (1 - true[3] / true[0]), abs=5)


def test_two_voxel_sizes_give_no_millilitres_until_one_is_named(cine, still, tmp_path):
    image = nibabel.Nifti1Image(cine.voxels[0].T, np.diag([cine.spacing, cine.spacing, 10, 1]))
    image.header["pixdim"][3] = 8
    nibabel.save(image, path := tmp_path / "heart.nii")
    result = edgewalk.segment(path)
    assert (result.status, result.volume_ml, result.mass_g) == ("ok", None, None)
    assert "x 8 mm in pixdim" in result.describe() and "--spacing" in result.describe()
    given = edgewalk.segment(path, spacing=(cine.spacing, cine.spacing, 10))
    assert given.volume_ml == pytest.approx(still.volume_ml, rel=0.002) and codes(given) == codes(still)
