"""Tests `mesh_error` against collapse loads that are known exactly, each from three poor meshes.

Usage: python3 tools/mesh_error.py PROGRAM [--only TEXT] [-- more arguments of `slipline run`]

It prints the table of docs/verification.md. It fails unless the true error lies within the estimate in 90% of the
runs, and within twice the estimate in all.
"""

import argparse
import json
import math
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

MESHES = ("even", "skewed", "jumbled")


@dataclass(frozen=True)
class Case:
    """A problem on the rectangle of this width and depth below the origin. A footing covers x from 0 to 1."""

    name: str
    size: tuple[float, float]
    deck: str
    # The result is `scale` times the number at `path` in the last stage.
    path: str
    scale: float
    exact: float
    accuracy: float = 0.01
    # A problem with a thickness is a slab in 3D, between rollers at z = 0 and there.
    thickness: float = 0


def soil(cohesion: float, friction: float, more: str = "", young: float = 1e5) -> str:
    strength = f"cohesion = {cohesion}, friction = {friction}, dilation = {friction}"
    return f"material.soil = {{ young = {young}, poisson = 0.3, {strength}{more} }}\n"


def ground(width: float, analysis: str = "plane-strain") -> str:
    return (
        f'analysis = "{analysis}"\nsupports = {{ xmin = "x", xmax = "x", ymin = "xy" }}\n'
        f"groups = {{ footing.box = [[0, 0], [1, 0]], beside.box = [[1, 0], [{width}, 0]] }}\n"
    )


def cut(name: str, stage: str, path: str) -> Case:
    deck = 'analysis = "plane-strain"\nsupports = { xmax = "xy", ymin = "xy" }\n' + soil(100, 0, ", unit_weight = 20")
    return Case(name, (10, 5), f"{deck}stage = [{{ {stage} }}]\n", path, 1, 3.776)


def prandtl(friction: float, width: float, cohesion: float = 1) -> Case:
    """Gives Nc, or with no cohesion Nq."""
    tangent = math.tan(math.radians(friction))
    nq = math.exp(math.pi * tangent) * math.tan(math.radians(45 + friction / 2)) ** 2
    nc = (nq - 1) / tangent if friction else 2 + math.pi
    surcharge = "" if cohesion else "{ pressure = { footing = 1, beside = 1 } }, "
    stages = f'stage = [{surcharge}{{ kind = "limit-load", pressure.footing = 3 }}]\n'
    name, exact = (f"Strip, Nc, φ {friction}", nc) if cohesion else (f"Strip, Nq, φ {friction}", nq)
    deck = ground(width) + soil(cohesion, friction) + stages
    return Case(name, (width, width / 2), deck, "collapse_loads.pressure.footing", 1, exact)


def punch(is_rough: bool) -> str:
    """Gives the stage that pushes a rigid footing in, far beyond collapse."""
    return f"{{ steps = 5, displacement.footing = {{ y = -0.02{', x = 0' if is_rough else ''} }} }}"


def base(is_rough: bool) -> str:
    return "rough" if is_rough else "smooth"


def circle(friction: float, is_rough: bool, exact: float) -> Case:
    deck = ground(5, "axisymmetric") + soil(10, friction) + f"stage = [{punch(is_rough)}]\n"
    name = f"Circle, Nc, φ {friction}, {base(is_rough)}"
    return Case(name, (5, 3), deck, "reactions.footing.y", -1 / (10 * math.pi), exact)


def rising(is_rough: bool, exact: float) -> Case:
    deck = ground(4) + soil(1, 0, ", cohesion_gradient = 2", 2e4) + f"stage = [{punch(is_rough)}]\n"
    return Case(f"Strip, su = 1 + 2 z, {base(is_rough)}", (4, 2), deck, "reactions.footing.y", -1, exact)


def weight(friction: float, is_rough: bool, exact: float, width: float) -> Case:
    sand = soil(0, friction, ", unit_weight = 20", 5e4 * exact)
    deck = ground(width) + sand + f'initial.stress = "k0"\nstage = [{punch(is_rough)}]\n'
    name = f"Strip, Nγ, φ {friction}, {base(is_rough)}"
    return Case(name, (width, width / 2), deck, "reactions.footing.y", -1 / 20, exact, 0.03)


def slab(case: Case, thickness: float, accuracy: float = 0.03) -> Case:
    """Gives a problem of plane strain in 3D, where tetrahedra must find the same answer."""
    deck = case.deck.replace('"plane-strain"', '"3d"\nup = "y"')
    deck = deck.replace("supports = { ", 'supports = { zmin = "z", zmax = "z", ')
    deck = re.sub(r"box = \[\[(.*?)\], \[(.*?)\]\]", rf"box = [[\1, 0], [\2, {thickness}]]", deck)
    return replace(case, name=f"{case.name}, in 3D", deck=deck, accuracy=accuracy, thickness=thickness)


