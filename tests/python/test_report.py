"""The report in real browsers, against the values in the results."""

import base64
import csv
import functools
import io
import itertools
import json
import re
import subprocess
import time

import numpy as np
import pypdf
import pytest
from browsers import PROGRAMS, Reader
from conftest import PROGRAM, ROOT, command
from grids import at_points, positions, steps
from selenium.webdriver import Keys
from selenium.webdriver.common.print_page_options import PrintOptions

# A block of two materials, whose vertical stress is 20 z, with z from -4 to 0.
BLOCK = """
analysis = "3d"
units = { length = "m", force = "kN" }
mesh.box = { from = [100, 0, -4], to = [106, 5, 0], cells = [3, 2, 4] }
groups = { top.box = [[100, 0, -2], [106, 5, 0]], base.box = [[100, 0, -4], [106, 5, -2]] }
material.top = { model = "elastic", young = 1e4, poisson = 0.3, unit_weight = 20 }
material.base = { model = "elastic", young = 5e4, poisson = 0.3, unit_weight = 20 }
supports = { xmin = "x", xmax = "x", ymin = "y", ymax = "y", zmin = "z" }
stage = [{}]
"""
# Ground at rest, then fill on it, and then a load on the fill.
FILL = """
analysis = "plane-strain"
units = { length = "m", force = "kN" }
mesh.box = { from = [0, -6], to = [16, 2], cells = [8, 4] }
groups.fill.box = [[0, 0], [16, 2]]
material.soil = { model = "elastic", young = 1e4, poisson = 0, unit_weight = 20 }
supports = { xmin = "x", xmax = "x", ymin = "xy" }
initial = { stress = "k0", inactive = ["fill"] }
probes.surface = [5, 0]
lines.down = { from = [5, 2], to = [5, -6], points = 9 }
stage = [{ name = "rest" }, { name = "raise", add = ["fill"] }, { name = "road", pressure.ymax = 10 }]
"""


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    """Runs a deck, or the one of inputs/ that has this name, once for all browsers. Returns its folder."""

    @functools.cache
    def run(deck, *settings, code=0):
        folder = tmp_path_factory.mktemp("run")
        (folder / "a.toml").write_text(deck if "\n" in deck else "")
        path = folder / "a.toml" if "\n" in deck else ROOT / f"inputs/{deck}.toml"
        assert subprocess.run([*command(path, folder / "out", *settings), "--quiet"]).returncode == code
        return folder / "out"

    return run


@pytest.fixture(scope="module", params=PROGRAMS)
def browser(request, tmp_path_factory):
    reader = Reader(request.param, tmp_path_factory.mktemp("downloads"))
    yield reader
    reader.driver.quit()


@pytest.fixture
def visit(browser, solved):
    """Opens the report of a deck. Any error of a script fails the test."""
    yield lambda *arguments, **more: browser.open(solved(*arguments, **more) / "report.html")
    faults, browser.faults[:] = list(browser.faults), []
    assert faults == []


def test_it_leads_with_the_answer_and_names_a_stage_that_was_not_reached(visit):
    page = visit("griffiths-lane-1")
    answers = [text.split() for text in page.texts(".answer b")]
    assert [words[:3] + words[4:5] for words in answers] == [["factor", "of", "safety", "±"]] * 2
    assert [float(words[3]) for words in answers] == pytest.approx([1.377, 1.328], abs=0.003)
    assert re.search(r"Slipline \d.* on \d{4}-\d\d-\d\d", page.texts("#stamp")[0])
    assert page.texts("h3").count("Convergence of the mesh") == 2
    stages = "stage=[{ name = 'weight' }, { name = 'never' }]"
    page = visit("griffiths-lane-1", stages, "check=[]", "material.soil.cohesion=2", code=3)
    assert "collapsed" in page.texts(".short b")[0] and "nevernot reached" in page.texts("#stages tr")[2].replace(
        "load", ""
    )


