"""Times Griffiths & Lane's first slope in Slipline and in PyPI's xslope, on one mesh and one thread.

Usage: python tools/compare_xslope.py PROGRAM, with xslope and gmsh installed.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
GMSH_TRI6 = 9


def read_mesh() -> dict[str, Any]:
    import gmsh
    import numpy as np

    gmsh.initialize(["gmsh", "-v", "0"])
    gmsh.open(str(ROOT / "meshes/griffiths-lane-1.msh"))
    gmsh.model.mesh.setOrder(2)
    tags, coordinates, _ = gmsh.model.mesh.getNodes()
    index = {tag: place for place, tag in enumerate(tags)}
    cells = np.array([index[tag] for tag in gmsh.model.mesh.getElementsByType(GMSH_TRI6)[1]]).reshape(-1, 6)
    return {
        "nodes": coordinates.reshape(-1, 3)[:, :2].copy(),
        "elements": np.pad(cells, ((0, 0), (0, 3))),
        "element_types": np.full(len(cells), 6),
        "element_materials": np.ones(len(cells), dtype=int),
    }


def run_xslope() -> tuple[float, float]:
    from xslope.fem import build_fem_data, solve_ssrm

    soil = {"name": "soil", "option": "mc", "c": 10, "phi": 20, "gamma": 20, "E": 1e5, "nu": 0.3, "u": "none"}
    mesh = read_mesh()
    start = time.perf_counter()
    result = solve_ssrm(build_fem_data({"materials": [soil], "gamma_water": 9.81}, mesh), capture_failure_state=False)
    return result["FS"], time.perf_counter() - start


def run_slipline(program: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "run", str(ROOT / "inputs/griffiths-lane-1.toml"), "--backend", "cpu", "--threads", "1"]
        command += ["--set", 'stage=[{kind="strength-reduction"}]', "--set", "check=[]", "--quiet", "--output", folder]
        start = time.perf_counter()
        subprocess.run(command, check=True)
        seconds = time.perf_counter() - start
        return json.loads(Path(folder, "summary.json").read_text())["stages"][0]["factor_of_safety"], seconds


def main() -> None:
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    ours, theirs = run_slipline(sys.argv[1]), run_xslope()
    print(f"slipline: factor {ours[0]:.3f} in {ours[1]:.2f} s")
    print(f"xslope:   factor {theirs[0]:.3f} in {theirs[1]:.2f} s, {theirs[1] / ours[1]:.1f} times as long")


if __name__ == "__main__":
    main()
