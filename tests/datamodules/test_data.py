import cv2
import numpy as np
import pytest
from support import configure

from edgewalk.datamodules.cscr.data import load_oct_data, seeds_of
from edgewalk.datamodules.cscr.samples import DenseSamples, SceneSource, pose
from edgewalk.datamodules.cscr.sources import tips_of_mask
from edgewalk.datamodules.lv.data import load_lv_data
from edgewalk.datamodules.lv.samples import CropSamples
from edgewalk.datamodules.simulation.files import dicom_images, write_nifti, write_radial_scans
from edgewalk.datamodules.simulation.lesions import simulate
from edgewalk.datamodules.simulation.retina import ABOVE, drawn_retina, flatten
from edgewalk.datamodules.splits import ACDC_FOLDS, small_data_split
from edgewalk.errors import InputError
from edgewalk.imaging.contours import largest_contour


def lv(root, label=None):
    return load_lv_data(root, root.parent / "cache", label, None, 0)


@pytest.fixture
def acdc(tmp_path, cine):
    for number in range(1, 5):
        folder = tmp_path / "acdc" / ("testing" if number == 4 else "training") / f"patient{number:03}"
        for frame, phase in ((4, 0), (11, 3)):
            write_nifti(folder / f"{folder.name}_frame{frame:02}.nii.gz", np.roll(cine.voxels[phase], number, 1), 1.5)
            labels = np.array([0, 3, 2])[np.roll(cine.labels[phase], number, 1)]
            write_nifti(folder / f"{folder.name}_frame{frame:02}_gt.nii.gz", labels, 1.5)
        (folder / "Info.cfg").write_text("ED: 4\r\nES: 11\r\n")
    return tmp_path / "acdc"


def test_the_official_acdc_layout(acdc, cine):
    data = lv(acdc)
    assert (data.split["test"], len(data.split["train"]), len(data.split["val"])) == (["patient004"], 2, 1)
    assert [exam.phase for exam in data.part("test")] == ["ed", "es"]
    assert (data.exams[1].labels == np.roll(cine.labels[3], 1, 1)).all()
    assert (data.exams[0].stack.spacing, data.exams[0].slice_spacing) == ((1.5, 1.5), 10)


def test_the_cache_notices_files_and_settings_and_survives_damage(acdc, cine):
    before = lv(acdc).exams[0].labels
    assert ((lv(acdc, label=2).exams[0].labels == 1) == (before == 2)).all()
    for stored in (acdc.parent / "cache").iterdir():
        stored.write_bytes(stored.read_bytes()[:5000])
    assert (lv(acdc).exams[0].labels == before).all()
    write_nifti(acdc / "training/patient001/patient001_frame04_gt.nii.gz", 0 * cine.labels[0], 1.5)
    assert not lv(acdc).exams[0].labels.any()


def test_splits_as_a_spreadsheet_saves_them(acdc):
    rows = "\ufeffMy split\n\nPatient;Split\nPATIENT001;Test\n;\npatient002;validation\npatient003;train\npatient004;train\n"
    (acdc / "splits.csv").write_text(rows)
    assert lv(acdc).split == {"train": ["patient003", "patient004"], "val": ["patient002"], "test": ["patient001"]}
    (acdc / "splits.csv").write_text(rows + "patient001;train\n")
    with pytest.raises(InputError, match="row 9: patient001 is in both"):
        lv(acdc)


def test_labels_that_do_not_match_their_image(acdc, cine):
    write_nifti(acdc / "training/patient002/patient002_frame11_gt.nii.gz", cine.labels[0, :4], 1.5)
    with pytest.raises(InputError, match=r"frame11_gt.*differs from its image"):
        lv(acdc)


def test_a_users_own_folder_needs_its_label_named_when_there_are_several(tmp_path, cine):
    for patient in "abc":
        for side, picture in (("images", cine.voxels[0, 3].astype(np.uint16)), ("masks", cine.labels[0, 3] * 7)):
            (tmp_path / "own" / side / patient).mkdir(parents=True)
            cv2.imwrite(str(tmp_path / "own" / side / patient / "1.PNG"), picture)
    with pytest.raises(InputError, match=r"several labels \(7, 14\)"):
        lv(tmp_path / "own")
    exam = lv(tmp_path / "own", label=7).exams[0]
    assert (exam.labels[0] == (cine.labels[0, 3] == 1)).all() and exam.stack.spacing is None


@pytest.mark.parametrize(
    ("image", "contours"),
    [
        ("dicoms/SCD0000101/{}.dcm", "contourfiles/SC-HF-I-1/i-contours"),
        ("challenge_training/SC-HF-I-1/IM-0004-{:04}.dcm", "Contours Part3/SC-HF-I-01/contours-manual/IRCCI-expert"),
    ],
)
def test_both_sunnybrook_layouts(image, contours, tmp_path, cine):
    root, images = tmp_path / "sunnybrook", dicom_images(cine.voxels[[3, 0], 2:4], 1.5)
    for folder in (contours, image.rsplit("/", 1)[0]):
        (root / folder).mkdir(parents=True)
    if image.startswith("dicoms"):
        (root / "link.csv").write_text("patient_id,original_id\nSCD0000101,SC-HF-I-1\n")
    for dataset, number, place in zip(images, (48, 60, 68, 80), [(3, 2), (0, 2), (3, 3), (0, 3)], strict=True):
        dataset.save_as(root / image.format(number), enforce_file_format=True)
        np.savetxt(
            root / contours / f"IM-0001-{number:04}-icontour-manual.txt", largest_contour(cine.labels[place] == 1) + 1
        )
    es, ed = lv(root).exams
    assert (ed.patient, ed.phase, es.phase, round(ed.slice_spacing)) == ("SC-HF-I-01", "ed", "es", 10)
    assert (ed.labels == (cine.labels[0, 2:4] == 1)).all()