@pytest.mark.parametrize("size", [(21.0, 29.7), (21.59, 27.94)], ids=["A4", "Letter"])
def test_it_prints_every_stage_with_its_pictures(visit, size):
    page, options = visit("anchored-wall"), PrintOptions()
    options.page_width, options.page_height = size
    sheets = pypdf.PdfReader(io.BytesIO(base64.b64decode(page.driver.print_page(options)))).pages
    text = " ".join(" ".join(sheet.extract_text() for sheet in sheets).split())
    assert [float(sheets[0].mediabox[k]) * 2.54 / 72 for k in (2, 3)] == pytest.approx(size, abs=0.1)
    assert [f"stage {number}," in text for number in range(1, 7)] == [True] * 6
    assert "End of the record" in text and "Zoom" not in text and text.count("ground, supports and loads") == 6
    colours = (
        "return new Set(new Uint32Array(c.getContext('2d').getImageData(0, 0, c.width, c.height).data.buffer)).size"
    )
    assert all(page.run(f"const c = arguments[0]; {colours}", own) > 100 for own in page.all("canvas"))
    # The geometry, four pictures for each stage, and the flow nets of the two that pump.
    assert len(page.all("canvas")) == 1 + 4 * 6 + 2


def test_no_labels_of_a_diagram_or_a_chart_collide(visit):
    boxes = """return [...document.querySelectorAll('svg')].map(svg => [...svg.querySelectorAll('text')].map(own => {
        const { left, top, right, bottom } = own.getBoundingClientRect();
        return [left, top, right, bottom, own.textContent];
    }))"""
    figures = visit("anchored-wall").run(boxes)
    pairs = [pair for labels in figures for pair in itertools.combinations(labels, 2)]
    assert len(pairs) > 500
    assert [(a[4], b[4]) for a, b in pairs if all(a[k] < b[k + 2] and b[k] < a[k + 2] for k in (0, 1))] == []


def test_the_pointer_reads_the_values_of_the_results(visit, solved):
    page = visit("anchored-wall")
    summary = json.loads((solved("anchored-wall") / "summary.json").read_text())
    last = sum(own["steps"] for own in summary["stages"][:5]) - 1
    grid = next(itertools.islice(steps(solved("anchored-wall") / "results.vtkhdf"), last, None))
    places = positions(grid)[:, :2]
    fields = [
        (0, "total displacement x", "displacement", 0),
        (1, "stress xy", "stress", 3),
        (1, "pore pressure", "pore_pressure", 0),
    ]
    for index, choice, name, column in fields:
        figure = page.figure("[data-stage='4'] .field", index).choose(choice)
        values = at_points(grid, name).reshape(len(places), -1)[:, column]
        for pixel in [(-30, -70), (20, -40), (-130, 10), (120, 60)]:
            (place, _), (node, value) = figure.read(*pixel)
            distances = np.hypot(*(places - node).T)
            assert distances.min() < 1e-3 and np.hypot(*np.subtract(place, node)) < 3
            assert value == pytest.approx(values[distances.argmin()], abs=2e-4 * np.abs(values).max())
    assert figure.say(-150, -90) == "" and "kPa" in figure.say(0, 0)


def test_numbers_say_whether_they_are_of_the_stage_or_in_total(visit):
    page = visit(FILL)
    rest, road = page.texts(".stage")[0], page.texts(".stage")[2]
    assert "the largest movement in it is 0 m" in rest and "surface(0, 0)" in rest and not re.search(r"e-\d\d", rest)
    assert "counts from its own stage: fill since raise" in road and "Along the line down" in road
    figure = page.figure("[data-stage='2'] .field")
    (_, y), total = figure.read(0, 30)[0]
    own = figure.choose("displacement y in this stage").read(0, 30)[0][1]
    assert [total, own] == pytest.approx([50 * (y + 6) / 1e4, -10 * (y + 6) / 1e4], rel=0.01)
    figure = visit("griffiths-lane-1").figure(".field", 1)
    assert "a shape only" in figure.chosen() and "of the greatest" in figure.say(0, 0)


def test_the_wheel_a_drag_keys_and_fingers_move_the_picture(visit):
    page = visit(FILL)
    figure = page.figure("[data-stage='2'] .field", 1)

    def place(x, y):
        return np.array(figure.read(x, y)[0][0])

    def scale():
        return 100 / (place(50, 0) - place(-50, 0))[0]

    first, start, under = figure.picture(), scale(), place(80, 20)
    figure.wheel(80, 20, -300)
    assert scale() == pytest.approx(2 * start, rel=0.02) and place(80, 20) == pytest.approx(under, abs=0.05)
    under = place(0, 0)
    figure.drag(40, -20)
    assert place(40, -20) == pytest.approx(under, abs=0.05)
    under = place(0, 0)
    figure.press(Keys.ARROW_RIGHT)
    assert figure.readout() and place(-25, 0) == pytest.approx(under, abs=0.05)
    figure.press("+")
    assert scale() == pytest.approx(3 * start, rel=0.02)
    under = place(0, 0)
    figure.touch([(0, 0), (-15, 0), (-30, 10)])
    assert place(-30, 10) == pytest.approx(under, abs=0.05)
    figure.touch([(-30, 0), (-45, 0), (-60, 0)], [(30, 0), (45, 0), (60, 0)])
    assert scale() == pytest.approx(6 * start, rel=0.03)
    page.click("[type=reset]")
    assert figure.picture() == first
    page.click("[name=Mesh]")
    assert figure.picture() != first


