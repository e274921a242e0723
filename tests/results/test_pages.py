"""The pages in headless Chromium."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support import EDGEWALK, configure
from support.servers import serving

from edgewalk.cli.demo import run_demo
from edgewalk.tracking import store
from edgewalk.training.procedure import train

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    run_demo(folder := tmp_path_factory.mktemp("demo"))
    return folder


@pytest.fixture
def page():
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.faults = []
        page.on("pageerror", lambda error: page.faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and page.faults.append(message.text))

        def keep_local(route):
            if route.request.url.startswith(("file:", "http://127.0.0.1:")):
                return route.continue_()
            page.faults.append(route.request.url)
            route.abort()

        page.route("**/*", keep_local)
        yield page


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
    for selector, count in {".b-scan": 12, ".tip": 24, ".path": 24, ".outline": 24, ".chart circle": 12}.items():
        expect(page.locator(selector)).to_have_count(count)
    page.locator(".b-scan svg").first.hover()
    expect(page.locator(".b-scan output").first).to_contain_text("x 37")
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