def test_small_data_folds():
    split = {"train": [f"patient{n:03}" for n in range(1, 101) if n % 5 and n % 10 != 3], "val": ["v"], "test": ["t"]}
    second = small_data_split(split, 2, 3, 5, 0)
    assert second["test"] == ["patient002", "patient022", "patient042", "patient062", "patient082"]
    assert second["train"] == ACDC_FOLDS[0] + ACDC_FOLDS[2]
    drawn = [small_data_split(split, fold, 4, 3, 0) for fold in range(1, 5)]
    assert len({patient for one in drawn for patient in one["test"]}) == 12
    assert not any(set(one["train"]) & set(one["test"]) for one in drawn)


def test_augmentation_keeps_image_and_label_together_and_is_repeatable(acdc):
    samples = CropSamples(lv(acdc).exams, configure().lv.for_model("tracer", has_walls=True), augment=True, seed=0)
    for number in range(0, 200, 10):
        image, masks, _ = samples[number]
        assert image[..., 1][masks[..., 0] > 0.9].mean() > image[..., 1][masks[..., 1] - masks[..., 0] > 0.9].mean()
        assert (samples[number][0] == image).all()


@pytest.mark.parametrize("seed", range(8))
def test_simulated_tips_are_the_ends_of_the_fluid_in_any_pose(seed):
    rng = np.random.default_rng(seed)
    scene = pose(simulate(drawn_retina(seed), rng, [(260.0, 480.0)]), rng, 600, 400, 1.0, 370)
    # A pocket's mask is in pieces where its roof touches the floor.
    drawn, labelled = (
        sorted(map(tuple, tips.reshape(-1, 2))) for tips in (tips_of_mask(scene.fluid > 20), scene.pockets)
    )
    assert np.array([drawn[0], drawn[-1]]) == pytest.approx(np.array([labelled[0], labelled[-1]]), abs=4)


def test_reused_scenes_do_not_depend_on_the_order_of_samples():
    def images(numbers):
        samples = DenseSamples(
            SceneSource([], [drawn_retina(0)], 0.4, 0, reuse=True), configure("cscr.ilm.crop=[128,128]").cscr.ilm, 0
        )
        return {number: samples[number]["image"] for number in numbers}

    numbers = [*range(20), *range(300, 310)]
    forwards, backwards = images(numbers), images(numbers[::-1])
    assert all((forwards[number] == backwards[number]).all() for number in numbers)
    assert len({image.tobytes() for image in forwards.values()}) > 25


def test_flattening_finds_the_pigment_epithelium():
    rng = np.random.default_rng(0)
    bent = pose(simulate(drawn_retina(0), np.random.default_rng(2), []), rng, 750, 500, 0).image
    profile = flatten(bent).mean(1)
    assert abs(np.argmin(np.diff(profile[ABOVE - 4 :])) - (4 + 7)) <= 1


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return write_radial_scans(tmp_path_factory.mktemp("oct") / "scans", 3, 300, 1)


def key_points(pictures, text):
    (pictures / "labels.csv").write_text(text)
    return load_oct_data(pictures, pictures.parent / "cache", None, False, 0)


CLEAN = "file,status,left_x,left_y,right_x,right_y\nscan1.png,lesion,200.5,300,500,301\nscan2.png,lesion,,,450,300\nscan3.png,none,,,,\n"


def test_key_points_as_a_spreadsheet_saves_them(pictures):
    saved = CLEAN.replace(",", ";").replace("200.5", "200,5").replace("lesion", "Lesion").replace("left_x", "LEFT X")
    clean, other = (
        key_points(pictures, text).scans for text in (CLEAN, "\ufeffTips\n\n" + saved.replace("\n", "\r\n;;\r\n"))
    )
    assert [len(scan.scene.pockets) for scan in clean] == [1, 1, 0]
    for one, two in zip(clean, other, strict=True):
        np.testing.assert_array_equal(one.scene.pockets, two.scene.pockets)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("scan2", "gone", "row 3: gone.png: no such file"),
        ("450", "4500", "row 3: a tip lies outside"),
        ("450", "far", "row 3: right_x is 'far'"),
        ("500,301", "100,301", "row 2: the left tip is not left"),
        ("none,,", "none,5,5", "row 4: the status is none"),
        ("scan3", "scan1", "row 4: scan1.png is in an earlier row"),
    ],
)
def test_a_bad_row_is_named(pictures, old, new, message):
    with pytest.raises(InputError, match=message):
        key_points(pictures, CLEAN.replace(old, new))


def test_a_scan_that_seeds_training_lesions_is_never_tested_on(tmp_path):
    parts = load_oct_data(None, tmp_path, None, False, 12).split(2, 0)
    train, val, test = ({seed.tobytes() for seed in seeds_of(parts[name], name)} for name in ("train", "val", "test"))
    assert len(train | val | test) == len(train) + len(val) + len(test) == 12


def test_tips_from_a_mask():
    mask = np.zeros((40, 100), bool)
    mask[10:20, 30:45] = mask[12:25, 60:] = True
    np.testing.assert_array_equal(tips_of_mask(mask), [[[60, 24], [np.nan, np.nan]], [[30, 19], [44, 19]]])
