"""Wrong scales, several scans in a picture, false colour, and pictures that are no B-scans."""

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps
from support import oct_writers
from support.non_scans import colour_fundus, coloured, cover_sheet, thickness_map
from support.oct_writers import fundus
from support.pictures import export, save

import edgewalk
from edgewalk.cscr.storage import ExaminationFolder
from edgewalk.cscr.views import front_views
from edgewalk.datamodules.simulation.lesions import simulate
from edgewalk.datamodules.simulation.retina import drawn_retina

HEIGHT, WIDTH = 300, 750
TIPS_X = (230, 520)


def drawn(seed, *spans):
    return simulate(drawn_retina(seed), np.random.default_rng(9), list(spans)).image[-HEIGHT:]


@pytest.fixture(scope="module")
def scan():
    return drawn(3, (230.0, 520.0))


@pytest.fixture(scope="module")
def healthy():
    return drawn(4)


def measured(path, **options):
    return edgewalk.measure(path, **options)[0].scans[0]


def codes(measurement):
    return [flag.code for flag in measurement.flags]


def assert_has_no_micrometres(examination, cause):
    [one] = examination.scans
    assert (one.diameter_um, one.height_um, examination.unit) == (None, None, "px")
    assert one.diameter_px == pytest.approx(290, abs=6)
    assert cause in one.flags[-1].message and "--pixel-size" in examination.describe()


@pytest.mark.parametrize("pixel_mm", [(0.002, 0.002), (0.02, 0.02), (0.015, 0.015), (0.01, 0.0039), (0.0039, 0.01)])
def test_a_converters_placeholder_gives_no_micrometres_until_a_size_is_given(tmp_path, scan, pixel_mm):
    path = oct_writers.write_dicom(tmp_path / "x.dcm", [scan], pixel_mm, ImageType=["DERIVED", "SECONDARY"])
    assert_has_no_micrometres(edgewalk.measure(path)[0], "placeholder")
    given = measured(path, pixel_size=(10, 4))
    assert given.diameter_um == pytest.approx(2900, abs=60) and not given.flags


def test_a_devices_own_image_may_have_pixels_of_ten_micrometres(tmp_path, scan):
    path = oct_writers.write_dicom(tmp_path / "x.dcm", [scan], (0.01, 0.004), ImageType=["ORIGINAL", "PRIMARY"])
    assert measured(path).diameter_um == pytest.approx(2900, abs=60)


IMPOSSIBLE_UM = {
    (0.8, 4): "0.6 mm wide",
    (80, 4): "60 mm wide",
    (8, 0.4): "thick",
    (8, 39): "thick",
    (3.9, 11.6): "axes",
}


@pytest.mark.parametrize("pixel_um", IMPOSSIBLE_UM)
def test_an_impossible_pixel_size_from_the_user(tmp_path, scan, pixel_um):
    [examination] = edgewalk.measure(save(tmp_path / "x.png", scan), pixel_size=pixel_um)
    assert_has_no_micrometres(examination, IMPOSSIBLE_UM[pixel_um])


@pytest.mark.parametrize("name", ["x.vol", "x.xml", "x.dcm"])
@pytest.mark.parametrize(("pixel_mm", "cause"), [((1, 1), "750 mm wide"), ((0.008, 4e-6), "thick")])
def test_an_impossible_pixel_size_from_a_file(tmp_path, scan, name, pixel_mm, cause):
    write = {"x.vol": oct_writers.write_vol, "x.xml": oct_writers.write_xml, "x.dcm": oct_writers.write_dicom}[name]
    assert_has_no_micrometres(edgewalk.measure(write(tmp_path / name, [scan], pixel_mm=pixel_mm))[0], cause)


@pytest.mark.parametrize("pixel_um", [(4, 2), (5.7, 3.9), (11.6, 3.9), (32, 7)])
def test_the_pixel_sizes_of_devices_are_kept(tmp_path, scan, pixel_um):
    assert measured(save(tmp_path / "x.png", scan), pixel_size=pixel_um).pixel_um == list(pixel_um)


def gap(width, shade):
    return np.full((HEIGHT, width), shade, np.uint8)


