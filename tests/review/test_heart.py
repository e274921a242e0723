"""Correcting a heart through the server, and the files that follow."""

import numpy as np
import pydicom
import pytest
import shapely
from support.cohorts import read_mask, row_of
from support.reviews import Tab, reviewing, stored

from edgewalk.datamodules.simulation.files import dicom_images, phantom_cine, write_dicom
from edgewalk.imaging.contours import distance_to_contour
from edgewalk.lv.storage import StudyFolder

PLACE = {"phase": 0, "slice": 4, "contour": "cavity"}


def ring(tab, part="cavity"):
    return np.array(tab.shown["contours"]["0,4"][part][0])


def circle(centre, radius, turns=1.0):
    angles = np.linspace(0, 2 * np.pi * turns, 60)
    return (centre + radius * np.c_[np.cos(angles), np.sin(angles)]).tolist()


def test_a_pin_is_retraced_through_and_the_files_agree_with_what_was_shown(hearts):
    with reviewing(hearts) as client:
        tab = Tab(client, "sure")
        before, details = ring(tab), client.get("/api/details?name=sure").json()["html"]
        pin = (before[0] + 0.2 * (before.mean(axis=0) - before[0])).round(2)
        shown = tab.change("pins", **PLACE, points=[pin.tolist()])
        assert distance_to_contour(pin[None], ring(tab))[0] < 0.02 and shown["walk"] == ring(tab).tolist()
        assert shown["pins"] == {"0,4,cavity": [pin.tolist()]}
        assert shown["contours"] == Tab(client, "sure").shown["contours"]
        assert details != client.get("/api/details?name=sure").json()["html"] and "Cavity volume" in details
        pixels = client.get("/api/pixels?name=sure&index=4").content
    assert pixels == StudyFolder(hearts / "sure").read().image.pixels[:, 4].tobytes()
    assert shown["cards"][0]["text"] == f"{float(row_of(hearts / 'summary.csv', study='sure')['ef_percent']):.1f}"
    assert ring(tab).tolist() in [one["cavity"] for one in stored(hearts / "sure", "contours.json")["contours"]]
    with reviewing(hearts) as client:
        tab = Tab(client, "sure")
        tab.change("pins", **PLACE, points=[])
        assert np.array_equal(ring(tab), before)


def test_a_loop_replaces_a_contour_and_the_other_one_yields(hearts):
    with reviewing(hearts) as client:
        tab = Tab(client, "sure")
        centre, beyond = ring(tab).mean(axis=0), np.ptp(ring(tab, "epicardium"), axis=0).max() / 2 + 2
        tab.change("pins", **PLACE, points=[ring(tab)[0].tolist()])
        assert not tab.change("draw", **PLACE, stroke=circle(centre, beyond))["pins"]
        assert shapely.Polygon(ring(tab)).area == pytest.approx(np.pi * beyond**2, rel=0.02)
        assert shapely.Polygon(ring(tab, "epicardium")).contains(shapely.Polygon(ring(tab)))
        tab.change("draw", **PLACE | {"contour": "epicardium"}, stroke=circle(centre, 10))
        assert shapely.Polygon(ring(tab, "epicardium")).contains(shapely.Polygon(ring(tab)))
    assert np.isin(read_mask(hearts / "sure")[:, :, 4, 0], (1, 2)).sum() == pytest.approx(np.pi * 100, rel=0.04)


@pytest.mark.parametrize("way", [1, -1])
def test_an_open_stroke_replaces_only_the_stretch_between_its_ends(hearts, way):
    with reviewing(hearts) as client:
        tab = Tab(client, "sure")
        centre = ring(tab).mean(axis=0)
        tab.change("draw", **PLACE, stroke=circle(centre, 10))
        tab.change("draw", **PLACE, stroke=np.add(centre, [(10, 0), (0, 10)])[::way].tolist())
        assert shapely.Polygon(ring(tab)).area == pytest.approx(75 * np.pi + 50, rel=0.03)


def test_the_base_is_asked_about_with_the_ef_that_each_answer_gives(hearts):
    with reviewing(hearts) as client:
        tab = Tab(client, "unsure")
        (question,) = tab.shown["questions"]
        for counts, ef in ((False, question["ef_without"]), (True, question["ef_with"])):
            shown = tab.change("count", slice=question["slice"], phase=question["phase"], counts=counts)
            assert float(shown["cards"][0]["text"]) == pytest.approx(ef, abs=0.06) and not shown["questions"]
            assert tab.change("undo")["questions"] == [question]
        assert tab.change("phase", which="es", phase=3)["es"] == 3
        assert not any(phase[4] for phase in tab.change("count", slice=4, phase=None, counts=False)["counted"])


def test_a_slice_without_a_cavity_is_traced_when_it_is_put_in(hearts):
    with reviewing(hearts) as client:
        tab = Tab(client, "sure")
        area = shapely.Polygon(ring(tab)).area
        assert not tab.change("delete", **PLACE)["contours"]["0,4"]["cavity"]
        assert tab.change("count", slice=4, phase=0, counts=True)["contours"]["0,4"]["origin"] == "put in"
        assert shapely.Polygon(ring(tab)).area == pytest.approx(area, rel=0.2)


def test_dicom_segmentations_follow(cli, tmp_path):
    voxels, _, spacing = phantom_cine(1001, 2, size=112)
    write_dicom(tmp_path / "heart", dicom_images(voxels, spacing))
    assert cli("segment", tmp_path / "heart", "-o", tmp_path / "out", "--dicom-seg").code == 0
    folder = tmp_path / "out/heart"

    def marked():
        return sum(np.count_nonzero(pydicom.dcmread(path).pixel_array) for path in (folder / "dicom-seg").iterdir())

    before = marked()
    with reviewing(tmp_path / "out") as client:
        Tab(client, "heart").change("delete", **PLACE | {"contour": "epicardium"})
    assert before > marked() == np.count_nonzero(read_mask(folder))
