import csv
import gzip
import json
import subprocess
import sys

import cv2
import nibabel
import numpy as np
import pytest
from support import result_of
from support.identity import texts_in

import edgewalk
from edgewalk.datamodules.simulation.files import write_nifti
from edgewalk.datamodules.simulation.retina import drawn_retina
from edgewalk.imaging.contours import rasterise
from edgewalk.lightning_modules.metrics import dice
from edgewalk.lv import storage
from edgewalk.lv.cine import one_spell, steady
from edgewalk.lv.locating import CoarseContours


def save(path, array, zooms, unit="mm"):
    image = nibabel.Nifti1Image(array, np.eye(4))  # a unit affine beside the true spacing, as in ACDC
    image.header["pixdim"][1 : 1 + len(zooms)] = zooms
    image.header.set_xyzt_units(unit)
    image.header["descrip"] = "Jane Doe"
    content = image.to_bytes()
    path.write_bytes(gzip.compress(content, 1) if path.suffix.lower() == ".gz" else content)
    return path


@pytest.fixture(scope="module")
def volume(cine):
    return cine.voxels[0, :, :140].T, (cine.spacing, cine.spacing, 10)


@pytest.fixture(scope="module")
def reference(volume, tmp_path_factory):
    return edgewalk.segment(save(tmp_path_factory.mktemp("scan") / "heart.nii", *volume))


def test_the_command_writes_a_whole_result(cli, tmp_path, cine, volume, reference):
    scan = save(tmp_path / "heart.nii.gz", *volume)
    assert cli("segment", scan, "-o", tmp_path / "out").code == 0
    folder, true = tmp_path / "out/heart", cine.labels[0, :, :140].T
    written, result = nibabel.load(folder / "mask.nii.gz"), result_of(folder)
    mask = np.asarray(written.dataobj)
    assert (mask == reference.mask).all()
    assert dice(mask == 1, true == 1) > 0.88 and dice(mask == 2, true == 2) > 0.75
    assert (written.affine == np.eye(4)).all() and written.header.get_zooms() == nibabel.load(scan).header.get_zooms()
    assert result["volume_ml"] == pytest.approx((mask == 1).sum() * np.prod(volume[1]) / 1000, rel=1e-4)
    assert result["mass_g"] == pytest.approx((mask == 2).sum() * np.prod(volume[1]) * 1.05 / 1000, rel=1e-3)
    assert (result["format_version"], len(result["model"]["sha256"])) == (2, 64)
    for one in json.loads((folder / "contours.json").read_text())["contours"]:
        assert (rasterise(np.reshape(one["cavity"], (-1, 2)), (140, 160)) == (mask[..., one["slice"]].T == 1)).all()
    assert cv2.imread(str(folder / "overlay.png")).std() > 10
    assert not any(b"Jane Doe" in text for text in texts_in(tmp_path / "out"))


def with_nans(array):
    array = array.copy()
    array[::37, ::41, ::3] = np.nan
    return array


@pytest.mark.parametrize(
    ("name", "order", "flips", "change", "unit"),
    [
        ("transposed.nii", (1, 0, 2), (), None, 1),
        ("flipped.nii", (0, 1, 2), (0,), None, 1),
        ("apex first.nii", (0, 1, 2), (2,), None, 1),
        ("slices first.nii", (2, 1, 0), (1,), None, 1),
        ("rescaled.nii", (0, 1, 2), (), lambda a: a * 1e-4 - 3, 1),
        ("bytes.nii", (0, 1, 2), (), lambda a: (a / a.max() * 255).astype(np.uint8), 1),
        ("nans.nii", (0, 1, 2), (), with_nans, 1),
        ("CŒUR é.NII.GZ", (0, 1, 2), (), None, 0.001),
        ("Mixed.Nii.gz", (0, 1, 2), (), None, 1000),
    ],
)
def test_one_scan_one_answer(name, order, flips, change, unit, tmp_path, volume, reference):
    array, zooms = np.flip(volume[0], flips).transpose(order), np.array(volume[1])[list(order)] * unit
    path = save(
        tmp_path / name, change(array) if change else array, zooms, {1: "mm", 0.001: "meter", 1000: "micron"}[unit]
    )
    result = edgewalk.segment(path)
    assert dice(result.mask == 1, np.flip(reference.mask, flips).transpose(order) == 1) > 0.97
    assert result.volume_ml == pytest.approx(reference.volume_ml, rel=0.03)


@pytest.mark.parametrize("zooms", [(1, 1, 1), (0.0015, 0.0015, 0.01), (1.5, 1.5, 0)])
def test_no_millilitres_without_a_scale(zooms, tmp_path, volume, reference):
    path = save(tmp_path / "lost.nii", volume[0], zooms)
    result = edgewalk.segment(path)
    assert (result.status, result.volume_ml, result.mass_g) == ("ok", None, None)
    assert any("--spacing" in flag.message for flag in result.flags)
    assert edgewalk.segment(path, spacing=volume[1]).volume_ml == pytest.approx(reference.volume_ml, rel=0.01)


