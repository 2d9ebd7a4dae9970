"""The files of several ranks, as VTK reads them."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from conftest import ROOT, command
from grids import at_cells, at_points, positions, sizes, steps
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkConnectivityFilter

MPIEXEC = shutil.which("mpiexec.mpich")
pytestmark = pytest.mark.skipif(MPIEXEC is None, reason="needs MPICH's launcher, as mpiexec.mpich")

WEDGES = ["mesh={ box = { from = [0, 0, 0], to = [5, 5, 5], cells = 5, shape = 'wedge' } }", "stage.1.steps=1"]
CASES = [
    ("embankment", ["stage.5.kind=load", "output.fields=stages", "solver.tolerance=1e-9"], "Area"),
    ("footing", [*WEDGES, "groups.footing.box=[[0, 0, 5], [1, 1, 5]]", "material.soil.regions=['all']"], "Volume"),
]


def by_cell(grid, measure):
    """Each cell's values, and those at its nodes in their order, with the cells sorted by place."""
    nodes = vtk_to_numpy(grid.GetCells().GetConnectivityArray()).reshape(grid.GetNumberOfCells(), -1)
    order = np.lexsort(positions(grid)[nodes].mean(axis=1).round(6).T)
    cells = [at_cells(grid, name) for name in ("material", "stress", "equivalent_plastic_strain")]
    points = [positions(grid), at_points(grid, "displacement"), at_points(grid, "stress")]
    return [values[order] for values in [sizes(grid, measure), *cells, *(own[nodes] for own in points)]]


def pieces(grid):
    connected = vtkConnectivityFilter()
    connected.SetInputData(grid)
    connected.SetExtractionModeToAllRegions()
    connected.Update()
    return connected.GetNumberOfExtractedRegions()


@pytest.mark.parametrize(("name", "settings", "measure"), CASES)
def test_three_ranks_write_the_model_of_one_process(tmp_path, name, settings, measure):
    folders = [tmp_path / "alone", tmp_path / "spread"]
    for launcher, folder in zip([[], [MPIEXEC, "-n", "3"]], folders, strict=True):
        subprocess.run([*launcher, *command(ROOT / f"inputs/{name}.toml", folder, *settings), "-q"], check=True)
    for alone, spread in zip(*(steps(folder / "results.vtkhdf") for folder in folders), strict=True):
        assert pieces(spread) == pieces(alone)
        for expected, actual in zip(by_cell(alone, measure), by_cell(spread, measure), strict=True):
            assert actual == pytest.approx(expected, abs=1e-4 * np.abs(expected).max())
    alone, spread = [(folder / "report.html").read_text() for folder in folders]
    assert "3 ranks" in spread
    assert re.findall(r'"count":\d+', spread) == re.findall(r'"count":\d+', alone) != []
