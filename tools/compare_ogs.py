"""Times the consolidation under a square footing in Slipline and in OpenGeoSys, on one mesh and one thread.

Usage: python tools/compare_ogs.py PROGRAM [--cells N], with PyPI's ogs installed.

The model is a quarter of a flexible footing on an elastic layer that drains at its top, followed to about 95% of its
consolidation. Both codes have plain 20-node hexahedra with 27 points and linear pressure, and both times are those
of a whole process. OGS has the fastest settings that were found in its wheel of 6.5.9, which has no Pardiso or PETSc:

- BiCGSTAB(L) on the scaled, monolithic system. With 9 cells a side, SparseLU takes 4 times as long for a solve, and
  ILUT 9 times. BiCGSTAB and IDR(s)STAB(L) are about as fast but less accurate at this tolerance, GMRES and IDR(s) are
  slower, and CG fails. The staggered scheme takes more than twice as long, since it assembles in every pass.
- A tolerance of 1e-3, which moves the curve by about 0.1% of the last settlement. 1e-2 moves it by 2%.
- One Newton iteration in a step, since the problem is linear. The `linear` option gains nothing more, because this
  process assembles in every step regardless, and `recompute_jacobian` keeps no factors from step to step.
- 22 steps of backward Euler, which leave about 0.5% against the curve extrapolated to steps of no length.

Slipline runs twice: with its defaults, which solve far more closely, and with the same tolerance and long steps.
"""

import argparse
import json
import os
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Iterable, Sequence
from itertools import pairwise, product
from pathlib import Path
from xml.etree import ElementTree

Point = tuple[float, float, float]
Cell = list[int]

WIDTH, DEPTH, FOOTING, PRESSURE = 10.0, 5.0, 2.0, 100.0
YOUNG, POISSON, PERMEABILITY, WATER_WEIGHT = 1e4, 0.25, 1e-3, 10.0
CENTRE = (0.0, 0.0, DEPTH)
# The times compared, and the steps that OGS takes to each from the one before.
TIMES = (0.05, 0.2, 0.6, 2.0, 5.0, 12.0)
STEPS = (2, 3, 4, 5, 4, 4)
LINEAR_SOLVER = """
  <solver_type>BiCGSTABL</solver_type><precon_type>DIAGONAL</precon_type><scaling>true</scaling>
  <error_tolerance>1e-3</error_tolerance><max_iteration_step>10000</max_iteration_step>
"""
LOOSE = ("--set", "solver.tolerance=1e-3", "--set", "solver.step_accuracy=0.1")

VTK_TYPES = {8: 23, 20: 25}
# A 20-node hexahedron in VTK's order, in half cells along each axis, and the nodes of its faces.
RING, BETWEEN = ((0, 0), (2, 0), (2, 2), (0, 2)), ((1, 0), (2, 1), (1, 2), (0, 1))
HEX20 = [(i, j, k) for ring, k in ((RING, 0), (RING, 2), (BETWEEN, 0), (BETWEEN, 2), (RING, 1)) for i, j in ring]
BOTTOM, TOP = (0, 3, 2, 1, 11, 10, 9, 8), (4, 5, 6, 7, 12, 13, 14, 15)
X_FACES = ((0, 4, 7, 3, 16, 15, 19, 11), (1, 2, 6, 5, 9, 18, 13, 17))
Y_FACES = ((0, 1, 5, 4, 8, 17, 12, 16), (3, 7, 6, 2, 19, 14, 18, 10))


def graded(start: float, end: float, cells: int, stretch: float) -> list[float]:
    """The corners and midpoints of cells whose size grows by about `stretch` from start to end."""
    corners = [start + (end - start) * (stretch ** (i / cells) - 1) / (stretch - 1) for i in range(cells + 1)]
    return [x for a, b in pairwise(corners) for x in (a, (a + b) / 2)] + [end]


