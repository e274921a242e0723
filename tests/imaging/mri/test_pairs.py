import nibabel
import numpy as np
import pytest
from support.exports import SMALL_CINE, images_of, touch

from edgewalk.datamodules.simulation.files import write_dicom, write_nifti
from edgewalk.errors import InputError
from edgewalk.imaging.mri.discovery import find_studies, only_study
from edgewalk.imaging.mri.inputs import read_study

NAMES = [("X_ED", "X_ES"), ("X-ed", "x-Es"), ("X ED", "X.ES"), ("X/ed", "X/ES"), ("ED_X", "ES_X")]


@pytest.mark.parametrize("kind", ["nifti", "dicom"])
@pytest.mark.parametrize("names", NAMES)
def test_two_phases_make_one_study(kind, names, tmp_path):
    for phase, name in enumerate(names):
        if kind == "nifti":
            write_nifti(tmp_path / f"{name}.nii.gz", SMALL_CINE[phase], 1.5)
        else:
            write_dicom(tmp_path / name, images_of("a", voxels=SMALL_CINE[phase : phase + 1]))
    assert "--pairs" in find_studies([tmp_path]).remarks[-1]
    (study,), remarks = find_studies([tmp_path], pairs=True)
    scan = read_study(study)
    assert (study.label, remarks, scan.is_ed_and_es) == (tmp_path / "X", [], True)
    assert (scan.voxels == SMALL_CINE).all() and scan.header.get_data_shape() == SMALL_CINE.T.shape
    assert [len(planes) for planes in scan.frames] == ([2] * 3 if kind == "dicom" else [])


def test_two_series_of_one_dicom_study_are_a_pair(tmp_path):
    for phase, name in enumerate(("ed", "es")):
        write_dicom(tmp_path / "X" / name / "sa", images_of("a", series=5 + phase, voxels=SMALL_CINE[phase, None]))
    assert read_study(only_study([tmp_path / "X"], pairs=True)).series == [5, 6]


def test_patients_in_a_folder_for_each_phase(tmp_path):
    for phase, name in enumerate(("ED", "ES")):
        write_nifti(tmp_path / name / "A.nii", SMALL_CINE[phase], 1.5)
        for patient in "BC":
            write_dicom(tmp_path / name / patient, images_of(patient, voxels=SMALL_CINE[phase, None]))
    studies = find_studies([tmp_path], pairs=True).studies
    assert [(study.label, study.layout) for study in studies] == [(tmp_path / name, "pair") for name in "ABC"]


def test_only_a_whole_word_names_a_phase(tmp_path):
    touch(tmp_path, "001ED_0000.nii", "001ES_0000.nii", "cropped.nii", "slices.nii", "ed_and_es.nii", "test.nii")
    studies = find_studies([tmp_path], pairs=True).studies
    assert [(study.name, study.problem) for study in studies] == [
        (name, None) for name in ("001_0000", "cropped", "ed_and_es", "slices", "test")
    ]


def test_many_pairs_get_one_hint(tmp_path):
    touch(tmp_path, *(f"P{number}/{phase}.nii" for number in range(5) for phase in ("ed", "es")), "lone_ED.nii")
    (hint,) = find_studies([tmp_path]).remarks
    assert "P0/ed and" in hint and "as do 4 more" in hint


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["X_ED.nii"], "its ES partner is missing"),
        (["X/es.nii"], "its ED partner is missing"),
        (["X_ED.nii", "X_ED.nii.gz", "X_ES.nii"], "both named as its ED"),
    ],
)
def test_what_is_no_pair_says_why(names, message, tmp_path):
    touch(tmp_path, *names)
    with pytest.raises(InputError, match=message):
        read_study(only_study([tmp_path], pairs=True))


@pytest.mark.parametrize(
    ("voxels", "steps", "shift", "message"),
    [
        (SMALL_CINE[1, :2], (1.5, 1.5), 0, r"size \(16 x 16 x 3 and 16 x 16 x 2\)"),
        (SMALL_CINE[1], (1.5, 1.6), 0, "voxel size"),
        (SMALL_CINE[1], (-1.5, 1.5), 0, "orientation"),
        (SMALL_CINE[1], (1.5, 1.5), 10, "position"),
        (SMALL_CINE, (1.5, 1.5), 0, "X_ES.nii is named as one phase, but holds 2"),
    ],
)
def test_unlike_grids_are_refused(voxels, steps, shift, message, tmp_path):
    write_nifti(tmp_path / "X_ED.nii", SMALL_CINE[0], 1.5)
    affine = nibabel.affines.from_matvec(np.diag([*steps, 10]), [0, 0, shift])
    nibabel.save(nibabel.Nifti1Image(voxels.T.astype(np.int16), affine), tmp_path / "X_ES.nii")
    with pytest.raises(InputError, match=message):
        read_study(only_study([tmp_path], pairs=True))
