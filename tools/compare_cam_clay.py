"""Compares Slipline's Modified Cam-Clay with MFront's, as OpenGeoSys ships it, along four soil tests.

Usage: python tools/compare_cam_clay.py PROGRAM, with PyPI's ogs installed.

`slipline lab` loads and unloads each sample. One cell of OGS then starts from the same stress and follows the same
control: the axial strain of a triaxial test, or the vertical stress of the oedometer. Undrained, it keeps its volume.
Each gap is the greatest along the path, as a share of MFront's largest value, and one above 1% is a failure.

The behaviour is ModCamClay_semiExpl, whose bulk modulus grows with p at a constant Poisson's ratio. It updates the
specific volume, but its moduli and hardening use only the initial one, v0. So λ = v0 λ* and κ = v0 κ* give exactly
Slipline's equations. It integrates them to first order, and so takes many steps to each of Slipline's.
"""

import argparse
import csv
import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from compare_ogs import BOTTOM, HEX20, TOP, X_FACES, Y_FACES, condition, constants, data_array, write_vtu

Row = dict[str, float]

BEHAVIOUR = "ModCamClay_semiExpl"
SLOPE, LAMBDA_STAR, KAPPA_STAR, POISSON, PRECONSOLIDATION, VOLUME = 1.2, 0.1, 0.02, 0.3, 200.0, 2.0
SUBSTEPS, LIMIT = 10, 0.01
FACES = dict(zip(("xmin", "xmax", "ymin", "ymax", "zmin", "zmax"), (*X_FACES, *Y_FACES, BOTTOM, TOP), strict=True))


class Sample(NamedTuple):
    label: str
    test: str
    pressure: float
    to: float


class State(NamedTuple):
    q: float
    p: float
    volume_strain: float


SAMPLES = (
    Sample("drained, normally consolidated", "triaxial", 200, 0.3),
    Sample("undrained, lightly overconsolidated", "undrained", 150, 0.1),
    Sample("oedometer", "oedometer", 100, 800),
    Sample("drained, on the dry side", "triaxial", 40, 0.2),
)