SEVERAL = {
    "stacked": lambda a, b: np.vstack([a, b]),
    "stacked with a gap": lambda a, b: np.vstack([b, np.full((25, WIDTH), 255, np.uint8), a]),
    "stacked screenshots": lambda a, b: np.vstack([export(a, 1), export(b, 1)]),
    "touching, at two heights": lambda a, b: np.hstack([a, np.roll(b, -90, axis=0)]),
    "twice the same": lambda a, b: np.hstack([a, a]),
    "a thin rule between": lambda a, b: np.hstack([a, gap(2, 255), a]),
    "a white gap between": lambda a, b: np.hstack([b, gap(40, 255), a]),
    "a fundus picture between": lambda a, b: np.hstack([a, fundus(HEIGHT), b]),
    "touching": lambda a, b: np.hstack([a, b]),
    "two healthy ones": lambda a, b: np.hstack([b, drawn(5)]),
    "mirrored across a gap": lambda a, b: np.hstack([a, gap(10, 0), a[:, ::-1]]),
    "a grid": lambda a, b: np.block([[a, b], [b, a]]),
}


@pytest.mark.parametrize("layout", SEVERAL)
def test_several_b_scans_in_a_picture_are_refused(tmp_path, scan, healthy, layout):
    one = measured(save(tmp_path / "x.png", SEVERAL[layout](scan, healthy)))
    assert (one.status, one.diameter_px) == ("error", None)
    assert "several B-scans" in one.flags[0].message


# Two retinas whose layers happen to meet.
PERHAPS_SEVERAL = {
    "of two widths": lambda a, b: np.hstack([a, np.roll(b[:, :500], 5, axis=0)]),
    "a black gap between": lambda a, b: np.hstack([b, gap(40, 0), a]),
    "both cropped": lambda a, b: np.hstack([a[:, 200:550], b[:, 200:550]]),
    "mirrored": lambda a, b: np.hstack([a, a[:, ::-1]]),
    "mirrored in part": lambda a, b: np.hstack([a, a[:, :300:-1]]),
    "mirrored and shrunk": lambda a, b: cv2.resize(np.hstack([a, a[:, ::-1]]), (WIDTH - 1, HEIGHT)),
}


@pytest.mark.parametrize("layout", PERHAPS_SEVERAL)
def test_two_b_scans_whose_layers_meet_are_doubtful(tmp_path, scan, healthy, layout):
    one = measured(save(tmp_path / "x.png", PERHAPS_SEVERAL[layout](scan, healthy)))
    assert one.doubtful and "may_be_several" in codes(one)


def dimmed(grey, gain, half_width, *centres):
    shaded = grey.astype(np.float32)
    for centre in centres:
        shaded[:, centre - half_width : centre + half_width] *= gain
    return shaded.astype(np.uint8)


def jumped(grey, rows):
    return np.hstack([grey[:, :375], np.roll(grey[:, 375:], rows, axis=0)])


INTERRUPTED = {
    "a shadow": lambda s: dimmed(s, 0.2, 8, 375),
    "three shadows": lambda s: dimmed(s, 0.25, 4, 250, 375, 500),
    "a floater": lambda s: dimmed(s, 0.15, 25, 375),
    "a jump": lambda s: jumped(s, 12),
    "a large jump": lambda s: jumped(s, -30),
    "a blink": lambda s: dimmed(s, 0, 5, 375),
    "a long blink": lambda s: dimmed(s, 0, 20, 300),
    "a blink and a jump": lambda s: dimmed(jumped(s, 12), 0, 5, 375),
    "a blink in black on white": lambda s: 255 - dimmed(s, 0, 5, 375),
}


@pytest.mark.parametrize("name", INTERRUPTED)
def test_one_interrupted_b_scan_is_measured_whole(tmp_path, scan, name):
    one = measured(save(tmp_path / "x.png", INTERRUPTED[name](scan)))
    assert (one.left[0], one.right[0]) == pytest.approx(TIPS_X, abs=6)
    if "shadow" in name:
        assert "may_be_several" not in codes(one)


def test_a_dim_edge_between_two_heights_is_no_shadow(tmp_path, scan):
    assert "may_be_several" in codes(measured(save(tmp_path / "x.png", dimmed(jumped(scan, 20), 0.25, 4, 375))))


