from dataclasses import replace

import numpy as np
import pytest
from support.datasets import with_right_ventricle

from edgewalk.datamodules.copies import check_stated_parts, find_copies
from edgewalk.datamodules.lv.checks import check_labels
from edgewalk.datamodules.lv.data import load_lv_data
from edgewalk.datamodules.lv.phantoms import phantom_exams
from edgewalk.datamodules.simulation.files import write_nifti
from edgewalk.errors import InputError
from edgewalk.imaging.mri.stacks import Stack


@pytest.fixture(scope="module")
def exams():
    return phantom_exams(3)


def relabelled(exams, change, patient="phantom002"):
    return [replace(exam, labels=change(exam.labels)) if patient in (exam.patient, None) else exam for exam in exams]


def only(labels, slices):
    return labels * np.isin(np.arange(len(labels)), slices)[:, None, None]


def check_folder(root, exams, label, wall_label=None):
    for exam in exams:
        write_nifti(root / "data/images" / exam.patient / f"{exam.phase}.nii", exam.stack.slices * 999, 1.5)
        write_nifti(root / "data/masks" / exam.patient / f"{exam.phase}.nii", exam.labels, 1.5)
    data = load_lv_data(root / "data", root / "home/cache", label, wall_label, phantoms=0)
    check_labels(data.exams, label, wall_label, root / "data")


def as_pictures(exams):
    return [
        replace(exam, stack=Stack(image[None], None), labels=labels[None])
        for exam in exams
        for image, labels in zip(exam.stack.slices, exam.labels, strict=True)
    ]


@pytest.mark.parametrize("layout", [list, as_pictures])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda labels: labels * (labels == 2), r"no mask has the cavity's label \(label=1\)"),
        (lambda labels: labels * (labels == 1), r"no mask has the wall's label \(wall_label=2\)"),
        (lambda labels: np.array([0, 2, 1], np.uint8)[labels], "cavity and wall are swapped"),
        (lambda labels: np.where(labels == 2, 2, np.roll(labels == 1, 50, axis=2)), "the wall does not surround"),
        (lambda labels: labels[..., ::-1], "the mask seems mirrored left to right"),
        (lambda labels: labels.swapaxes(1, 2), "the mask seems transposed"),
        (lambda labels: np.roll(labels, 25, axis=2), "the mask seems shifted by 25 px in x and 0 px in y"),
        (lambda labels: np.roll(labels, (-9, 6), axis=(1, 2)), "the mask seems shifted by 6 px in x and -9 px in y"),
        (lambda labels: only(labels, [3]), r"the cavity is labelled in only [12] of \d+ slices"),
    ],
)
def test_a_mislabelled_patient_is_named_with_the_cause(exams, layout, change, cause):
    check_labels(layout(exams), 1, 2)
    with pytest.raises(InputError, match=f"patient phantom002.*: {cause}"):
        check_labels(layout(relabelled(exams, change)), 1, 2)


def test_labels_that_occur_nowhere(exams):
    with pytest.raises(InputError, match=r"wall_label=7\) occurs in no mask"):
        check_labels(relabelled(exams, lambda labels: labels * (labels == 1), None), 1, 7)
    with pytest.raises(InputError, match=r"label=7\) occurs in no mask"):
        check_labels(relabelled(exams, lambda labels: labels * (labels == 2), None), 7, 2)


def test_the_wall_named_as_the_cavity(exams):
    walls = [replace(exam, labels=(exam.labels == 2).astype(np.uint8), has_walls=False) for exam in exams]
    with pytest.raises(InputError, match=r"phantom001.*marks a ring"):
        check_labels(walls, 2, None)


def test_dark_blood_passes_and_its_slices_in_reverse_do_not(exams):
    dark = [replace(exam, stack=Stack(1 - exam.stack.slices, None)) for exam in exams]
    check_labels(dark, 1, 2)
    with pytest.raises(InputError, match="in reverse slice order"):
        check_labels(relabelled(dark, lambda labels: labels[::-1]), 1, 2)