def make_mesh(cells: int) -> tuple[list[Point], list[Cell]]:
    """Hexahedra that are smallest at the drained top and at the footing's edges."""
    under, down = round(cells / 3), round(cells * 2 / 3)
    across = graded(FOOTING, 0.0, under, 2)[:0:-1] + graded(FOOTING, WIDTH, cells - under, 8)
    heights = graded(DEPTH, 0.0, down, 10)[::-1]
    numbers: dict[Point, int] = {}
    hexahedra = [
        [
            numbers.setdefault((across[2 * x + i], across[2 * y + j], heights[2 * z + k]), len(numbers))
            for i, j, k in HEX20
        ]
        for z, y, x in product(range(down), range(cells), range(cells))
    ]
    return list(numbers), hexahedra


def data_array(name: str, kind: str, values: Iterable[float], components: int = 1) -> str:
    head = f'<DataArray Name="{name}" type="{kind}" NumberOfComponents="{components}" format="ascii">'
    return f"{head}{' '.join(map(str, values))}</DataArray>"


def write_vtu(path: Path, points: Sequence[Point], cells: Sequence[Cell], point_data: str = "") -> None:
    size = len(cells[0])
    path.write_text(f"""<?xml version="1.0"?>
<VTKFile type="UnstructuredGrid" version="1.0" byte_order="LittleEndian"><UnstructuredGrid>
<Piece NumberOfPoints="{len(points)}" NumberOfCells="{len(cells)}">
<PointData>{point_data}</PointData>
<Points>{data_array("Points", "Float64", (x for point in points for x in point), 3)}</Points>
<Cells>
{data_array("connectivity", "Int64", (node for cell in cells for node in cell))}
{data_array("offsets", "Int64", range(size, size * len(cells) + 1, size))}
{data_array("types", "UInt8", [VTK_TYPES[size]] * len(cells))}
</Cells>
</Piece></UnstructuredGrid></VTKFile>
""")


def write_boundaries(folder: Path, points: list[Point], cells: list[Cell]) -> None:
    """OGS takes each boundary as a mesh of its own, whose nodes name those of the ground."""

    def faces(sides: Iterable[Sequence[int]], axis: int, *levels: float) -> list[Cell]:
        every = ([cell[node] for node in side] for side in sides for cell in cells)
        return [face for face in every if all(points[node][axis] in levels for node in face)]

    top = faces([TOP], 2, DEPTH)
    boundaries = {
        "base": faces([BOTTOM], 2, 0.0),
        "x_sides": faces(X_FACES, 0, 0.0, WIDTH),
        "y_sides": faces(Y_FACES, 1, 0.0, WIDTH),
        "top": top,
        "footing": [face for face in top if all(max(points[node][:2]) <= FOOTING for node in face)],
    }
    for name, boundary in boundaries.items():
        numbers: dict[int, int] = {}
        renumbered = [[numbers.setdefault(node, len(numbers)) for node in face] for face in boundary]
        in_ground = data_array("bulk_node_ids", "UInt64", numbers)
        write_vtu(folder / f"{name}.vtu", [points[node] for node in numbers], renumbered, in_ground)


def constants(tag: str, **values: float | str) -> str:
    entries = (f"<name>{name}</name><type>Constant</type><value>{value}</value>" for name, value in values.items())
    return "".join(f"<{tag}>{entry}</{tag}>" for entry in entries)


def condition(mesh: str, component: int, kind: str = "Dirichlet", parameter: str = "zero") -> str:
    where = f"<mesh>{mesh}</mesh><component>{component}</component>"
    return f"<boundary_condition>{where}<type>{kind}</type><parameter>{parameter}</parameter></boundary_condition>"


def intervals() -> list[float]:
    return [end - start for start, end in pairwise((0.0, *TIMES))]


