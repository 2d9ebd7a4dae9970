import json
import math

import pytest


def mesh_opening(path):
    try:
        import gmsh
    except OSError as error:
        pytest.skip(f"Gmsh does not load: {error}")
    gmsh.initialize(["gmsh", "-v", "0"])
    shapes = gmsh.model.occ
    ring, _ = shapes.cut([(2, shapes.addDisk(0, 0, 0, 300, 300))], [(2, shapes.addDisk(0, 0, 0, 1, 1))])
    quarter, _ = shapes.intersect(ring, [(2, shapes.addRectangle(0, 0, 0, 400, 400))])
    shapes.synchronize()
    gmsh.model.addPhysicalGroup(2, [quarter[0][1]], name="rock")
    longest = max(gmsh.model.getEntities(1), key=lambda curve: shapes.getMass(*curve))
    gmsh.model.addPhysicalGroup(1, [longest[1]], name="outer")
    gmsh.option.setNumber("Mesh.MeshSizeExtendFromBoundary", 0)
    gmsh.model.mesh.setSizeCallback(lambda dim, tag, x, y, z, size: 0.15 * math.hypot(x, y))
    gmsh.model.mesh.generate(2)
    gmsh.model.mesh.setOrder(2)
    gmsh.write(str(path))
    gmsh.finalize()


def test_an_opening_with_little_dilation_on_unstructured_triangles_meets_its_radial_solution(solve, tmp_path):
    def movement(*settings):
        folder = solve("salencon-edge-dilating", "material.rock.dilation=10", "check=[]", *settings)
        return json.loads((folder / "summary.json").read_text())["stages"][0]["probes"]["wall"]["displacement"]["x"]

    mesh_opening(tmp_path / "opening.msh")
    radial = movement()
    for steps in (12, 60):
        found = movement(f"mesh={{file='{tmp_path / 'opening.msh'}'}}", f"stage.1.steps={steps}")
        assert found == pytest.approx(radial, rel=0.01)
