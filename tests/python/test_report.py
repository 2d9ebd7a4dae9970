"""The report in a real browser."""

import os
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

BROWSER = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not BROWSER, reason="Chromium is not installed")

COLOURS = """canvas => new Set(new Uint32Array(
    canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer)).size"""


@pytest.fixture
def visit():
    """Opens a report. Any script error, dialog or request beyond the file fails the test."""
    faults = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))

        def go(folder):
            page.goto((folder / "report.html").as_uri())
            return page

        yield go
    assert faults == []


def picture(page, canvas):
    canvas.scroll_into_view_if_needed()
    page.evaluate(
        "new Promise(done => setTimeout(() => requestAnimationFrame(() => requestAnimationFrame(done)), 100))"
    )
    return canvas.evaluate("canvas => canvas.toDataURL()")


def test_it_leads_with_the_answer_and_prints_every_picture(solve, visit):
    page = visit(solve("griffiths-lane-1"))
    answers = [text.split() for text in page.locator(".answer b").all_inner_texts()]
    assert [words[:3] + words[4:5] for words in answers] == [["factor", "of", "safety", "±"]] * 2
    assert [float(words[3]) for words in answers] == pytest.approx([1.377, 1.328], abs=0.003)
    assert page.pdf().startswith(b"%PDF")
    contours = page.locator("[data-stage] canvas").all()
    assert len(contours) == 6
    assert all(canvas.evaluate(COLOURS) > 100 for canvas in contours)
    assert float(page.locator(".ticks span").nth(4).inner_text()) > 0
    assert page.locator("[data-stage] figure small").all_text_contents() == ["", "in m", "in kPa"] * 2


def test_a_3d_model_can_be_turned_and_cut(solve, visit):
    page = visit(solve("footing"))
    canvas = page.locator("[data-stage] canvas").first
    seen = [picture(page, canvas)]
    canvas.drag_to(canvas, source_position={"x": 100, "y": 150}, target_position={"x": 180, "y": 160})
    seen.append(picture(page, canvas))
    page.select_option("[name=Cut]", "z")
    seen.append(picture(page, canvas))
    assert len(set(seen)) == 3
    page.click("text=Reset")
    assert picture(page, canvas) == seen[0]


def test_the_users_text_stays_text(solve, visit):
    text = "</title></script><img src=x onerror=alert(1)>&amp;"
    settings = [f"title='{text}'", f"stage.2.name='{text}'", "check=[]", f"probes={{ '{text}' = [0, 0] }}"]
    soil = "regions = ['all'], young = 1e4, poisson = 0.3, cohesion = 99, friction = 0.5, unit_weight = 20"
    page = visit(solve("column", *settings, f"material={{ '{text}' = {{ {soil} }} }}"))
    assert page.title() == page.inner_text("h1") == page.inner_text(".answer small") == text
    assert text in page.inner_text(".warning")
    assert page.locator("img").count() == 0


def test_a_dam_has_its_flow_net_and_a_clay_its_settlement_against_time(solve, visit):
    page = visit(solve("dam"))
    for name in ["equal", "flow"]:
        assert page.locator(f".net path.{name}").get_attribute("d").count("M") > 100
    # The picture is 4000 across, and the surface passes x = 5 at a height of 8.03.
    points = re.findall(r"M(\d+) (\d+)", page.locator(".net path.surface").get_attribute("d"))
    assert min(int(y) for x, y in points if abs(int(x) - 2000) < 60) == pytest.approx(400 * (10 - 8.03), abs=100)
    page = visit(solve("terzaghi"))
    assert "settlement" in page.locator("section", has_text="Against time").first.inner_text()
    assert page.locator("[data-kind=consolidation] select").nth(1).input_value() == "excess pore pressure"


def test_each_stage_has_the_diagrams_of_its_structures(solve, visit):
    page = visit(solve("cantilever"))
    moments = page.locator("figure", has_text="Moment, drawn on the side in tension")
    assert ["-200" in text for text in moments.all_text_contents()] == [True, True, False]
    assert "-300" in moments.last.text_content()
