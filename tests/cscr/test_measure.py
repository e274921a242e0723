import csv
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image
from support import oct_writers, result_of
from support.identity import texts_in
from support.pictures import export, save

import edgewalk
from edgewalk.cscr.lesion_maps import Evidence, read_evidence
from edgewalk.cscr.storage import ExaminationFolder
from edgewalk.cscr.views import front_views
from edgewalk.datamodules.cscr.data import load_oct_data
from edgewalk.datamodules.simulation.lesions import simulate
from edgewalk.datamodules.simulation.retina import drawn_retina
from edgewalk.imaging.contours import rescale
from edgewalk.imaging.oct.boxes import stretched
from edgewalk.imaging.oct.bscans import denoise

SPAN = (230.0, 520.0)


def scene(*spans):
    made = simulate(drawn_retina(3), np.random.default_rng(9), list(spans))
    return made.image[-300:], made.lesions - [0, len(made.image) - 300]


@pytest.fixture(scope="module")
def scan():
    return scene(SPAN)[0]


def measured(path, **options):
    return edgewalk.measure(path, **options)[0].scans[0]


@pytest.fixture(scope="module")
def tips(scan, tmp_path_factory):
    one = measured(save(tmp_path_factory.mktemp("oct") / "plain.png", scan))
    return np.array([one.left, one.right])


def rows_of(out):
    return list(csv.DictReader((out / "measurements.csv").read_text().splitlines()))


def test_the_tips_are_the_true_ones(tips):
    assert tips == pytest.approx(scene(SPAN)[1][0], abs=4)


def test_the_height_is_the_fluids_greatest_depth(tmp_path):
    made = simulate(drawn_retina(3), np.random.default_rng(9), [SPAN])
    assert measured(save(tmp_path / "x.png", made.image)).height_px == pytest.approx(
        made.fluid.sum(0).max() / 255, abs=3
    )


@pytest.mark.parametrize("rows", [225, 262, 290])
def test_a_scan_cut_off_in_a_bright_choroid(tmp_path, scan, tips, rows):
    cut = scan[:rows].copy()
    cut[190:] = np.minimum(cut[190:], 170) + 70
    one = measured(save(tmp_path / "x.png", cut))
    assert np.array([one.left, one.right]) == pytest.approx(tips, abs=4)


def test_a_pocket_carries_on_past_detached_epithelium_that_touches_its_roof(tmp_path):
    made = simulate(drawn_retina(3), np.random.default_rng(8), [(400.0, 900.0)])
    assert not made.fluid[:, 410:].any(0).all()
    assert measured(save(tmp_path / "x.png", made.image)).left == pytest.approx(made.lesions[0, 0], abs=6)


def test_the_command_on_an_examination(cli, tmp_path, scan):
    pictures = {
        "10.png": scene()[0],
        "2.BMP": scene((400.0, 900.0))[0],
        "1.tif": scan,
        "3.png": scene((30.0, 150.0), (300.0, 640.0))[0],
    }
    for name, pixels in pictures.items():
        save(tmp_path / "eye" / name, pixels)
    (tmp_path / "eye/4.jpg").write_text("no picture")
    (tmp_path / "eye/notes.txt").write_text("a stray file")
    ran = cli("measure", tmp_path / "eye", "-o", tmp_path / "out", "--pixel-size", "10,4")
    assert ran.code == 1 and len(ran.err.splitlines()) == 1 and "4.jpg" in ran.err
    whole, cut, two, _, clear = rows = rows_of(tmp_path / "out")
    assert [row["status"] for row in rows] == ["lesion", "partial", "lesion", "error", "none"]
    across, down = (float(whole[f"right_{axis}"]) - float(whole[f"left_{axis}"]) for axis in "xy")
    assert float(whole["diameter_um"]) == pytest.approx(np.hypot(10 * across, 4 * down), abs=0.1)
    assert (cut["right_x"], cut["diameter_px"], clear["left_x"]) == ("", "", "") and abs(float(cut["left_x"]) - 400) < 6
    assert abs(float(two["diameter_px"]) - 340) < 10 and "2 lesions" in two["flags"]
    sizes, summary = [float(row["diameter_px"]) for row in (whole, two)], result_of(tmp_path / "out/eye")["summary"]
    assert [summary[f"{kind}_diameter_px"] for kind in ("min", "mean", "max")] == pytest.approx(
        [sizes[0], np.mean(sizes), sizes[1]], abs=0.01
    )
    assert len(list((tmp_path / "out/eye/overlays").iterdir())) == 4 and (tmp_path / "out/eye/diameters.png").exists()


def test_no_micrometres_without_a_pixel_size(cli, tmp_path, scan):
    assert measured(path := save(tmp_path / "x.png", scan)).diameter_um is None
    for bad in ("11", "0.011,0.004", "a,b"):
        assert "--pixel-size" in cli("measure", path, "-o", tmp_path / "out", "--pixel-size", bad).err


