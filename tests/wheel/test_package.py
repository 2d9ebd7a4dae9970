"""The installed Python package. tools/try-install runs these away from the checkout."""

import json
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
import slipline

COMMAND = str(Path(sys.executable).with_name("slipline"))
CUT = """
analysis = "plane-strain"
mesh = { size = 4, accuracy = "none" }
region.clay.polygon = [[0, 0], [30, 0], [30, 2], [20, 2], [10, 7], [0, 7]]
material.clay = { young = 2e4, poisson = 0.3, cohesion = 10, friction = 20, dilation = 20, unit_weight = 19 }
stage = [{ name = "weight" }, { name = "safety", kind = "strength-reduction" }]
"""
COLUMN = {
    "analysis": "plane-strain",
    "mesh": {"box": {"from": [0, 0], "to": [1, 10], "cells": np.array([1, 5])}},
    "material": {"soil": {"model": "elastic", "young": 2e4, "poisson": 0, "unit_weight": 20}},
    "supports": {"xmin": "x", "xmax": "x", "ymin": "xy"},
    "probes": {"top.left": [0, 10]},
    "stage": [{"name": "weight"}, {"name": "road", "pressure": {"ymax": 100}}],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Works in an empty folder, and checks that no scratch folder is left."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.setattr(tempfile, "tempdir", None)
    Path("cut.toml").write_text(CUT)
    yield
    assert list((tmp_path / "scratch").iterdir()) == []


def test_a_slope_has_the_factor_that_the_command_gives():
    results = slipline.run("cut.toml", set={"material.clay.friction": 25})
    subprocess.run([COMMAND, "run", "cut.toml", "-q", "--set", "material.clay.friction=25"], check=True)
    summary = json.loads(Path("output/cut/summary.json").read_text())
    assert results.value("safety", "factor_of_safety") == summary["stages"][1]["factor_of_safety"]
    assert results.is_complete and slipline.__version__ == summary["version"]
    assert "srcdoc=" in results._repr_html_() and "factor of safety" in results.report


def test_scipy_finds_the_stiffness_behind_a_settlement():
    printed = subprocess.check_output(
        [sys.executable, Path(__file__).parents[2] / "examples/back_analysis.py"], text=True
    )
    assert float(re.findall(r"young = (\d+)", printed)[0]) == pytest.approx(12e3, rel=0.015)


def test_the_manuals_script_runs():
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    Path("cut.toml").write_text(re.findall(r"```toml\n(.*?)```", page, re.DOTALL)[0])
    names = {}
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], names)
    assert names["factor"] > 1 and names["heave"] > 0.005 and names["stage"].name == "dig"
    names.clear()


def test_a_dict_is_a_deck_and_fields_are_arrays():
    results = slipline.run(COLUMN, set={"material.soil.young": np.float64(1e4), "title": "A: 'b'"}, report=False)
    heights, moved = results.stage("weight").points[:, 1], results.field("weight", "displacement")
    assert moved[:, 1] == pytest.approx(-20 * (10 * heights - heights**2 / 2) / 1e4, abs=1e-9)
    assert results.value("road", "probes.top.left.displacement.y") == pytest.approx(-0.2)
    assert results.field("road", "stress", on_cells=True).shape == (len(results.stage("road").cells), 6) == (5, 6)
    assert results.field("road", "equivalent_plastic_strain").shape == (5,)
    assert (results.summary["title"], results.report, results.value("road", "factor_of_safety")) == (
        "A: 'b'",
        None,
        None,
    )


def test_stages_come_one_by_one_and_a_run_may_be_left():
    with slipline.stages(COLUMN, output="left") as run:
        assert next(run).value("displacement") == pytest.approx(0.05)
    assert Path("left/checkpoint.h5").exists()
    run = slipline.stages(COLUMN)
    assert [stage.name for stage in run] == list(run.finish().stages) == ["weight", "road"]


def test_design_cases_have_their_own_results():
    results = slipline.run(COLUMN, set={"design.uls": {"preset": "EC7-DA1-2", "variable": ["ymax"]}})
    assert results.design["uls"].value("road", "reactions.ymin.y") == pytest.approx(200 + 130)
    assert results.summary["design"]["uls"]["verdict"] == "stands" and "Design cases" in results.report


def test_errors_are_exceptions_with_the_commands_message():
    refused = subprocess.run(
        [COMMAND, "run", "cut.toml", "--set", "material.clay.fricton=3"], capture_output=True, text=True
    )
    with pytest.raises(slipline.InputError, match="did you mean `friction`") as caught:
        slipline.run("cut.toml", set={"material.clay.fricton": 3})
    assert refused.returncode == 2 and str(caught.value).split(";")[0] in refused.stderr
    for bad in (None, float("nan"), object()):
        with pytest.raises(slipline.InputError, match="the value of `title`"):
            slipline.run(COLUMN, set={"title": bad})
    with pytest.raises(slipline.MachineError, match="cannot write"):
        slipline.run(COLUMN, output="cut.toml/within")
    results = slipline.run(COLUMN, report=False)
    for ask in (
        lambda: results.value("raod", "work"),
        lambda: results.value("road", "wrok"),
        lambda: results.field("road", "stres"),
    ):
        with pytest.raises(slipline.NoSuchResult, match="did you mean"):
            ask()


@pytest.mark.parametrize(
    "command, code",
    [
        (
            [
                sys.executable,
                "-c",
                "import slipline; slipline.run('cut.toml', {'stage.1.steps': 100_000}, output='long')",
            ],
            -2,
        ),
        ([COMMAND, "run", "cut.toml", "-q", "--set", "stage.1.steps=100000", "--output", "long"], 130),
    ],
)
def test_ctrl_c_stops_a_run_and_keeps_its_steps(command, code):
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        while not Path("long/checkpoint.h5").exists():
            assert child.poll() is None
            time.sleep(0.05)
        child.send_signal(signal.SIGINT)
        said = child.communicate()[1]
    assert (child.returncode, "KeyboardInterrupt" in said) == (code, code < 0)
    assert json.loads(Path("long/summary.json").read_text())["status"] == "interrupted"
