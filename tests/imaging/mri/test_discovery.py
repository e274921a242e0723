import os
import zipfile

import pytest
from pydicom.fileset import FileSet
from support.exports import SMALL_CINE, images_of, touch

from edgewalk.datamodules.simulation.files import write_dicom, write_nifti
from edgewalk.errors import InputError
from edgewalk.imaging import folders
from edgewalk.imaging.mri import dicom_index
from edgewalk.imaging.mri.discovery import find_studies
from edgewalk.imaging.mri.inputs import read_scan, read_study


def found(root, *inputs):
    """Give each study's label below the root, with the number of its files."""
    studies = find_studies(inputs or [root]).studies
    assert not any(study.problem for study in studies)
    return {study.label.relative_to(root).as_posix(): len(study.files) for study in studies}


def test_nifti_and_dicom_at_any_depth(tmp_path):
    touch(tmp_path, "A/sa.nii", "site/B/m0/sa.nii.gz", "loose.NII")
    write_dicom(tmp_path / "C/DICOM/ST000001/SE000005", images_of("c"))
    write_dicom(tmp_path / "site/D/m0", images_of("d"))
    assert found(tmp_path) == {"A/sa": 1, "C": 6, "loose": 1, "site/B/m0/sa": 1, "site/D/m0": 6}


def test_the_acdc_root_without_its_masks(tmp_path):
    for patient in ("training/patient001", "training/patient002", "testing/patient101"):
        name = patient.partition("/")[2]
        touch(tmp_path / patient, *(f"{name}_frame{end}.nii.gz" for end in ("01", "01_gt", "12", "12_gt")))
    touch(tmp_path, "training/patient001/Info.cfg", "training/patient001/patient001_4d.nii.gz")
    assert found(tmp_path) == {"testing/patient101": 2, "training/patient001": 1, "training/patient002": 2}
    (masks,) = find_studies([tmp_path]).remarks
    assert "6 files named as masks" in masks and "and 5 more" in masks


def test_acdc_frames_are_a_cine_without_info_but_not_among_other_patients(tmp_path):
    write_nifti(tmp_path / "p1_frame10.nii", SMALL_CINE[1], 1.5)
    write_nifti(tmp_path / "p1_frame2.nii", SMALL_CINE[0], 1.5)
    assert (read_scan(tmp_path).voxels == SMALL_CINE).all()
    touch(tmp_path, "p2_frame01.nii")
    assert list(found(tmp_path)) == ["p1_frame2", "p1_frame10", "p2_frame01"]


def test_a_mask_is_read_only_when_it_is_given_by_name(tmp_path):
    _, in_masks, _ = touch(tmp_path, "images/A/sa.nii", "masks/A/sa.nii", "images/A/sa_seg.nii")
    assert list(found(tmp_path)) == ["images/A/sa"]
    assert list(found(tmp_path, in_masks)) == ["masks/A/sa"]