def test_the_slip_surface_is_the_circle_of_an_undrained_slope_and_is_saved(visit):
    slope = """
    analysis = "plane-strain"
    units.length = "m"
    region.clay.polygon = [[-12, -3], [12, -3], [12, 0], [2, 0], [0, 7.4641], [-12, 7.4641]]
    material.clay = { young = 1e4, poisson = 0.3, cohesion = 40, friction = 0, unit_weight = 20 }
    stage = [{ kind = "strength-reduction" }]
    """
    page = visit(slope)
    said = page.texts(".slip")[0]
    entry, exit, deepest = [np.array(own.split(","), dtype=float) for own in re.findall(r"at \((.*?)\)", said)]
    assert entry[1] == pytest.approx(7.46, abs=0.01) and exit == pytest.approx([2, 0], abs=0.1)
    page.run("arguments[0].scrollIntoView({ block: 'center' })", page.all(".slip a")[0])
    page.click(".slip a")
    saved, deadline = page.downloads / "slip-surface-1.csv", time.monotonic() + 60
    while not (saved.exists() and saved.read_text().endswith("\n")):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    heading, *rows = csv.reader(saved.read_text().splitlines())
    x, y = np.array(rows, dtype=float)[:, 1:].T
    assert heading == ["part", "x [m]", "y [m]"] and [x[0], y[0]] == pytest.approx(entry, abs=0.01)
    # The weight on the circle that fits the points is held by the strength along it, at the factor that was found.
    a, b, c = np.linalg.lstsq(np.c_[2 * x, 2 * y, np.ones_like(x)], x**2 + y**2)[0]
    radius = np.sqrt(c + a**2 + b**2)
    columns = np.linspace(a - np.sqrt(radius**2 - (b - 7.4641) ** 2), x[-1], 4001)
    base = b - np.sqrt(radius**2 - (columns - a) ** 2)
    heights = np.interp(columns, [0, 2], [7.4641, 0]) - base
    length = np.hypot(np.diff(columns), np.diff(base)).sum()
    factor = 40 * length * radius / (20 * np.mean(heights * (a - columns)) * np.ptp(columns))
    # Just under the crest a wedge sinks, and leaves the circle.
    assert np.abs(np.hypot(x - a, y - b) - radius)[y < 6].max() < 0.15
    assert factor == pytest.approx(float(page.texts(".answer b")[0].split()[3]), rel=0.03)
    assert float(re.search(r"([\d.]+) m straight below", said)[1]) == pytest.approx(heights.max(), abs=0.15)
    assert np.interp(deepest[0], x, y) == pytest.approx(deepest[1], abs=0.05)


def test_a_solid_is_turned_cut_at_a_typed_place_and_shown_by_material(visit):
    page = visit(BLOCK)
    figure = page.figure(".field", 1)
    first = figure.picture()
    figure.drag(60, 10)
    assert figure.picture() != first
    page.click("[type=reset]")
    assert figure.picture() == first
    page.choose("[name=Cut]", "x")
    page.all("[name=at]")[0].send_keys(Keys.END, *[Keys.BACKSPACE] * 3, "101.25")
    page.settle()
    (x, _, z), stress = figure.read(-70, 30)[0]
    assert x == pytest.approx(101.25, abs=0.011) and stress == pytest.approx(20 * z, abs=0.2)
    page.choose("[name=Cut]", "none")
    state = page.figure(".state")
    assert [state.say(0, y).split()[4] for y in (-60, 120)] == ["top", "base"]
    page.choose("[name=Show]", "only top")
    assert state.say(0, 120) == "" and "top" in state.say(0, -60)
    page.choose("[name=Show]", "all but top")
    assert ", -2): base" in state.say(0, 0)