@pytest.mark.parametrize(
    ("label", "wall_label", "cause"),
    [(3, None, "not round"), (3, 2, "does not surround"), (2, None, "marks a ring"), (2, 1, "are swapped")],
)
def test_a_wrong_label_gets_the_cavitys_value(exams, tmp_path, label, wall_label, cause):
    hearts = relabelled(exams, with_right_ventricle, None)
    check_folder(tmp_path, hearts, 1)
    with pytest.raises(InputError, match=f"phantom001, ed.nii: .*{cause}.*label=1 looks like"):
        check_folder(tmp_path, hearts, label, wall_label)


def test_one_patient_whose_ventricles_are_swapped(exams, tmp_path):
    hearts = relabelled(relabelled(exams, with_right_ventricle, None), lambda labels: np.uint8([0, 3, 2, 1])[labels])
    with pytest.raises(InputError, match=r"phantom002, ed.nii: .*not round.*label=3 looks like"):
        check_folder(tmp_path, hearts, 1)


@pytest.mark.parametrize("layout", [list, as_pictures])
def test_masks_of_the_right_ventricle_alone(exams, layout):
    right = [replace(exam, labels=np.uint8(with_right_ventricle(exam.labels) == 3), has_walls=False) for exam in exams]
    with pytest.raises(InputError, match=r"phantom001.*not round.*label=N$"):
        check_labels(layout(right), None, None)


def test_oblong_pixels_leave_a_cavity_round(exams):
    squeezed = [
        replace(
            exam,
            stack=Stack(exam.stack.slices[:, ::2], (exam.stack.spacing[0], 2 * exam.stack.spacing[1])),
            labels=np.uint8(exam.labels[:, ::2] == 1),
            has_walls=False,
        )
        for exam in exams
    ]
    check_labels(squeezed, None, None)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda labels: np.roll(labels, 2, axis=0), "the mask seems 2 slices too late"),
        (lambda labels: np.roll(labels, -1, axis=0), "the mask seems 1 slice too early"),
        (lambda labels: only(labels, [2, 3, 4]), "the cavity is labelled in only 3 of"),
        (lambda labels: only(labels, [0, 1, 2, *range(4, 12)]), r"the labels skip slice 4 \(counted from 1\)"),
    ],
)
def test_labels_on_the_wrong_slices_or_too_few(exams, change, cause):
    with pytest.raises(InputError, match=f"patient phantom002.*: {cause}"):
        check_labels(relabelled(exams, change), 1, 2)


def test_padded_and_partial_stacks_pass(exams):
    padding = ((0, 24), (0, 0), (0, 0))
    for change in (lambda array: np.pad(array, padding), lambda array: array[3:5], lambda array: array[:4]):
        changed = [
            replace(exam, stack=Stack(change(exam.stack.slices), exam.stack.spacing), labels=change(exam.labels))
            for exam in exams
        ]
        check_labels(changed, 1, 2)


def test_an_outline_on_no_edge_stops_a_stack_and_is_noted_for_pictures(exams, capsys):
    noise = np.random.default_rng(0).random(exams[-1].labels.shape, np.float32)
    exams = [*exams[:4], replace(exams[-1], stack=Stack(noise, None))]
    with pytest.raises(InputError, match=r"phantom003.*follows no edge"):
        check_labels(exams, 1, 2)
    check_labels(as_pictures(exams), 1, 2)
    assert "Note on patient phantom003: the cavity's outline follows no edge" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("acdc", (None, None)),
        ("mnms", (1, 2)),
        ("mnms", (1, None)),
        ("sunnybrook-png", (None, None)),
        ("sunnybrook-dicom", (None, None)),
    ],
)
def test_the_public_sets_pass(name, values, real, tmp_path):
    data = load_lv_data(real / name, tmp_path, *values, phantoms=0)
    check_labels(data.exams, *values, real / name)
    copies = find_copies(data.exams)
    check_stated_parts(copies, data.stated_parts)
    expected = [("patient074", "patient076")] if name == "acdc" else []
    assert [(first.patient, second.patient) for first, second in copies] == expected
