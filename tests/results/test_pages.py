"""The pages in headless Chromium."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from support import EDGEWALK, configure
from support.drawn_studies import saved
from support.pages import HOSTILE, LAPTOP, study_row
from support.servers import serving
from support.wall_phantoms import wall_phantom, wall_study

from edgewalk.cli.demo import run_demo
from edgewalk.lv.answer import Answer
from edgewalk.lv.body import given_body
from edgewalk.lv.corrections import LeaveOut
from edgewalk.lv.heart_view import heart_view
from edgewalk.lv.report import write_report
from edgewalk.lv.result import Study
from edgewalk.lv.storage import LV_JOB, StudyFolder
from edgewalk.results.index_page import write_index
from edgewalk.results.record import Note
from edgewalk.tracking import store
from edgewalk.training.procedure import train

pytestmark = pytest.mark.slow

PHONE = {"width": 390, "height": 780}
HEART = "lv/simulated-heart/report.html"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    run_demo(folder := tmp_path_factory.mktemp("demo"))
    return folder


@pytest.fixture
def page_without_scripts(browser):
    with browser.new_context(viewport=LAPTOP, java_script_enabled=False) as context:
        yield context.new_page()


@pytest.fixture(scope="module")
def large_index(tmp_path_factory):
    rows = [study_row(f"p{number}", ef_percent=5 + number * 37 % 5000 / 50) for number in range(5000)]
    rows[1] |= {"study": "x" * 80, "source": "/lab/" + "y" * 200, "ef_percent": None, "doubtful": True}
    rows[4000] |= {"verdict": "rejected", "verdict_note": f"Breathing {HOSTILE}"}
    write_index(folder := tmp_path_factory.mktemp("index"), LV_JOB, rows)
    return (folder / "index.html").as_uri()


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def test_the_index_sorts_and_filters_thousands_and_stays_so(page, large_index):
    page.goto(large_index)
    names = page.locator("tbody a")
    by_ef = page.get_by_role("button", name="EF (%)")
    for extreme in ("5.0", "105.0"):
        by_ef.click()
        expect(page.locator("tbody tr").first.locator("td").nth(4)).to_have_text(extreme)
        expect(names.last).to_have_text("x" * 80)  # it has no EF
    page.get_by_label("Filter").fill("BREATHING")
    expect(names).to_have_text(["p4000"])
    page.get_by_label("Filter").fill("p499")
    page.get_by_role("button", name="Study").click()
    expect(names).to_have_text(["p499", *(f"p499{digit}" for digit in range(10))])
    page.reload()
    expect(page.locator("#shown")).to_have_text("11 of 5000 shown")
    page.get_by_label("Filter").fill("")
    page.get_by_role("button", name="Doubtful").click()
    expect(names).to_have_text(["x" * 80])
    assert page.faults == []


def test_without_scripts_the_index_lists_all_and_the_report_shows_ed_and_es(page_without_scripts, large_index, demo):
    page = page_without_scripts
    page.goto(large_index)
    expect(page.locator("tbody a")).to_have_count(5000)
    expect(page.get_by_label("Filter")).to_be_hidden()
    page.goto((demo / HEART).as_uri())
    for name in ("ED slice 3", "ES slice 3", "Cavity volume (ml) by Phase"):
        expect(page.get_by_role("img", name=name)).to_be_visible()
    expect(page.locator(".mark")).to_have_text(["ED", "ES"])
    expect(page.get_by_role("button")).to_have_count(0)


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE])
def test_no_page_scrolls_sideways(page, demo, large_index, viewport):
    page.set_viewport_size(viewport)
    for address in (large_index, *(path.as_uri() for path in demo.rglob("*.html"))):
        page.goto(address)
        assert not scrolls_sideways(page), address


@pytest.mark.parametrize(("job", "name"), [("lv", "simulated-heart"), ("cscr", "simulated-visit-1")])
def test_a_report_links_back_unless_it_was_copied_away(page, demo, tmp_path, job, name):
    page.goto((demo / job / name / "report.html").as_uri())
    page.get_by_role("link", name="All results").click()
    expect(page.get_by_role("link", name=name)).to_be_visible()
    page.goto(Path(shutil.copy(demo / job / name / "report.html", tmp_path)).as_uri())
    expect(page.get_by_role("link")).to_have_count(0)


@pytest.mark.parametrize("viewport", [LAPTOP, PHONE])
def test_slices_and_phases_are_chosen_by_keyboard_with_the_large_picture_in_view(page, demo, viewport):
    page.set_viewport_size(viewport)
    page.goto((demo / HEART).as_uri())
    slices = page.locator(".slice")
    slices.first.press("Enter")
    expect(page.locator("#slice-label")).to_have_text("Slice 0")
    for _ in range(slices.count() + 1):
        page.keyboard.press("ArrowDown")
    expect(slices.last).to_be_focused()
    expect(page.locator("#slice-label")).to_have_text(f"Slice {slices.count() - 1}")
    expect(page.locator("#large")).to_be_in_viewport(ratio=0.99)
    page.get_by_label("Phase", exact=True).fill("0")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#phase-label")).to_have_text("Phase 19")


def test_a_slice_is_dimmed_only_in_the_phases_that_it_is_left_out_of(page, demo, tmp_path):
    study = StudyFolder(demo / "lv/simulated-heart").read().corrected([LeaveOut(slice=2, phases=[5])])
    StudyFolder(tmp_path / "heart").create(study, None, overwrite=False)
    page.goto((tmp_path / "heart/report.html").as_uri())
    page.get_by_role("button", name="Slice 2 (LV left out in phase 5)").click()
    brightest = """Math.max(...new Set(large.getContext("2d").getImageData(0, 0, 800, 800).data
        .filter((_, at, data) => at % 4 == 0 && data[at] - data[at + 2] > 100)), 0)"""  # of the orange pixels
    for phase, label, red in (("5", "ES, LV left out", 0), ("4", "", 255)):
        page.get_by_label("Phase", exact=True).fill(phase)
        expect(page.locator("#state-label")).to_have_text(label)
        assert page.evaluate(brightest) == red


@pytest.mark.parametrize(("copies", "notes", "most_pages"), [(1, 0, 1), (2, 30, 2), (6, 0, 2)])
def test_a_heart_prints_on_one_or_two_pages(page, demo, tmp_path, copies, notes, most_pages):
    study = taller(StudyFolder(demo / "lv/simulated-heart").read(), copies)
    study = study.corrected([Note(text=f"Checked the base, visit {number}") for number in range(notes)])
    write_report(study, heart_view(study), None, tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    for paper in ("A4", "Letter"):
        assert 1 <= len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) <= most_pages
    page.emulate_media(media="print")
    for heading in ("simulated-heart", "End-diastole (ED)", "End-systole (ES)"):
        expect(page.get_by_role("heading", name=heading)).to_be_visible()


def test_a_report_with_every_figure_fits_a_laptop_a_phone_and_one_page(page, tmp_path):
    body = given_body(180, 80, 60)
    study = wall_study(wall_phantom()[:, 1:], body=body, convention="acdc")
    study.ef_low_percent, study.ef_high_percent = 46, 56
    page.goto((saved(study, tmp_path) / "report.html").as_uri())
    assert len({card.bounding_box()["y"] for card in page.locator(".cards div").all()}) == 1
    for name in ("Thickness at ED in mm: basal anterior 12.", "Thickening, ED to ES in %"):
        expect(page.get_by_role("img", name=name)).to_be_visible()
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page) and page.faults == []


def taller(study, copies):
    """Repeat the stack of slices."""
    phases, slices, height, width = study.answer.shape
    answer = dict(study.answer) | {
        "shape": (phases, slices * copies, height, width),
        "scale": replace(study.scale, slab_mm=study.scale.slab_mm * copies),
    }
    image = replace(study.image, pixels=np.tile(study.image.pixels, (1, copies, 1, 1)))
    return Study(study.name, Answer(**answer), image)


def test_the_study_report_plays_and_replays(page, demo, tmp_path):
    page.goto((demo / "lv/index.html").as_uri())
    page.get_by_role("link", name="simulated-heart").click()
    expect(page.get_by_text("Ejection fraction")).to_be_visible()
    page.goto(Path(shutil.copy(demo / "lv/simulated-heart/report.html", tmp_path)).as_uri())  # it needs no other file

    def picture():
        return page.evaluate("document.getElementById('large').toDataURL()")

    diastole = picture()
    page.get_by_label("Phase", exact=True).fill("8")
    expect(page.locator("#phase-label")).to_have_text("Phase 8")
    systole = picture()
    page.get_by_role("button", name="Replay the agent's walk").click()
    page.wait_for_timeout(300)
    assert len({diastole, systole, picture()}) == 3
    page.get_by_role("button", name="Play", exact=True).click()
    expect(page.locator("#phase-label")).not_to_have_text("Phase 8")
    assert page.faults == []


def test_the_examination_report_and_follow_up(page, demo):
    page.goto((demo / "cscr/index.html").as_uri())
    page.get_by_role("link", name="simulated-visit-1").click()
    for selector, count in {".b-scan": 12, ".tip": 24, ".path": 24, ".outline": 1, ".chart circle": 12}.items():
        expect(page.locator(selector)).to_have_count(count)
    page.locator(".b-scan svg").first.hover()
    expect(page.locator(".b-scan output").first).to_contain_text("x 37")
    picture = page.locator(".b-scan svg").first
    views = []
    for _ in range(4):  # the whole, each tip, and the whole again
        views.append(picture.get_attribute("viewBox"))
        picture.press("Enter")
    assert len(set(views)) == 3 and views[0] == views[3]
    page.goto((demo / "follow-up.html").as_uri())
    change = page.get_by_role("row", name="Mean diameter").get_by_role("cell").nth(3).inner_text()
    assert int(change) == pytest.approx(8 * (230 - 380), abs=60)
    assert page.faults == []


def test_mlflows_compare_page_lines_models_up(page):
    runs = [train(configure(f"model={name}", "experiment=page")) for name in ("tracer", "mean_shape")]
    experiment = store.find_run(runs[0]).info.experiment_id
    with serving([*EDGEWALK, "ui"]) as address:
        page.goto(f'{address}/#/compare-runs?runs=["{runs[0]}","{runs[1]}"]&experiments=["{experiment}"]')
        expect(page.get_by_text("test/dice", exact=True).first).to_be_attached(timeout=60_000)
        expect(page.get_by_text("mean_shape").first).to_be_attached()
        expect(page.locator(".axis-title", has_text="headline/f_measure")).to_be_attached(timeout=60_000)