def test_one_slice_gives_an_area(tmp_path, volume, cine):
    result = edgewalk.segment(save(tmp_path / "slice.nii", volume[0][..., 3], volume[1][:2]))
    assert (result.mask.shape, result.volume_ml) == ((160, 140), None)
    assert result.area_mm2 == pytest.approx((cine.labels[0, 3] == 1).sum() * cine.spacing**2, rel=0.15)


@pytest.mark.parametrize("kind", ["noise", "blank", "nan", "oct"])
def test_what_is_no_heart_gets_no_number(kind, tmp_path):
    arrays = {"noise": np.random.default_rng(0).random((128, 128, 8)), "blank": np.zeros((128, 128, 8))}
    arrays |= {"nan": np.full((64, 64, 4), np.nan), "oct": drawn_retina(0).T[..., None]}
    result = edgewalk.segment(save(tmp_path / "x.nii", arrays[kind].astype(np.float32), (1.4, 1.4, 10)))
    assert (result.status, result.volume_ml, result.area_mm2, result.mask.any()) == ("nothing_found", None, None, False)
    result.save(tmp_path / "saved")
    assert "Nothing found" in (tmp_path / "saved/report.html").read_text()


def test_a_stack_that_stops_short_is_doubted(tmp_path, volume):
    result = edgewalk.segment(save(tmp_path / "short.nii", volume[0][..., :4], volume[1]))
    assert result.doubtful and "not_covered" in [flag.code for flag in result.flags]


def test_broken_inputs_get_a_line_each_and_the_others_run(cli, tmp_path, volume):
    good = save(tmp_path / "good.nii.gz", *volume)
    header = nibabel.load(good).header.copy()
    header.set_data_shape((30000, 30000, 30000))
    broken = {"cut.nii.gz": good.read_bytes()[:9000], "text.nii": b"hello" * 200, "empty.nii": b"", "x.png": b"\x89PNG"}
    for name, content in (broken | {"liar.nii": header.binaryblock}).items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "folder").mkdir()
    names = [*broken, "liar.nii", "folder", "gone.nii"]
    ran = cli("segment", *(tmp_path / name for name in names), good, "-o", tmp_path / "out")
    assert ran.code == 1 and result_of(tmp_path / "out/good")["status"] == "ok"
    assert all(name in line for name, line in zip(names, ran.err.splitlines(), strict=True))
    assert "past the limit" in ran.err
    assert [path.name for path in (tmp_path / "out").iterdir() if path.is_dir() and path.name[0] != "."] == ["good"]


def test_results_are_never_lost(cli, tmp_path, volume):
    for folder in "ab":
        (tmp_path / folder).mkdir()
    first, second = save(tmp_path / "a/x.nii", *volume), save(tmp_path / "b/x.nii", volume[0][..., :5], volume[1])
    out = tmp_path / "out"
    assert cli("segment", first, second, "-o", out).code == 0
    assert result_of(out / "a")["volume_ml"] > result_of(out / "b")["volume_ml"]
    assert cli("segment", second, first, "-o", out).out.count("already done") == 2
    (out / "a/notes.txt").write_text("mine")
    before = result_of(out / "a")
    assert "--overwrite" in cli("segment", first, "-o", out, "--spacing", "1.5,1.5,5").err
    assert result_of(out / "a") == before
    assert cli("segment", first, "-o", out, "--spacing", "1.5,1.5,5", "--overwrite").code == 0
    assert result_of(out / "a") != before and (out / "a/notes.txt").read_text() == "mine"
    (tmp_path / "a/index.html").write_text("my page")
    assert "index.html, which this job did not write" in cli("segment", first, "-o", tmp_path / "a").err
    assert len(cli("segment", first, "-o", first / "under a file").err.splitlines()) == 1


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_an_interrupted_batch_leaves_nothing_half_written_and_continues(failure, cli, tmp_path, volume, monkeypatch):
    scans, write = [save(tmp_path / f"{name}.nii", *volume) for name in "ab"], storage.write_report

    def fail_on_second(result, *others):
        write(result, *others)
        if result.name == "b":
            raise failure

    with monkeypatch.context() as patch:
        patch.setattr(storage, "write_report", fail_on_second)
        assert cli("segment", *scans, "-o", tmp_path / "out").code
    assert [path.name for path in (tmp_path / "out").iterdir() if path.is_dir() and path.name[0] != "."] == ["a"]
    assert cli("segment", *scans, "-o", tmp_path / "out").out.count("already done") == 1
    assert (tmp_path / "out/b/report.html").exists()