def ogs_project() -> str:
    meshes = "".join(f"<mesh>{name}.vtu</mesh>" for name in ("ground", "base", "x_sides", "y_sides", "top", "footing"))
    steps = "".join(
        f"<pair><repeat>{count}</repeat><delta_t>{length / count}</delta_t></pair>"
        for count, length in zip(STEPS, intervals(), strict=True)
    )
    saved = "".join(f"<pair><repeat>1</repeat><each_steps>{count}</each_steps></pair>" for count in STEPS)
    # Darcy's law has permeability over viscosity in OGS, so the water's unit weight stands for its viscosity.
    # With constant densities and a Biot coefficient of 1 nothing is stored, and the porosity has no effect.
    # Newton's tolerance is so wide that it accepts the first iteration.
    return f"""<?xml version="1.0"?>
<OpenGeoSysProject>
<meshes>{meshes}</meshes>
<processes><process>
  <name>biot</name><type>HYDRO_MECHANICS</type><integration_order>3</integration_order>
  <constitutive_relation>
    <type>LinearElasticIsotropic</type><youngs_modulus>young</youngs_modulus><poissons_ratio>poisson</poissons_ratio>
  </constitutive_relation>
  <process_variables><pressure>pressure</pressure><displacement>displacement</displacement></process_variables>
  <specific_body_force>0 0 0</specific_body_force>
</process></processes>
<media><medium>
  <phases>
    <phase>
      <type>AqueousLiquid</type><properties>{constants("property", viscosity=WATER_WEIGHT, density=1)}</properties>
    </phase>
    <phase><type>Solid</type><properties>{constants("property", density=1)}</properties></phase>
  </phases>
  <properties>
    {constants("property", permeability=PERMEABILITY, porosity=0.5, biot_coefficient=1, reference_temperature=293)}
  </properties>
</medium></media>
<parameters>
  {constants("parameter", young=YOUNG, poisson=POISSON, load=-PRESSURE, zero=0, at_rest="0 0 0")}
</parameters>
<process_variables>
  <process_variable>
    <name>pressure</name><components>1</components><order>1</order><initial_condition>zero</initial_condition>
    <boundary_conditions>{condition("top", 0)}</boundary_conditions>
  </process_variable>
  <process_variable>
    <name>displacement</name><components>3</components><order>2</order><initial_condition>at_rest</initial_condition>
    <boundary_conditions>
      {condition("base", 0)}{condition("base", 1)}{condition("base", 2)}
      {condition("x_sides", 0)}{condition("y_sides", 1)}{condition("footing", 2, "Neumann", "load")}
    </boundary_conditions>
  </process_variable>
</process_variables>
<time_loop>
  <processes><process ref="biot">
    <nonlinear_solver>newton</nonlinear_solver>
    <convergence_criterion><type>DeltaX</type><norm_type>NORM2</norm_type><abstol>1e30</abstol></convergence_criterion>
    <time_discretization><type>BackwardEuler</type></time_discretization>
    <time_stepping>
      <type>FixedTimeStepping</type><t_initial>0</t_initial><t_end>{TIMES[-1]}</t_end><timesteps>{steps}</timesteps>
    </time_stepping>
  </process></processes>
  <output>
    <type>VTK</type><prefix>{{:meshname}}</prefix><suffix>_{{:timestep}}</suffix><timesteps>{saved}</timesteps>
    <data_mode>Ascii</data_mode><compress_output>false</compress_output>
    <meshes><mesh>footing</mesh></meshes><variables><variable>displacement</variable></variables>
  </output>
</time_loop>
<nonlinear_solvers><nonlinear_solver>
  <name>newton</name><type>Newton</type><max_iter>1</max_iter><linear_solver>linear</linear_solver>
</nonlinear_solver></nonlinear_solvers>
<linear_solvers><linear_solver><name>linear</name><eigen>{LINEAR_SOLVER}</eigen></linear_solver></linear_solvers>
</OpenGeoSysProject>
"""


