"""`init=`, and a model's record of the patients that it has seen."""

import shutil
from dataclasses import replace

import nibabel
import numpy as np
import pytest
from support import configure

from edgewalk.datamodules.cscr.data import load_oct_data
from edgewalk.datamodules.lv.data import load_lv_data
from edgewalk.datamodules.lv.phantoms import phantom_exams
from edgewalk.datamodules.simulation.files import write_nifti
from edgewalk.errors import InputError
from edgewalk.imaging.mri.stacks import Stack
from edgewalk.models.loading import SHIPPED
from edgewalk.models.model import Provenance, read_description
from edgewalk.tracking import store
from edgewalk.training.first_weights import copy_weights, load_first_model, with_geometry_of
from edgewalk.training.procedure import TASKS, train
from edgewalk.training.seen import fingerprints_by_pseudonym, seen_patients


def adopted(*overrides):
    settings = configure("init=shipped", *overrides)
    return with_geometry_of(load_first_model(settings), settings)


def test_the_geometry_is_the_models_and_the_schedule_the_budgets():
    lv = adopted().lv
    assert (lv.crop.size, lv.locator.patch, lv.locator.pixel_mm) == (96, 96, 1.75)
    assert lv.network.steps == configure().lv.network.steps
    assert adopted("lv.crop.size=128").lv.crop.size == 128


def test_a_cscr_models_geometry():
    settings = configure("task=cscr", "init=shipped")
    first = load_first_model(settings)
    first.settings = first.settings.replace(denoise=True, ilm=first.settings.ilm.replace(widths=[8, 16]))
    cscr = with_geometry_of(first, settings).cscr
    assert (cscr.denoise, cscr.ilm.widths) == (True, (8, 16))


@pytest.mark.parametrize("other", ["preset=paper", "model=unet", "lv.network.widths=[8,16]"])
def test_other_networks_are_refused(other):
    with pytest.raises(InputError, match="another kind or size"):
        settings = adopted(other, "lv.phantoms=3")
        copy_weights(load_first_model(settings), TASKS["lv"](settings).build_model())


def test_patients_are_known_by_any_of_their_images_in_any_form():
    exams = phantom_exams(3)
    inherited = fingerprints_by_pseudonym(exams[:2], {})
    provenance = Provenance(fingerprints=fingerprints_by_pseudonym(exams[2:4], inherited))
    one_slice_in_8_bits = [
        replace(
            exam, patient=exam.patient[-1], stack=Stack.from_voxels((exam.stack.slices[3:4, ::-1] * 255).round(), None)
        )
        for exam in exams[1::2]
    ]
    assert seen_patients(one_slice_in_8_bits, provenance) == {"1", "2"}
    assert seen_patients(exams, Provenance(seen=[exams[5].own_pseudonym])) == {"phantom003"}


@pytest.mark.parametrize("task", ["lv", "cscr"])
def test_the_shipped_weights_have_fingerprints_of_all_their_patients(task):
    description = read_description(SHIPPED / task)
    assert description.seen and sorted(description.fingerprints) == description.seen


@pytest.mark.slow
def test_the_shipped_fingerprints_are_those_of_the_public_sets(real, tmp_path):
    lv, cscr = (Provenance(fingerprints=read_description(SHIPPED / task).fingerprints) for task in ("lv", "cscr"))
    acdc = load_lv_data(real / "acdc", tmp_path, None, None, 0)
    assert seen_patients(acdc.exams, lv) == {*acdc.split["train"], *acdc.split["val"]}
    octid = load_oct_data(real / "octid", tmp_path, None, False, 0).scans
    assert seen_patients(octid, cscr) == {scan.patient for scan in octid}


@pytest.mark.slow
def test_a_chain_of_fine_tunings_tests_on_no_patient_that_any_link_has_seen(tmp_path, cli, capsys):
    exams = phantom_exams(9)[::2]

    def data_set(name, parts, scale):
        rows = ["patient,split"]
        for number, part in parts.items():
            for side, voxels in (("images", exams[number].stack.slices * scale), ("masks", exams[number].labels == 1)):
                write_nifti(tmp_path / name / side / f"{name}{number}/ed.nii", voxels, 1.5)
            rows.append(f"{name}{number},{part}")
        (tmp_path / name / "splits.csv").write_text("\n".join(rows))
        return f"data={tmp_path / name}"

    first = train(configure("model=unet", "lv.crop.size=32", data_set("a", {0: "train", 1: "val", 2: "test"}, 4000)))
    second = train(configure("model=unet", f"init={first}", data_set("b", {3: "train", 4: "val", 0: "test"}, 255)))
    assert "nothing is tested" in capsys.readouterr().out and "test/dice" not in store.find_run(second).data.metrics
    parts = {5: "train", 6: "val", 0: "test", 4: "test", 2: "test"}
    third = train(configure("model=unet", f"init={second}", data_set("c", parts, 200)))
    output = capsys.readouterr().out
    assert "2 test patients were in the first weights'" in output and "scoring 1 test patients" in output
    assert store.find_run(third).data.params["lv.crop.size"] == "32"
    assert "2 patients were in this model's" in cli("evaluate", third, "--data", tmp_path / "a", "--split", "all").out
    refusal = cli("evaluate", third, "--data", tmp_path / "b").err
    assert "seen every patient of the test split" in refusal and "--split test scores that split anyway" in refusal
    one_seen = cli("evaluate", third, "--data", tmp_path / "b", "--split", "test").out
    assert "1 test patient was in this model's training or validation data; that patient is scored too" in one_seen


def test_training_and_evaluate_both_check_the_data(tmp_path, cli):
    for exam in phantom_exams(3)[::2]:
        write_nifti(tmp_path / "images" / exam.patient / "ed.nii", exam.stack.slices * 999, 1.5)
        write_nifti(tmp_path / "masks" / exam.patient / "ed.nii", exam.labels, 1.5)

    def refused(message, label, wall_label):
        assert (
            message in cli("evaluate", "shipped", "--data", tmp_path, "--label", label, "--wall-label", wall_label).err
        )
        with pytest.raises(InputError, match=message):
            train(configure(f"data={tmp_path}", f"label={label}", f"wall_label={wall_label}"))

    refused("phantom001, ed.nii: cavity and wall are swapped", 2, 1)
    for side in ("images", "masks"):
        shutil.copytree(tmp_path / side / "phantom001", tmp_path / side / "again")
    image = nibabel.load(tmp_path / "images/phantom001/ed.nii")
    nibabel.save(
        nibabel.Nifti1Image((image.get_fdata() / 4).astype(np.uint8), image.affine), tmp_path / "images/again/ed.nii"
    )
    (tmp_path / "splits.csv").write_text("patient,split\nphantom001,train\nphantom002,val\nphantom003,test\nagain,test")
    refused("one scan is in two splits", 1, 2)