def test_names_stay_text(cli, tmp_path, volume):
    name = "=1+1<img src=x onerror=alert(1)>"
    cli("segment", save(tmp_path / f"{name}.nii", *volume), "-o", tmp_path / "out")
    assert next(csv.DictReader((tmp_path / "out/summary.csv").read_text().splitlines()))["study"] == f"'{name}"
    for page in ("index.html", f"{name}/report.html"):
        assert "<img src=x" not in (tmp_path / "out" / page).read_text()


def test_a_cine_and_its_corrections(cli, tmp_path, cine):
    cli("segment", write_nifti(tmp_path / "cine.nii.gz", cine.voxels, cine.spacing), "-o", tmp_path / "out")
    folder, true = tmp_path / "out/cine", (cine.labels == 1).sum((1, 2, 3))
    first = result_of(folder)
    assert first["ef_percent"] == pytest.approx(100 * (1 - true.min() / true.max()), abs=5)
    assert first["es_phase"] in (3, 4) and first["sv_ml"] == pytest.approx(first["edv_ml"] - first["esv_ml"])
    cli("revise", folder)
    assert result_of(folder) == first

    assert cli("revise", folder, "--ed", 1, "--es", 2).code == 0
    assert [result_of(folder)[key] for key in ("edv_ml", "esv_ml", "edited")] == [*first["volume_curve_ml"][1:3], True]
    assert "no phase 8" in cli("revise", folder, "--ed", 8).err
    image = nibabel.load(folder / "mask.nii.gz")
    mask = np.asarray(image.dataobj).copy()
    cli("revise", folder, "--reset", "--leave-out", "2,3")
    left_out = result_of(folder)["edv_ml"]
    assert left_out < first["edv_ml"] and (np.asarray(nibabel.load(folder / "mask.nii.gz").dataobj) == mask).all()

    cli("revise", folder, "--reset")
    mask[:, :, 2:4] = 0
    nibabel.save(nibabel.Nifti1Image(mask.astype(np.float32), image.affine), folder / "mask.nii.gz")
    cli("revise", folder)
    assert (result_of(folder)["edv_ml"], result_of(folder)["edited"]) == (left_out, True)
    assert (
        "Slice 2 (edited)" in (folder / "report.html").read_text()
        and str(left_out) in (tmp_path / "out/summary.csv").read_text()
    )
    nibabel.save(nibabel.Nifti1Image(mask[::-1], image.affine * [-1, 1, 1, 1]), folder / "mask.nii.gz")
    assert "orientation has changed" in cli("revise", folder).err


def test_an_acdc_patient_folder_never_reads_its_labels(tmp_path, cine):
    for frame, phase in ((1, 0), (12, 3)):
        write_nifti(tmp_path / f"patient001_frame{frame:02}.nii.gz", cine.voxels[phase], cine.spacing)
        (tmp_path / f"patient001_frame{frame:02}_gt.nii.gz").write_text("not an image")
    (tmp_path / "Info.cfg").write_text("ED: 1\nES: 12\n")
    result = edgewalk.segment(tmp_path)
    assert (result.mask.shape[3], result.ed_phase, result.es_phase) == (2, 0, 1)


@pytest.mark.parametrize(
    ("seen", "kept"), [("1111011111", "1111111111"), ("0000100000", "0000000000"), ("1110100011", "1110000011")]
)
def test_flicker_is_removed(seen, kept):
    evidence = np.array([0.3 if one == "1" else -0.4 for one in seen])
    assert "".join(str(int(one)) for one in one_spell(evidence, 0)) == kept


@pytest.mark.parametrize(("lowest", "kept"), [([0.2, 0.2], 12), ([0.0, 0.2], 12), ([0.0, 0.0], 8)])
def test_a_slice_leaves_only_when_the_locator_is_sure(lowest, kept):
    ring, presences = np.array([[0, 0], [9, 0], [9, 9]]), [1] * 5 + [0.3, *lowest, 0.3] + [1] * 3
    found = [[CoarseContours(*[ring if p > 0.5 else ring[:0]] * 2, 0, p)] for p in presences]
    assert sum(len(one.cavity) > 0 for (one,) in steady(found)) == kept


def test_inference_imports_no_training_library_and_help_no_torch(tmp_path, volume):
    cv2.imwrite(str(tmp_path / "oct.png"), drawn_retina(0))
    script = (
        "import sys, edgewalk.cli.main; assert not {'torch', 'numpy'} & set(sys.modules)\n"
        "sys.addaudithook(lambda event, _: sys.exit(event) if event in ('socket.connect', 'socket.getaddrinfo') else None)\n"
        "for job, name in (('segment', 'x.nii'), ('measure', 'oct.png')):\n"
        "    assert not edgewalk.cli.main.app([job, name, '-o', job], standalone_mode=False)\n"
        "heavy = {'lightning', 'mlflow', 'albumentations', 'timm', 'torchvision', 'segmentation_models_pytorch', 'pandas', 'fastapi', 'uvicorn'}\n"
        "assert not heavy & set(sys.modules), heavy & set(sys.modules)"
    )
    save(tmp_path / "x.nii", *volume)
    ran = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