CASES = [
    cut("Vertical cut, by gravity", 'kind = "limit-load", gravity = 1', "load_factor"),
    cut("Vertical cut, by strength", 'kind = "strength-reduction"', "factor_of_safety"),
    prandtl(0, 5),
    prandtl(20, 10),
    prandtl(30, 12),
    prandtl(40, 20, cohesion=0),
    circle(0, False, 5.69),
    circle(0, True, 6.05),
    circle(20, False, 20.1),
    rising(False, 7.819),
    rising(True, 9.130),
    weight(30, False, 7.653, 6),
    weight(30, True, 14.754, 8),
    weight(40, False, 43.187, 8),
    weight(40, True, 85.566, 12),
    slab(cut("Vertical cut, by strength", 'kind = "strength-reduction"', "factor_of_safety"), 2),
    slab(prandtl(0, 5), 1),
    slab(prandtl(30, 12), 1),
    # This thin mechanism needs far more tetrahedra than a CPU has time for.
    slab(rising(True, 9.130), 1, 0.2),
]


def jumbled(width: float, depth: float, thickness: float) -> str:
    """Gives a Gmsh file of triangles, with their inner nodes pushed about and their diagonals drawn by lot.

    With a thickness, each is drawn out into a wedge.
    """
    lots, columns, rows = random.Random(1), 8, 4
    xs = [0, *(1 + (width - 1) * i / (columns - 1) for i in range(columns))]
    places, triangles = [], []
    for j in range(rows + 1):
        for i, x in enumerate(xs):
            push = 0.25 if 0 < i < columns and 0 < j < rows else 0
            across, down = (push * lots.uniform(-1, 1) for _ in range(2))
            places.append(f"{x + across * min(1, xs[2] - 1)} {-depth * (j + down) / rows}")
    for corner in (1 + i + (columns + 1) * j for j in range(rows) for i in range(columns)):
        ring = [corner, corner + 1, corner + columns + 2, corner + columns + 1] * 2
        first = lots.randrange(2)
        triangles += [ring[start : start + 3] for start in (first, first + 2)]
    layers, kind = ([0, thickness], 6) if thickness else ([0], 2)
    nodes = [f"{place} {z}" for z in layers for place in places]
    offsets = range(0, len(nodes), len(places))
    cells = [f"{kind} 0 " + " ".join(str(node + offset) for offset in offsets for node in own) for own in triangles]

    def section(name: str, lines: list[str]) -> str:
        return (
            f"${name}\n{len(lines)}\n" + "".join(f"{n} {line}\n" for n, line in enumerate(lines, 1)) + f"$End{name}\n"
        )

    return "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n" + section("Nodes", nodes) + section("Elements", cells)


def mesh_keys(kind: str, case: Case, folder: Path) -> str:
    width, depth = case.size

    def axes(plane: str, third: object) -> str:
        return f"[{plane}, {third}]" if case.thickness else f"[{plane}]"

    box = f"from = {axes(f'0, {-depth}', 0)}, to = {axes(f'{width}, 0', case.thickness)}"
    if kind == "even":
        return f"mesh.box = {{ {box}, cells = {axes(f'{width}, {math.ceil(min(depth, 99 // width))}', 1)} }}\n"
    if kind == "skewed":
        # The cells are largest at the surface, where they should be smallest.
        cells = f"breaks = {axes('[1], []', [])}, cells = {axes('[1, 3], 5', 1)}, growth = {axes('1, 1.4', 1)}"
        return f"mesh.box = {{ {box}, {cells}, shape = '{'tet' if case.thickness else 'tri'}' }}\n"
    (folder / "a.msh").write_text(jumbled(width, depth, case.thickness))
    return 'mesh.file = "a.msh"\n'


def solve(command: list[str], case: Case, kind: str) -> tuple[float, float, str]:
    """Returns the true error, the estimate, and the rest of the table's row."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        deck = folder / "a.toml"
        deck.write_text(f"{case.deck}mesh.accuracy = {case.accuracy}\n{mesh_keys(kind, case, folder)}")
        subprocess.run([*command, str(deck), "--quiet", "--output", name], stdout=subprocess.DEVNULL, check=False)
        summary = json.loads((folder / "summary.json").read_text())
    value = stage = summary["stages"][-1]
    if stage["mesh_error"] is None:
        return math.inf, 0, f"{stage['status']} | {summary['unknowns']:,} | {summary['seconds']['total']:.1f}"
    for key in case.path.split("."):
        value = value[key]
    result = case.scale * value
    rest = f"{result:.4g} | {summary['unknowns']:,} | {summary['seconds']['total']:.1f}"
    return 1 - case.exact / result, stage["mesh_error"], rest


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--only", default="", help="run only the rows whose problem and mesh hold this text")
    parser.add_argument("more", nargs="*")
    arguments = parser.parse_intermixed_args()
    print("| Problem | Exact | Mesh | Result | Unknowns | Seconds | True error | `mesh_error` |")
    print("|---|---|---|---|---|---|---|---|")
    runs = []
    for case, kind in ((case, kind) for case in CASES for kind in MESHES if arguments.only in f"{case.name} {kind}"):
        error, estimate, rest = solve([arguments.program, "run", *arguments.more], case, kind)
        print(f"| {case.name} | {case.exact:.5g} | {kind} | {rest} | {error:+.2%} | {estimate:.2%} |", flush=True)
        runs.append((abs(error), estimate))
    within, twice = (sum(error <= times * estimate for error, estimate in runs) for times in (1, 2))
    print(f"\nOf {len(runs)} runs, {within} lie within the estimate, and {twice} within twice the estimate.")
    return 0 if within >= 0.9 * len(runs) and twice == len(runs) else 1


if __name__ == "__main__":
    sys.exit(main())