def test_back_leaves_the_controls_true_to_the_picture(visit, solved):
    page = visit(BLOCK)
    pictures = {(False, "stress zz"): page.figure(".field", 1).picture()}
    page.click("[name=Mesh]")
    pictures[True, "stress xx"] = page.figure(".field", 1).choose("stress xx").picture()
    page.open(solved(FILL) / "report.html")
    page.driver.back()
    figure = page.figure(".field", 1)
    assert figure.picture() == pictures[page.all("[name=Mesh]")[0].is_selected(), figure.chosen()]


def test_a_narrow_window_needs_no_scrolling_sideways(browser, solved, tmp_path):
    report = (solved("anchored-wall") / "report.html").read_text()
    (tmp_path / "report.html").write_text(report)
    (tmp_path / "phone.html").write_text("<iframe src='report.html' width='360' height='700'></iframe>")
    browser.open(tmp_path / "phone.html").driver.switch_to.frame(0)
    widths = browser.run("const page = document.documentElement; return [page.scrollWidth, page.clientWidth]")
    assert widths[0] <= widths[1] <= 360 and len(browser.figure("#model figure").picture()) > 5000
    browser.driver.switch_to.default_content()


def test_the_users_text_stays_text_and_no_markdown_shows(visit):
    text = "</title></script><img src=x onerror=alert(1)>&amp;<!--cases-->"
    settings = [f"title='{text}'", f"stage.2.name='{text}'", "check=[]", f"probes={{ '{text}' = [0, 0] }}"]
    soil = "regions = ['all'], young = 1e4, poisson = 0.3, cohesion = 99, friction = 0.5, unit_weight = 20"
    page = visit("column", *settings, f"material={{ '{text}' = {{ {soil} }} }}", "design.uls.preset=EC7-DA1-2")
    assert page.driver.title == page.texts("h1")[0] == page.texts(".answer small")[0] == text
    assert text in page.texts(".warning")[0] and text in page.texts("#design")[0]
    assert page.all("img") == []
    for page_text in [visit(name).texts("body > p, section:not(#deck)") for name in ("anchored-wall", "dam")]:
        assert "`" not in "".join(page_text)


def test_a_dam_has_its_flow_net_and_a_clay_its_settlement_against_time(visit, solved):
    page = visit("dam")
    net = json.loads(page.texts("#data")[0])["stages"]["0"]["net"]
    assert len(net["equal"]) > 100 and len(net["flow"]) > 100
    surface = net["origin"][:2] + net["step"] * np.reshape(net["surface"], (-1, 2))
    assert surface[np.abs(surface[:, 0] - 5) < 0.15, 1].max() == pytest.approx(8.03, abs=0.25)
    node, head = page.figure(".net").read(-60, 150)[1]
    grid = list(steps(solved("dam") / "results.vtkhdf"))[-1]
    distances = np.hypot(*(positions(grid)[:, :2] - node).T)
    assert distances.min() < 1e-3 and head == pytest.approx(at_points(grid, "head")[distances.argmin()], abs=2e-3)
    page = visit("terzaghi")
    assert any("Against time" in text and "settlement" in text for text in page.texts("section"))
    assert page.figure("[data-kind=consolidation] .field", 1).chosen() == "excess pore pressure"


def test_each_stage_has_the_diagrams_of_its_structures(visit):
    moments = [text for text in visit("cantilever").texts("figure") if "Moment, drawn on the side in tension" in text]
    assert ["-200" in text for text in moments] == [True, True, False]
    assert "-300" in moments[-1]


def test_a_study_has_its_histogram_and_each_influence(browser, tmp_path):
    (tmp_path / "a.toml").write_text(FILL)
    vary = ["--vary", "stage.3.pressure.ymax=normal(10,2)", "--vary", "material.soil.unit_weight=uniform(18,22)"]
    subprocess.run([PROGRAM, "sample", "a.toml", *vary, "--count", "49", "-q"], cwd=tmp_path, check=True)
    page = browser.open(tmp_path / "output/a-sample/sample.html")
    assert page.texts("tbody td")[:3] == ["stage.3.pressure.ymax", "normal(10, 2)", "1.00"]
    assert 6 <= len(page.all(".single rect[fill='#0072B2']")) <= 8 and len(page.all("circle")) == 2 * 49