@pytest.mark.parametrize(
    "folder_of",
    [
        pytest.param(lambda index, image: image.SeriesNumber, id="series"),
        pytest.param(lambda index, image: index // 2, id="slice"),
        pytest.param(lambda index, image: (image.SeriesNumber, index % 2), id="phase"),
        pytest.param(lambda index, image: index % 5, id="scattered"),
    ],
)
@pytest.mark.parametrize("numbered_by", [lambda index: index, lambda index: index // 2, lambda index: index % 2])
def test_one_study_in_sibling_folders_stays_one(folder_of, numbered_by, tmp_path):
    for index, image in enumerate(images_of("a") + images_of("a", series=8)):
        image.InstanceNumber = numbered_by(index % 6) + 1
        write_dicom(tmp_path / "study" / str(folder_of(index, image)) / "new", [image])
        (new,) = tmp_path.glob("study/*/new")
        (new / "IM0").rename(new.parent / f"IM{index}")
        new.rmdir()
    assert found(tmp_path, tmp_path / "study") == {"study": 12}


def test_copies_of_some_images_make_no_second_study(tmp_path):
    images = images_of("a")
    write_dicom(tmp_path / "study/sa", images)
    write_dicom(tmp_path / "study/again", images[:5])
    assert found(tmp_path, tmp_path / "study") == {"study": 11}
    assert "study/again. Each image counts once" in find_studies([tmp_path]).remarks[0]


def test_other_pixels_under_the_same_headers_are_another_study(tmp_path):
    images = images_of("a")
    write_dicom(tmp_path / "A", images)
    for image in images:
        image.PixelData = image.PixelData[::-1]
    write_dicom(tmp_path / "B", images[:5])
    assert found(tmp_path) == {"A": 6, "B": 5}


def test_patients_with_the_same_ids_are_told_apart_by_their_folders(tmp_path):
    for patient, series in (("A", 5), ("B", 5), ("C", 7)):
        write_dicom(tmp_path / patient / "sa", images_of("anonymous", series=series))
        write_dicom(tmp_path / patient / "other", images_of("anonymous", series=series + 1))
    assert found(tmp_path) == {"A": 12, "B": 12, "C": 12}


@pytest.mark.parametrize("given", ["", "DICOMDIR"])
def test_a_flat_export_of_patients_and_visits(given, tmp_path):
    visits = [images_of("doe"), images_of("doe", visit=2, voxels=SMALL_CINE // 2), images_of("roe")]
    write_dicom(tmp_path / "cd/DICOM", [image for together in zip(*visits, strict=True) for image in together])
    FileSet().write(tmp_path / "cd")
    studies, remarks = find_studies([tmp_path / "cd" / given])
    names = {study.name for study in studies}
    assert len(names) == 3 and all(name.startswith("cd-") and "oe" not in name for name in names) and not remarks
    (second,) = [study for study in studies if study.files[0].name == "IM1"]
    scan = read_study(second)
    assert (scan.voxels == SMALL_CINE // 2).all() and "with the file IM1." in scan.flags[-1].message

    write_dicom(tmp_path / "cd/DICOM/later", images_of("poe"))
    assert names < {study.name for study in find_studies([tmp_path / "cd"]).studies}
    with pytest.raises(InputError, match=r"several patients or studies \(4\)"):
        read_scan(tmp_path / "cd")


def test_a_dicom_folder_is_read_whatever_a_converter_left_in_it(tmp_path):
    write_dicom(tmp_path / "sa", images_of("a"))
    touch(tmp_path, "converted.nii", "sa/converted.nii")
    assert (read_scan(tmp_path).voxels == SMALL_CINE).all()
    touch(tmp_path, "B/sa.nii")
    with pytest.raises(InputError, match="several patients or studies"):
        read_scan(tmp_path)


def test_a_nested_export(tmp_path):
    for place, patient, visit in (("PA1/ST1", "doe", 1), ("PA1/ST2", "doe", 2), ("PA2/ST1", "roe", 3)):
        for series in (5, 8):
            write_dicom(tmp_path / "DICOM" / place / f"SE{series}", images_of(patient, visit, series))
    assert found(tmp_path) == {"DICOM/PA1/ST1": 12, "DICOM/PA1/ST2": 12, "DICOM/PA2": 12}


def test_a_damaged_file_that_could_be_anyones_is_reported_alone(tmp_path):
    write_dicom(tmp_path, images_of("doe") + images_of("roe"))
    (tmp_path / "cut").write_bytes((tmp_path / "IM0").read_bytes()[:400])
    (cut,) = [study for study in find_studies([tmp_path]).studies if len(study.files) != 6]
    with pytest.raises(InputError, match="cut is damaged"):
        read_study(cut)


def test_links_are_followed_and_nothing_is_found_twice(tmp_path):
    lab = tmp_path / "lab"
    touch(tmp_path, "lab/P1/sa.nii", "disk/P2/sa.nii", "beside/sa.nii")
    links = {"P2": "disk/P2", "P2b": "disk/P2", "A": "lab/P1", "P1/up": ".", "P1/loop": "lab", "0.nii": "lab/P1/sa.nii"}
    for link, target in (links | {"gone": "nowhere", "self": "lab/self"}).items():
        (lab / link).symlink_to(tmp_path / target)
    assert list(found(lab, lab, lab / "P1", lab / "P1/sa.nii")) == ["P1/sa", "P2/sa"]
    broken, repeats = find_studies([lab]).remarks
    assert "2 links that lead nowhere" in broken and "5 second ways" in repeats


def test_each_kind_of_thing_left_out_gets_one_line(tmp_path):
    touch(tmp_path, "A/sa.nii", "A/result.json", "B.zip", "C/x.nrrd", ".DS_Store", *(f"A/{n}.txt" for n in range(99)))
    touch(tmp_path, "out/.edgewalk/x", "out/summary.csv", "out/A/image.nii.gz", "out/replaced/A/image.nii.gz")
    (tmp_path / "out/A/result.json").write_text('{"format_version": 2, "task": "lv"}')
    os.mkfifo(tmp_path / "A/pipe")
    (ct,) = images_of("a")[:1]
    ct.Modality = "CT"
    write_dicom(tmp_path / "A", [ct])
    studies, remarks = find_studies([tmp_path])
    assert [study.path for study in studies] == [tmp_path / "A/sa.nii"]
    assert [line.partition(":")[0].removeprefix("Passed over ") for line in remarks] == [
        "1 archive",
        "1 folder with no scan",
        "1 image in a format that is not read",
        "1 DICOM file that is no MR image",
        "101 files of other kinds",
        "1 folder of edgewalk's results",
        "1 hidden file or folder",
    ]


@pytest.mark.parametrize("name", ["scans.zip", "scans.tar.gz", "scans.7z", "IM1.dcm.gz", "download"])
def test_an_archive_is_to_be_unpacked(name, tmp_path):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr("sa.nii", "")
    for given in (tmp_path / name, tmp_path):
        with pytest.raises(InputError, match=r"is an archive.* unpack it"):
            read_scan(given)


def test_too_many_files_are_refused_before_any_is_opened(tmp_path, monkeypatch):
    touch(tmp_path, "big/1", "big/2", "big/3", "small/sa.nii")
    monkeypatch.setattr(folders, "MOST_FILES_SEARCHED", 2)
    monkeypatch.delattr(dicom_index, "_read_header")
    big, small = find_studies([tmp_path / "big", tmp_path / "small"]).studies
    assert "limit of 2 files" in big.problem and not small.problem


def test_a_second_search_opens_only_changed_folders(tmp_path, monkeypatch):
    lab, index = tmp_path / "lab", tmp_path / "index.json"
    for patient in ("doe", "roe"):
        write_dicom(lab / patient.upper()[0], images_of(patient))
    index.write_text("damaged")
    before = find_studies([lab], index_file=index).studies
    assert "oe" not in index.read_text()
    opened = []
    read = dicom_index._read_header
    monkeypatch.setattr(dicom_index, "_read_header", lambda path: opened.append(path.parent.name) or read(path))
    assert find_studies([lab], index_file=index).studies == before and not opened
    write_dicom(lab / "R", images_of("someone else"))
    assert find_studies([lab], index_file=index).studies[1].part != before[1].part and set(opened) == {"R"}