def test_the_flag_of_a_blink_names_both_possibilities(tmp_path, scan):
    one = measured(save(tmp_path / "x.png", INTERRUPTED["a blink"](scan)))
    assert one.doubtful and "blink" in one.flags[0].message and "two side by side" in one.flags[0].message


def test_patients_in_one_folder_get_a_result_each_that_does_not_name_them(cli, tmp_path, scan, healthy):
    (tmp_path / "day").mkdir()
    for number, (name, pixels) in enumerate([("Roe^Jane", scan), ("Poe^John", healthy)] * 2):
        oct_writers.write_dicom(tmp_path / f"day/{number}.dcm", [pixels], PatientName=name)
    for _ in range(2):
        assert cli("measure", tmp_path / "day", "-o", tmp_path / "out").code == 0
    results = [ExaminationFolder(folder).read() for folder in (tmp_path / "out").glob("day-*-right")]
    assert sorted([one.status for one in result.scans] for result in results) == [["lesion"] * 2, ["none"] * 2]
    assert not any(b"oe^j" in path.read_bytes().lower() for path in (tmp_path / "out").rglob("*.*") if path.is_file())


@pytest.mark.parametrize("colour_map", ["jet", "jet_r", "turbo", "hot", "nipy_spectral", "rainbow", "viridis"])
@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_false_colour_is_refused(tmp_path, scan, colour_map, suffix):
    one = measured(save(tmp_path / f"x.{suffix}", coloured(scan, colour_map)))
    assert one.status == "error" and "false colour" in one.flags[0].message


@pytest.mark.parametrize(("name", "write"), [("x.xml", oct_writers.write_xml), ("x.dcm", oct_writers.write_dicom)])
def test_false_colour_in_an_export_is_refused(tmp_path, scan, name, write):
    assert "false colour" in measured(write(tmp_path / name, [coloured(scan, "jet")])).flags[0].message


def rgb(grey):
    return np.dstack([grey] * 3)