def run_slipline(program: str, folder: Path, sample: Sample) -> list[Row]:
    deck = folder / "clay.toml"
    deck.write_text(f"""[material.clay]
model = "cam-clay"
critical_slope = {SLOPE}
lambda_star = {LAMBDA_STAR}
kappa_star = {KAPPA_STAR}
poisson = {POISSON}
preconsolidation = {PRECONSOLIDATION}
""")
    options = (f"--test={sample.test}", f"--pressure={sample.pressure}", f"--to={sample.to}", f"--output={folder}")
    done = subprocess.run([program, "lab", deck, *options], capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    with (folder / f"{sample.test}.csv").open() as table:
        return [{name: float(value) for name, value in row.items()} for row in csv.DictReader(table)]


def state_of(row: Row) -> State:
    if "deviator" in row:
        return State(row["deviator"], row["mean_stress"], row.get("volume_strain", 0.0))
    vertical, horizontal = row["vertical_stress"], row["horizontal_stress"]
    return State(vertical - horizontal, (vertical + 2 * horizontal) / 3, row["axial_strain"])


def write_cube(folder: Path) -> None:
    points = [(i / 2, j / 2, k / 2) for i, j, k in HEX20]
    write_vtu(folder / "cube.vtu", points, [list(range(20))])
    for name, face in FACES.items():
        in_cube = data_array("bulk_node_ids", "UInt64", face)
        write_vtu(folder / f"{name}.vtu", [points[node] for node in face], [list(range(8))], in_cube)


def ogs_project(sample: Sample, rows: list[Row]) -> str:
    """Time counts Slipline's rows, and tension is positive."""
    control, top, side, beside = {
        "triaxial": ("axial_strain", "Dirichlet", "Neumann", "cell"),
        "undrained": ("axial_strain", "Dirichlet", "Dirichlet", "bulge"),
        "oedometer": ("vertical_stress", "Neumann", "Dirichlet", "zero"),
    }[sample.test]
    lateral, last = rows[0].get("horizontal_stress", sample.pressure), len(rows) - 1
    properties = {
        "PoissonRatio": POISSON,
        "CriticalStateLineSlope": SLOPE,
        "SwellingLineSlope": VOLUME * KAPPA_STAR,
        "VirginConsolidationLineSlope": VOLUME * LAMBDA_STAR,
        # In OGS 6.5.9 this is also a floor of p in the moduli, so it must be below every p of the path.
        "CharacteristicPreConsolidationPressure": 1.0,
        "InitialVolumeRatio": VOLUME,
    }
    following = "".join(
        f"<parameter><name>{name}</name><type>CurveScaled</type><curve>control</curve><parameter>{by}</parameter></parameter>"
        for name, by in (("push", "down"), ("bulge", "half"))
    )
    return f"""<?xml version="1.0"?>
<OpenGeoSysProject>
<meshes>{"".join(f"<mesh>{name}.vtu</mesh>" for name in ("cube", *FACES))}</meshes>
<processes><process>
  <name>sample</name><type>SMALL_DEFORMATION</type><integration_order>3</integration_order>
  <constitutive_relation>
    <type>MFront</type><behaviour>{BEHAVIOUR}</behaviour>
    <material_properties>
      {"".join(f'<material_property name="{name}" parameter="{name}"/>' for name in properties)}
    </material_properties>
    <initial_values>
      <state_variable name="PreConsolidationPressure" parameter="pc"/>
      <state_variable name="VolumeRatio" parameter="InitialVolumeRatio"/>
    </initial_values>
  </constitutive_relation>
  <process_variables><process_variable>displacement</process_variable></process_variables>
  <secondary_variables><secondary_variable internal_name="sigma" output_name="sigma"/></secondary_variables>
  <specific_body_force>0 0 0</specific_body_force><initial_stress>start</initial_stress>
</process></processes>
<media><medium>
  <phases><phase><type>Solid</type><properties>{constants("property", density=1)}</properties></phase></phases>
</medium></media>
<parameters>
  {constants("parameter", pc=PRECONSOLIDATION, **properties)}{following}
  {constants("parameter", zero=0, down=-1, half=0.5, cell=-lateral, at_rest="0 0 0")}
  {constants("parameter", start=f"{-lateral} {-lateral} {-sample.pressure} 0 0 0")}
</parameters>
<curves><curve>
  <name>control</name><coords>{" ".join(map(str, range(len(rows))))}</coords>
  <values>{" ".join(str(row[control]) for row in rows)}</values>
</curve></curves>
<process_variables><process_variable>
  <name>displacement</name><components>3</components><order>2</order><initial_condition>at_rest</initial_condition>
  <boundary_conditions>
    {condition("xmin", 0)}{condition("ymin", 1)}{condition("zmin", 2)}
    {condition("xmax", 0, side, beside)}{condition("ymax", 1, side, beside)}{condition("zmax", 2, top, "push")}
  </boundary_conditions>
</process_variable></process_variables>
<time_loop>
  <processes><process ref="sample">
    <nonlinear_solver>newton</nonlinear_solver>
    <convergence_criterion><type>DeltaX</type><norm_type>NORM2</norm_type><abstol>1e-9</abstol></convergence_criterion>
    <time_discretization><type>BackwardEuler</type></time_discretization>
    <time_stepping>
      <type>FixedTimeStepping</type><t_initial>0</t_initial><t_end>{last}</t_end><n_steps>{last * SUBSTEPS}</n_steps>
    </time_stepping>
  </process></processes>
  <output>
    <type>VTK</type><prefix>result</prefix><suffix>_{{:timestep}}</suffix>
    <timesteps><pair><repeat>{last}</repeat><each_steps>{SUBSTEPS}</each_steps></pair></timesteps>
    <data_mode>Ascii</data_mode><compress_output>false</compress_output>
    <variables><variable>displacement</variable><variable>sigma</variable></variables>
  </output>
</time_loop>
<nonlinear_solvers><nonlinear_solver>
  <name>newton</name><type>Newton</type><max_iter>50</max_iter><linear_solver>linear</linear_solver>
</nonlinear_solver></nonlinear_solvers>
<linear_solvers><linear_solver>
  <name>linear</name><eigen><solver_type>SparseLU</solver_type></eigen>
</linear_solver></linear_solvers>
</OpenGeoSysProject>
"""


def read_state(path: Path) -> State:
    """The corner at (1, 1, 1) moves by the strains."""
    tree, corner = ElementTree.parse(path), HEX20.index((2, 2, 2))

    def at_corner(name: str, components: int) -> list[float]:
        words = tree.findtext(f".//PointData/DataArray[@Name='{name}']", "").split()
        return [-float(word) for word in words[components * corner :][:3]]

    x, y, z = at_corner("sigma", 6)
    return State(z - (x + y) / 2, (x + y + z) / 3, sum(at_corner("displacement", 3)))


def run_ogs(folder: Path, sample: Sample, rows: list[Row]) -> list[State]:
    project = folder / "sample.prj"
    project.write_text(ogs_project(sample, rows))
    write_cube(folder)
    subprocess.run([Path(sysconfig.get_path("scripts"), "ogs"), project, "-o", folder, "-l", "error"], check=True)
    return [read_state(folder / f"result_{SUBSTEPS * row}.vtu") for row in range(len(rows))]


def compare(program: str, sample: Sample) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        rows = run_slipline(program, Path(name), sample)
        theirs = run_ogs(Path(name), sample, rows)
    pairs = list(zip(map(state_of, rows), theirs, strict=True))
    names = ("q", "p") if sample.test == "undrained" else ("q", "p", "volume strain")
    return {
        name: max(abs(our[k] - their[k]) for our, their in pairs) / max(abs(their[k]) for their in theirs)
        for k, name in enumerate(names)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", metavar="PROGRAM", help="the slipline binary")
    program = parser.parse_args().program
    os.environ["OMP_NUM_THREADS"] = "1"
    agree = True
    for sample in SAMPLES:
        gaps = compare(program, sample)
        print(f"{sample.label}:", ", ".join(f"{name} {gap:.3%}" for name, gap in gaps.items()), flush=True)
        agree &= all(gap <= LIMIT for gap in gaps.values())
    if not agree:
        raise SystemExit(f"a gap is over {LIMIT:.0%}")


if __name__ == "__main__":
    main()