def slipline_deck() -> str:
    first, *later = (f'[[stage]]\nkind = "consolidation"\ntime = {length:.12g}\n' for length in intervals())
    return f"""analysis = "3d"
mesh = {{ file = "ground.vtu", integration = "full" }}
groups.footing = {{ box = [[0, 0, {DEPTH}], [{FOOTING}, {FOOTING}, {DEPTH}]] }}
supports = {{ zmin = "xyz", xmin = "x", xmax = "x", ymin = "y", ymax = "y" }}
water.unit_weight = {WATER_WEIGHT}
probes.centre = {list(CENTRE)}
output.fields = "none"
[material.clay]
regions = ["all"]
model = "elastic"
young = {YOUNG}
poisson = {POISSON}
drainage = "undrained"
permeability = {PERMEABILITY}
[[stage]]
pressure.footing = {PRESSURE}
{first}drains = ["zmax"]
{"".join(later)}"""


def timed(command: Sequence[str | Path]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - start


def read_triples(path: Path, name: str) -> list[tuple[float, ...]]:
    values = [float(word) for word in ElementTree.parse(path).findtext(f".//DataArray[@Name='{name}']", "").split()]
    return [tuple(values[place : place + 3]) for place in range(0, len(values), 3)]


def check_times(code: str, times: Sequence[float]) -> None:
    if len(times) != len(TIMES) or any(abs(a / b - 1) > 1e-6 for a, b in zip(times, TIMES, strict=True)):
        raise SystemExit(f"{code} gave results at {list(times)}, not at {list(TIMES)}")


def run_ogs(folder: Path) -> tuple[list[float], float]:
    project = folder / "footing.prj"
    project.write_text(ogs_project())
    seconds = timed([Path(sysconfig.get_path("scripts"), "ogs"), project, "-o", folder, "-l", "error"])
    saved = ElementTree.parse(next(folder.glob("*.pvd"))).findall(".//DataSet")[1:]
    check_times("ogs", [float(entry.attrib["timestep"]) for entry in saved])
    centre = read_triples(folder / "footing.vtu", "Points").index(CENTRE)
    return [-read_triples(folder / entry.attrib["file"], "displacement")[centre][2] for entry in saved], seconds


def run_slipline(program: str, folder: Path, *settings: str) -> tuple[list[float], float]:
    deck, output = folder / "footing.toml", folder / "slipline"
    deck.write_text(slipline_deck())
    seconds = timed(
        [program, "run", deck, "--backend", "cpu", "--threads", "1", "--quiet", "--output", output, *settings]
    )
    stages = json.loads((output / "summary.json").read_text())["stages"][1:]
    check_times("slipline", [stage["time"] for stage in stages])
    return [-stage["probes"]["centre"]["displacement"]["z"] for stage in stages], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", metavar="PROGRAM", help="the slipline binary")
    parser.add_argument("--cells", metavar="N", type=int, default=15, help="cells along each side (%(default)s)")
    arguments = parser.parse_args()
    if arguments.cells < 3:
        parser.error("--cells must be at least 3")
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    os.environ["OGS_ASM_THREADS"] = "1"
    points, cells = make_mesh(arguments.cells)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_vtu(folder / "ground.vtu", points, cells)
        write_boundaries(folder, points, cells)
        ours, our_seconds = run_slipline(arguments.program, folder)
        loose, loose_seconds = run_slipline(arguments.program, folder, *LOOSE)
        theirs, their_seconds = run_ogs(folder)
    corners = len({node for cell in cells for node in cell[:8]})
    print(f"{len(cells):,} hexahedra, {3 * len(points):,} displacements and {corners:,} pressures")
    print(f"{'time':>6} {'defaults':>10} {'loose':>10} {'ogs':>10}")
    for moment, *settlements in zip(TIMES, ours, loose, theirs, strict=True):
        print(f"{moment:6g}", *(f"{own:10.6f}" for own in settlements))
    print(f"ogs: {their_seconds:.2f} s in {sum(STEPS)} steps")
    for label, curve, seconds in (("defaults", ours, our_seconds), ("loose", loose, loose_seconds)):
        gap = max(abs(our - their) for our, their in zip(curve, theirs, strict=True)) / theirs[-1]
        print(
            f"{label}: {seconds:.2f} s, {their_seconds / seconds:.1f} times as fast, {gap:.2%} of the settlement apart"
        )


if __name__ == "__main__":
    main()