def zoomed(factor):
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return lambda s: cv2.resize(s, None, fx=factor, fy=factor, interpolation=method), lambda t: (t + 0.5) * factor - 0.5


SAVED_AS = {
    "16-bit.png": (lambda s: s.astype(np.uint16) * 16, None),
    "float.tiff": (lambda s: s.astype(np.float32) / 255, None),
    "colour.jpg": (lambda s: np.dstack([s] * 3), None),
    "alpha.png": (lambda s: np.dstack([s, s, s, 0 * s + 255]), None),
    "black on white.png": (lambda s: 255 - s, None),
    "mirrored.png": (lambda s: s[:, ::-1], lambda t: (t * [-1, 1] + [749, 0])[::-1]),
    "half.png": zoomed(0.5),
    "twice.png": zoomed(2),
    "margins.png": (lambda s: np.pad(s, ((40, 90), (120, 30)), constant_values=255), lambda t: np.add(t, [120, 40])),
    "margins.jpg": (lambda s: np.pad(s, ((43, 90), (123, 30)), constant_values=255), lambda t: np.add(t, [123, 43])),
    "export.png": (lambda s: export(s, 1), lambda t: np.add(t, [300, 0])),
    "export, fundus right.jpg": (lambda s: export(s, -1), None),
    "export on white.png": (
        lambda s: np.pad(255 - export(s, 1), 50, constant_values=255),
        lambda t: np.add(t, [350, 50]),
    ),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_one_scan_one_answer(name, tmp_path, scan, tips):
    change, move = SAVED_AS[name]
    one = measured(save(tmp_path / name, change(scan)))
    assert np.linalg.norm([one.left, one.right] - (move(tips) if move else tips), axis=1).max() <= 3


def test_a_cube_scan_is_measured_at_the_usual_proportions(tmp_path):
    made = simulate(drawn_retina(3), np.random.default_rng(9), [SPAN])
    zoom = np.array([200 / 750, 1024 / len(made.image)])
    one = measured(save(tmp_path / "x.png", stretched(made.image, 200, 1024)))
    assert rescale(np.array([one.left, one.right]), 1 / zoom) == pytest.approx(made.lesions[0], abs=6)
    assert one.area_px / zoom.prod() == pytest.approx(made.fluid.sum() / 255, rel=0.1)


def test_a_wary_reading_doubts_a_tip_beside_columns_that_may_be_fluid():
    chances = np.zeros(192)
    chances[60:120], chances[40:56] = 1, 0.2
    cells = np.ones((16, 192))
    tip_maps = {"heat": np.stack([cells] * 2), "votes": np.zeros((2, 2, 16, 192))}
    absent = {"fluid": np.zeros((32, 384)), "hole": 0 * cells, "upside_down": 0 * cells}
    evidence = Evidence(np.stack([chances] * 2), retina=cells, **tip_maps, **absent)
    assert read_evidence(evidence, np.ones(2)).spread == pytest.approx([0, 0])
    assert read_evidence(evidence, np.ones(2), is_wary=True).spread == pytest.approx([16 * 0.2 * 4, 0])


def test_a_multi_page_tiff(tmp_path, scan, tips):
    Image.fromarray(scene()[0]).save(tmp_path / "x.tif", save_all=True, append_images=[Image.fromarray(scan)])
    first, second = edgewalk.measure(tmp_path / "x.tif")[0].scans
    assert (first.status, second.page, second.left) == ("none", 1, tips[0].tolist())


@pytest.mark.parametrize("kind", ["noise", "blank", "fundus", "mri"])
def test_what_is_no_b_scan_gets_no_diameter(kind, tmp_path, cine):
    pictures = {"noise": np.random.default_rng(0).integers(0, 255, (400, 600)), "blank": np.zeros((400, 600))}
    pictures |= {"fundus": oct_writers.fundus(500), "mri": cine.voxels[0, 3] / 2}
    one = measured(save(tmp_path / "x.png", pictures[kind].astype(np.uint8)))
    assert (one.status, one.diameter_px, one.flags[0].code) == ("none", None, "not_oct")


WRITERS = {
    "x.vol": oct_writers.write_vol,
    "X.XML": oct_writers.write_xml,
    "x.E2E": oct_writers.write_e2e,
    "x": oct_writers.write_dicom,
}


@pytest.mark.parametrize("name", WRITERS)
def test_radial_device_exports(name, cli, tmp_path, scan, tips):
    (tmp_path / "eye").mkdir()
    path = WRITERS[name](tmp_path / "eye" / name, [scan] * 4)
    options = ["--pixel-size", "8,4"] * name.endswith("E2E")
    assert cli("measure", path.parent, "-o", tmp_path / "out", *options).code == 0
    examination = ExaminationFolder(tmp_path / "out/eye").read()
    assert ([one.angle_deg for one in examination.scans], examination.eye) == ([0, 45, 90, 135], "right")
    assert examination.summary["mean_diameter_um"] == pytest.approx(8 * (tips[1, 0] - tips[0, 0]), abs=25)
    (front,) = front_views([examination])
    assert (len(front.tips), len(front.shapes)) == (8, 1)
    if not options:  # 750 pixels are 6 mm, on a fundus picture of 8 mm that is shown 400 wide
        assert np.linalg.norm(np.array(front.tips) - 200, axis=1) == pytest.approx(145 * 0.4, abs=3)
        assert examination.fundus_jpeg
    assert not any(b"Jane Doe" in text for text in texts_in(tmp_path / "out"))

    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    ran = cli("measure", path, "-o", tmp_path / "cut")
    assert ran.code == 1 and len(ran.err.splitlines()) == 1 and name in ran.err


def test_damaged_and_oversized_pictures(cli, tmp_path, scan):
    for suffix in ("png", "jpg", "tif", "bmp"):
        path = save(tmp_path / "eye" / f"cut.{suffix}", scan)
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    content = bytearray(save(tmp_path / "eye/liar.png", scan).read_bytes())
    content[16:24] = struct.pack(">II", 9000, 9000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "eye/liar.png").write_bytes(content)
    (tmp_path / "empty").mkdir()
    ran = cli("measure", tmp_path / "eye", tmp_path / "empty", "-o", tmp_path / "out")
    assert (ran.code, len(ran.err.splitlines())) == (1, 6) and "past the limit" in ran.err
    assert {row["status"] for row in rows_of(tmp_path / "out")} == {"error"}


def write_rows(out, rows):
    """As a German spreadsheet would."""
    with (out / "measurements.csv").open("w", newline="", encoding="utf-8-sig") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows(
            {k: v.replace(".", ",") if k[-2:] in ("_x", "_y") else v for k, v in row.items()} for row in rows
        )


def test_edited_tips_remake_the_report_and_serve_as_labels(cli, tmp_path, scan):
    for name, pixels in (("a", scan), ("b", scan[:, ::-1]), ("c", scene()[0]), ("d", scan)):
        save(tmp_path / "eye" / f"{name}.png", pixels)
    out = tmp_path / "out"
    cli("measure", tmp_path / "eye", "-o", out)
    rows = [row | {"remark": f"mine {row['file']}"} for row in rows_of(out)]
    rows[0] |= {"left_x": "200.5", "left_y": "170", "right_x": "500.5", "right_y": "170"}
    rows[1]["status"] = "None"
    rows[2] |= {"left_x": "600", "left_y": "170"}
    write_rows(out, rows)
    assert cli("measure", save(tmp_path / "later.png", scan), "-o", out).code == 0  # must not lose the edits
    assert cli("revise", out).code == 0
    revised = rows_of(out)
    assert [(row["status"], row["edited"]) for row in revised[:4]] == [
        ("lesion", "True"),
        ("none", "True"),
        ("partial", "True"),
        ("lesion", "False"),
    ]
    assert (revised[0]["diameter_px"], revised[1]["left_x"], revised[1]["remark"]) == ("300.0", "", "mine b.png")
    assert (
        result_of(out / "eye")["summary"]["max_diameter_px"] == 300
        and ">edited<" in (out / "eye/report.html").read_text()
    )
    labels = load_oct_data(out, tmp_path / "cache", None, False, 0).scans
    assert labels[0].scene.pockets[0, :, 0].tolist() == [200.5, 500.5] and not len(labels[1].scene.pockets)
    write_rows(out, [revised[0] | {"left_x": "900"}, *revised[1:]])
    assert "row 2: a tip lies outside" in cli("revise", out).err


def test_follow_up(cli, tmp_path, scan):
    oct_writers.write_vol(tmp_path / "before.vol", [scan] * 2)
    oct_writers.write_vol(tmp_path / "after.vol", [scene()[0]] * 2)
    oct_writers.write_vol(tmp_path / "other.vol", [scan] * 2, eye="OS")
    cli("measure", *tmp_path.glob("*.vol"), save(tmp_path / "picture.png", scan), "-o", out := tmp_path / "out")
    assert cli("follow-up", out / "before", out / "after", "-o", tmp_path / "page.html").code == 0
    assert (tmp_path / "page.html").read_text().count("-100%") >= 4
    assert "different eyes" in cli("follow-up", out / "before", out / "other", "-o", tmp_path / "x.html").err
    assert "--pixel-size" in cli("follow-up", out / "before", out / "picture", "-o", tmp_path / "x.html").err


def test_bm3d_removes_speckle():
    clean = np.repeat(np.array([40, 160, 80], np.uint8), 24)[:, None].repeat(64, 1)
    noisy = (clean + np.random.default_rng(0).normal(0, 12, clean.shape)).astype(np.uint8)
    assert np.abs(denoise(noisy) - clean.astype(int)).mean() < 2.5