def with_lines(grey):
    picture = cv2.line(rgb(grey), (0, 60), (WIDTH, 75), (255, 0, 0), 2)
    picture = cv2.line(picture, (0, 185), (WIDTH, 185), (0, 128, 255), 2)
    return cv2.line(picture, (WIDTH // 2, 0), (WIDTH // 2, HEIGHT), (0, 255, 0), 2)


def with_shadow(grey):
    shaded = grey.copy()
    shaded[:, 580:600] //= 3
    return shaded


STILL_ONE_GREY_SCAN = {
    "a caliper": lambda s: cv2.line(rgb(s), (WIDTH // 2, 60), (WIDTH // 2, 200), (255, 255, 255)),
    "a legend": lambda s: cv2.rectangle(rgb(s), (0, 0), (WIDTH // 5, 25), (255, 255, 255), cv2.FILLED),
    "a shadow": with_shadow,
    "lines": with_lines,
    "sepia": lambda s: np.array(ImageOps.colorize(Image.fromarray(s), "#1e0f00", "#fff0d0", mid="#a06c3c")),
    "pink": lambda s: coloured(s, "pink"),
    "green": lambda s: (rgb(s) * [0.2, 1, 0.3]).astype(np.uint8),
    "beside a colour fundus picture": lambda s: np.hstack([rgb(s), colour_fundus(HEIGHT)]),
    "beside a thickness map": lambda s: np.hstack([rgb(s), coloured(thickness_map(HEIGHT), "jet")]),
}


@pytest.mark.parametrize("name", STILL_ONE_GREY_SCAN)
def test_a_scan_with_a_tint_or_an_overlay_is_measured(tmp_path, scan, name):
    one = measured(save(tmp_path / "x.jpg", STILL_ONE_GREY_SCAN[name](scan)))
    assert "may_be_several" not in codes(one)
    assert (one.left[0], one.right[0]) == pytest.approx(TIPS_X, abs=6)


NO_B_SCANS = {
    "fundus": lambda: fundus(500),
    "colour fundus": colour_fundus,
    "thickness map": lambda: coloured(thickness_map(), "jet"),
    "cover sheet": cover_sheet,
    "scanned cover sheet": lambda: cover_sheet(620, 877, font_size=0.7, grain=4),
    "dark cover sheet": lambda: cover_sheet(paper=0, ink=255),
    "blank page": lambda: cover_sheet(lines=0),
}


def radial_folder(folder, scan, odd, place):
    pictures = [scan] * 3
    pictures.insert(place, odd)
    return [save(folder / f"{index}.png", picture) for index, picture in enumerate(pictures)]


@pytest.mark.parametrize(("number", "name"), list(enumerate(NO_B_SCANS)))
def test_another_kind_of_picture_takes_no_angle_and_is_not_kept(tmp_path, scan, number, name):
    place = number % 4
    radial_folder(tmp_path, scan, NO_B_SCANS[name](), place)
    [examination] = edgewalk.measure(tmp_path, radial=True, pixel_size=(8, 4))
    scans = list(examination.scans)
    odd = scans.pop(place)
    assert (odd.status, odd.angle_deg, odd.jpeg, codes(odd)) == ("none", None, b"", ["not_oct", "not_a_b_scan"])
    assert [one.angle_deg for one in scans] == [0, 60, 120]
    assert (examination.unit, examination.doubtful, len(front_views([examination])[0].tips)) == ("um", False, 6)


def speckle(shade=30):
    return np.random.default_rng(0).normal(shade, 10, (HEIGHT, WIDTH)).clip(0, 255).astype(np.uint8)


POOR_B_SCANS = {
    "a blink": lambda s: speckle(),
    "black": lambda s: 0 * s,
    "faint": lambda s: s // 25 + speckle(),
    "blurred": lambda s: cv2.GaussianBlur(s, (0, 0), 12),
    "a blink beside its fundus picture": lambda s: np.hstack([fundus(HEIGHT), speckle()]),
    "false colour": lambda s: coloured(s, "jet"),
    "cut short": lambda s: s,
}


@pytest.mark.parametrize("name", POOR_B_SCANS)
def test_a_b_scan_that_cannot_be_measured_keeps_its_angle(tmp_path, scan, name):
    paths = radial_folder(tmp_path, scan, POOR_B_SCANS[name](scan), place=1)
    if name == "cut short":
        paths[1].write_bytes(paths[1].read_bytes()[:999])
    [examination] = edgewalk.measure(tmp_path, radial=True)
    assert [one.angle_deg for one in examination.scans] == [0, 45, 90, 135]
    assert "keeps_angle" in codes(examination.scans[1]) and examination.doubtful


def test_stray_files_among_named_scans_take_no_angle(tmp_path, scan):
    oct_writers.write_dicom(tmp_path / "x.dcm", [scan])
    (tmp_path / "notes.txt").write_text("right eye")
    paths = [tmp_path / "notes.txt", tmp_path / "photo.dcm", *(save(tmp_path / f"z{n}.png", scan) for n in "12")]
    assert [one.angle_deg for one in edgewalk.measure(paths, radial=True)[0].scans] == [None, None, 0, 90]


def test_the_pages_of_a_tiff_keep_their_angles(tmp_path, scan):
    pages = [scan, cover_sheet(), coloured(scan, "jet"), scan, scan[:8, :8], scan, scan]
    first, *others = map(Image.fromarray, pages)
    first.save(tmp_path / "x.tif", save_all=True, append_images=others)
    scans = edgewalk.measure(tmp_path / "x.tif", radial=True)[0].scans
    assert [one.angle_deg for one in scans] == [0, None, 30, 60, 90, 120, 150]
    assert scans[3].status == "lesion"


def test_a_result_holds_no_copy_of_a_picture_without_a_retina(cli, tmp_path, scan):
    card = cover_sheet(HEIGHT, HEIGHT, grain=4)
    pictures = [cover_sheet(), np.hstack([fundus(HEIGHT), cover_sheet(WIDTH, HEIGHT)]), np.hstack([card, scan])]
    for index, picture in enumerate(pictures):
        save(tmp_path / "eye" / f"{index}.png", picture)
    assert cli("measure", tmp_path / "eye", "-o", tmp_path / "out").code == 0
    result = tmp_path / "out/eye"
    kept = {path.relative_to(result).as_posix() for path in result.rglob("*") if path.suffix in (".png", ".jpg")}
    assert kept == {"diameters.png", "scans/2.jpg", "overlays/002_2.png"}
    assert (result / "report.html").read_text().count("data:image/jpeg") == 1
    assert ExaminationFolder(result).read().scans[2].box == [HEIGHT, 0, HEIGHT + WIDTH, HEIGHT]
