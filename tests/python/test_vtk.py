"""Results as VTK's own reader sees them."""

import csv
import json
import os
import random
import resource
import subprocess
import time

import numpy as np
import pytest
from conftest import ROOT, command
from grids import at_cells, at_points, positions, sizes, steps
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader


def history(folder):
    with open(folder / "history.csv", newline="") as file:
        return list(csv.DictReader(file))


def nearest(grid, point):
    return np.linalg.norm(positions(grid) - point, axis=1).argmin()


def test_every_step_has_the_values_of_the_history(solve):
    folder = solve("footing")
    for grid, row in zip(steps(folder / "results.vtkhdf"), history(folder), strict=True):
        centre = nearest(grid, [0, 0, 5])
        assert at_points(grid, "displacement")[centre, 2] == pytest.approx(float(row["probes.centre.displacement.z"]))
        assert at_points(grid, "stress")[centre, 2] == pytest.approx(float(row["probes.centre.stress.zz"]))
        assert (at_cells(grid, "plastic_state") > 0).any() == (row["plastic_points"] != "0")
    assert at_cells(grid, "plastic_strain").shape == at_cells(grid, "stress").shape == (3888, 6)


@pytest.mark.parametrize(("name", "expected"), [("wellbore", 0.164233), ("salencon", 1.735), ("salencon-edge", 1.735)])
def test_the_plastic_radius(solve, name, expected):
    *_, grid = steps(solve(name, "mesh.annulus.across=1500", "mesh.annulus.around=8") / "results.vtkhdf")
    corners = vtk_to_numpy(grid.GetCells().GetConnectivityArray()).reshape(-1, 8)
    radii = np.linalg.norm(positions(grid), axis=1)[corners].mean(axis=1)
    assert radii[at_cells(grid, "equivalent_plastic_strain") > 0].max() == pytest.approx(expected, rel=0.003)


def test_only_the_ground_that_is_there_is_shown_with_its_water(solve):
    folder = solve("embankment", "stage.5.kind=load", "output.fields=stages")
    areas = []
    for grid in steps(folder / "results.vtkhdf"):
        areas.append(sizes(grid, "Area").sum())
        assert at_points(grid, "pore_pressure").max() == pytest.approx(98.1)
        assert set(at_cells(grid, "material")) == {0, 1, 2}
    assert areas == pytest.approx([495, 508, 519, 528, 528])


def test_the_last_step_of_a_collapse_holds_its_mechanism(solve):
    stage = "stage=[{ kind = 'strength-reduction' }]"
    *_, grid = steps(solve("griffiths-lane-1", stage, "check=[]") / "results.vtkhdf")
    moved = np.linalg.norm(at_points(grid, "displacement_increment"), axis=1)
    assert moved[nearest(grid, [22, 5, 0])] > 50 * moved[nearest(grid, [0, 5, 0])]
    assert 0 < at_cells(grid, "plastic_strain_increment").max() < at_cells(grid, "equivalent_plastic_strain").max()


STAGED = [
    "mesh.annulus = { inner = 1, outer = 30, around = 6, across = 20, angle = 90 }",
    "stage=[{ steps = 25, pressure.outer = 30 }, { kind = 'limit-load', pressure.outer = 31, until_work = 3e3 },"
    " { steps = 10, pressure = { inner = 5, outer = 30 } }]",
]


def last_state(folder):
    fields = [at_points(grid, "displacement") for grid in steps(folder / "results.vtkhdf")]
    return len(fields), fields[-1].tolist(), history(folder)


def test_a_killed_run_opens_and_resumes(tmp_path):
    """KILLS sets how many times."""

    def run(name):
        return [*command(ROOT / "inputs/salencon.toml", tmp_path / name, *STAGED), "--quiet", "--resume"]

    start = time.perf_counter()
    subprocess.run(run("whole"), check=True)
    duration, expected, moments = time.perf_counter() - start, last_state(tmp_path / "whole"), random.Random(1)
    kills = attempts = 0
    while kills < int(os.environ.get("KILLS", "5")):
        attempts += 1
        name = f"killed-{attempts}"
        with subprocess.Popen(run(name)) as process:
            time.sleep(moments.uniform(0, duration))
            process.kill()
        kills += process.returncode != 0
        results = tmp_path / name / "results.vtkhdf"
        if results.exists():
            saved = [at_points(grid, "displacement") for grid in steps(results)]
            assert saved
            assert all(np.isfinite(field).all() and field.any() for field in saved)
        subprocess.run(run(name), check=True)
        assert last_state(tmp_path / name) == expected


@pytest.mark.parametrize("limit", [30_000, 400_000, 700_000, 1_500_000])
def test_a_full_disk_gives_exit_1_and_the_earlier_steps_survive(tmp_path, limit):
    def run(name):
        return [*command(ROOT / "inputs/salencon.toml", tmp_path / name, *STAGED), "--quiet", "--resume"]

    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    full = subprocess.run(run("full"), preexec_fn=cap, capture_output=True, text=True, check=False)
    assert (full.returncode, "cannot write" in full.stderr) == (1, True), full.stderr
    if limit > 300_000:
        saved = [at_points(grid, "displacement") for grid in steps(tmp_path / "full/results.vtkhdf")]
        assert len(saved) >= len(history(tmp_path / "full")) - 1 > 0
        assert all(field.any() for field in saved)
    for name in ("full", "whole"):
        subprocess.run(run(name), check=True)
    assert last_state(tmp_path / "full") == last_state(tmp_path / "whole")


@pytest.mark.parametrize(("name", "member"), [("anchored-wall", "wall"), ("piled-raft", "raft")])
def test_the_grid_of_structures_has_the_forces_of_the_summary(solve, name, member):
    folder = solve(name)
    reader = vtkXMLUnstructuredGridReader()
    reader.SetFileName(str(folder / "structures.vtu"))
    reader.Update()
    grid, envelopes = reader.GetOutput(), json.loads((folder / "summary.json").read_text())["envelopes"]
    assert at_points(grid, "moment_max").max() == pytest.approx(envelopes[member]["moment"]["max"])
    first = at_cells(grid, "structure") == 0
    size = {"wall": ("Length", 16), "raft": ("Area", 36)}[member]
    assert sizes(grid, size[0])[first].sum() == pytest.approx(size[1])
