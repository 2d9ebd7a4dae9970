"""VTK's own reader, and what the tests take from its grids."""

from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter
from vtkmodules.vtkIOHDF import vtkHDFReader


def steps(path):
    reader = vtkHDFReader()
    reader.SetFileName(str(path))
    reader.UpdateInformation()
    for step in range(reader.GetNumberOfSteps()):
        reader.SetStep(step)
        reader.Update()
        yield reader.GetOutput()


def at_points(grid, name):
    return vtk_to_numpy(grid.GetPointData().GetArray(name)).copy()


def at_cells(grid, name):
    return vtk_to_numpy(grid.GetCellData().GetArray(name)).copy()


def positions(grid):
    return vtk_to_numpy(grid.GetPoints().GetData())


def sizes(grid, name):
    measured = vtkCellSizeFilter()
    measured.SetInputData(grid)
    measured.Update()
    return at_cells(measured.GetOutput(), name)
