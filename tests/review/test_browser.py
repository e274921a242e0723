"""Whole reviews in headless Chromium, by mouse and keys, and the files that they leave."""

import math
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from playwright.sync_api import expect
from support.cohorts import read_mask, row_of
from support.pages import HOSTILE
from support.reviews import served, stored

from edgewalk.cscr.storage import ExaminationFolder
from edgewalk.imaging.contours import distance_to_contour
from edgewalk.lv.storage import StudyFolder
from edgewalk.review import heart

pytestmark = pytest.mark.slow
PATIENCE = 30_000  # ms


class User:
    def __init__(self, page, address, name):
        self.page = page
        page.goto(address)
        self.sees("#name", name)

    def sees(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text, timeout=PATIENCE)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def looks_at(self, left, top, right, bottom):
        """Take this box of the image to fill the canvas."""
        canvas = self.page.locator("#canvas").bounding_box()
        size = np.array([canvas["width"], canvas["height"]])
        scale = min(size / (right - left, bottom - top))
        origin = (canvas["x"], canvas["y"]) + size / 2 - scale * np.array([left + right, top + bottom]) / 2
        self.on_screen = lambda point: (origin + scale * np.array(point)).tolist()

    def click(self, point, **options):
        self.page.mouse.click(*self.on_screen(point), **options)

    def drag(self, first, *others, drop=True):
        self.page.mouse.move(*self.on_screen(first))
        self.page.mouse.down()
        for point in others:
            self.page.mouse.move(*self.on_screen(point), steps=2)
        if drop:
            self.page.mouse.up()

    def saves(self, act, *arguments, **options):
        with self.page.expect_response("**/api/change?*") as answer:
            act(*arguments, **options)
        assert answer.value.ok, answer.value.text()
        self.sees("#saved", "Saved")
        return answer.value.json()

    def picture(self):
        self.page.evaluate("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return self.page.locator("#canvas").evaluate("(canvas) => canvas.toDataURL()")


def test_a_cohort_of_hearts_is_corrected_and_judged(page, hearts):
    study = StudyFolder(hearts / "unsure").read()
    layout = heart.view(study, None)
    (question,) = layout["questions"]
    cavity = study.contours_at(study.ed_phase, 4).cavity
    centre = cavity.mean(axis=0)
    first, moved, second = (centre + share * (cavity[at] - centre) for share, at in ((0.8, 0), (0.65, 0), (0.8, 30)))
    with served(hearts) as address:
        user = User(page, address, "unsure")
        user.sees("#where", f"Slice {question['slice']} · phase {study.es_phase} (ES)")
        user.sees("#question", f"No: EF {question['ef_without']:.0f}%")
        user.saves(user.press, "o")
        user.sees("#cards", f"{question['ef_without']:.1f}")
        page.locator(".strip").get_by_text("4", exact=True).click()
        user.press("e")
        user.looks_at(*layout["focus"])
        user.saves(user.click, first)
        user.saves(user.click, second)
        user.saves(user.drag, first, moved)
        user.saves(user.click, second, button="right")
        user.press("ArrowDown", "d")
        user.saves(
            user.drag, *(centre + 8 * np.array([math.cos(turn), math.sin(turn)]) for turn in np.linspace(0, 6.2, 20))
        )
        user.saves(user.press, "x")
        page.reload()
        user.sees("#name", "unsure")
        user.saves(user.press, "Control+z")
        user.sees("#where", f"Slice 5 · phase {study.ed_phase}")
        user.saves(user.press, "a")
        expect(page.locator("#name")).to_have_text("sure", timeout=PATIENCE)
        undone = user.saves(user.press, "z")
        assert (undone["name"], undone["verdict"]) == ("unsure", None)
        ef = user.saves(user.press, "a")["cards"][0]["text"]
        user.sees("#progress-text", "1 of 2")
        expect(page.locator("#name")).to_have_text("sure", timeout=PATIENCE)
        user.press("r")
        page.keyboard.type(HOSTILE)
        user.saves(user.press, "Enter")
        user.sees("#note", HOSTILE)
        user.sees("#rows", HOSTILE)
        user.sees("#message", "Every result")
    corrected = StudyFolder(hearts / "unsure").read()
    ((pin,),) = corrected.pins.points.values()
    assert math.dist(pin, moved) < 0.3
    assert distance_to_contour(np.array([pin]), corrected.contours_at(study.ed_phase, 4).cavity)[0] < 0.02
    assert (read_mask(hearts / "unsure")[:, :, 5, study.ed_phase] == 1).sum() == pytest.approx(64 * math.pi, rel=0.08)
    row = row_of(hearts / "summary.csv", study="unsure")
    assert (row["verdict"], f"{float(row['ef_percent']):.1f}") == ("accepted", ef)
    assert row_of(hearts / "summary.csv", verdict="rejected")["verdict_note"] == HOSTILE and not page.faults


def test_everything_works_by_keyboard(page, hearts):
    with served(hearts) as address:
        user = User(page, address, "unsure")
        user.press("/")
        page.keyboard.type("may or")
        expect(page.locator("#rows li:visible")).to_have_count(1)
        user.press("Control+a", "Delete", "Escape", "j")
        expect(page.locator("#name")).to_have_text("sure", timeout=PATIENCE)
        page.wait_for_load_state("networkidle")
        for key in ("+", "Control+ArrowLeft", "]", ",", "h", "0", "h", "ArrowRight"):
            before = user.picture()
            user.press(key)
            assert user.picture() != before, key
        user.press("Space")
        user.sees("#where", "phase 3")
        user.press("e", *["Shift+ArrowRight"] * 8)
        (pin,) = next(iter(user.saves(user.press, "Enter")["pins"].values()))
        (moved,) = next(iter(user.saves(user.press, "t", "Enter", "Shift+ArrowDown", "Enter")["pins"].values()))
        assert moved[0] == pin[0] and moved[1] > pin[1]
        assert not any(user.saves(user.press, "Delete")["pins"].values())
        square = [f"Shift+Arrow{way}" for way in ("Left", "Up", "Right", "Down") for _ in range(5)]
        assert "drawn" in user.saves(user.press, "d", "Enter", *square, "Enter")["undo"]["text"]
        user.saves(user.press, "s", "ArrowLeft", "Shift+S")
        user.sees("#where", "(ES)")
        user.saves(user.press, "z")
        es = user.saves(user.press, "y")["es"]
        user.press("?")
        user.sees("#keys", "Make this phase ES")
    assert stored(hearts / "sure")["es_phase"] == es and not page.faults


def test_an_eye_is_corrected(page, eyes):
    one, two, _ = ExaminationFolder(eyes / "eye").read().scans
    dropped = np.add(one.left, (20, -6))

    def middle(outline):
        return np.mean(outline, axis=0)

    with served(eyes) as address:
        user = User(page, address, "eye")
        user.looks_at(*np.subtract(one.box, 0.5))
        user.press("ArrowUp", "ArrowUp")
        user.drag(one.left, dropped, drop=False)
        expect(page.locator("#magnifier")).to_be_visible()
        user.saves(page.mouse.up)
        assert user.saves(user.press, "s")["walk"]
        user.saves(user.press, "z")
        diameter = page.locator("#scan-cards dd").first.inner_text()
        user.press("ArrowRight", "4")
        user.click(middle(two.outlines[0]))
        assert len(user.saves(user.click, middle(two.outlines[1]))["scans"]["1"]["outlines"]) == 1
        user.press("5")
        assert len(user.saves(user.click, middle(two.outlines[0]))["scans"]["1"]["outlines"]) == 2
        user.saves(user.click, middle(two.outlines[1]), button="right")
        user.press("ArrowRight", "2")
        user.click((300, 200))
        user.saves(user.click, (400, 200))
        user.press("d")
        user.saves(user.drag, (300, 200), (350, 160), (400, 200), (300, 200))
        expect(page.locator("#details .front")).to_be_visible(timeout=PATIENCE)
        user.saves(user.press, "a")
    first, second, third = stored(eyes / "eye")["scans"]
    assert math.dist(first["left"], dropped) < 1 and diameter == f"{first['diameter_um']:.0f} µm"
    assert second["right"][0] == pytest.approx(middle(two.outlines[0])[0], abs=3)
    assert third["area_px"] == pytest.approx(2000, rel=0.05)
    assert row_of(eyes / "examinations.csv")["verdict"] == "accepted" and not page.faults


def test_a_failed_save_is_shown_and_keeps_its_note_and_another_tab_follows(page, hearts):
    with served(hearts) as address:
        other = User(page.context.new_page(), address, "unsure")
        user = User(page, address, "unsure")
        user.press("r")
        page.keyboard.type("breathing")
        with mock.patch.object(Path, "replace", side_effect=OSError(28, "No space")):
            user.press("Enter")
            user.sees("#note-problem", "No space")
        user.sees("#saved", "Not saved")
        user.saves(user.press, "Enter")
        other.sees("#note", "breathing")
        expect(page.locator("#name")).to_have_text("sure", timeout=PATIENCE)
    user.press("a")
    user.sees("#message", "Not saved: the server does not answer")
    assert [stored(hearts / name)["verdict"] for name in ("unsure", "sure")] == ["rejected", None]
