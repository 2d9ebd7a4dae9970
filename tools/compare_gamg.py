"""Times a deck's elastic matrix and its last plastic one in Slipline and in PETSc's GAMG, on one thread.

Usage: python tools/compare_gamg.py PROGRAM DECK, with petsc4py and SciPy installed.
The deck must be loaded by forces, have associated flow, and hold its nodes along the axes.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

# GAMG gets the best of these. One that has not converged in 300 iterations counts as endless.
VARIANTS = [
    {"pc_gamg_threshold": threshold, "pc_gamg_aggressive_coarsening": levels}
    for threshold in (0.0, 0.01)
    for levels in (0, 1)
]


def read_system(folder: Path, name: str, dim: int) -> tuple[Any, Any]:
    import numpy as np
    from petsc4py import PETSc
    from scipy import sparse

    offsets, columns = (np.fromfile(folder / f"{part}.u32", np.uint32) for part in ("offsets", "columns"))
    blocks = np.fromfile(folder / f"{name}.f64").reshape(-1, dim, dim).transpose(0, 2, 1)
    rows = sparse.bsr_matrix((blocks, columns.astype(np.int32), offsets.astype(np.int32))).tocsr()
    # A held unknown has a zero row, to which PETSc needs a diagonal.
    diagonal = rows.diagonal()
    rows.setdiag(np.where(diagonal == 0, diagonal.mean(), diagonal))
    matrix = PETSc.Mat().createAIJ(rows.shape, bsize=dim, csr=(rows.indptr, rows.indices, rows.data))
    points = np.fromfile(folder / "points.f64").reshape(-1, 3)[:, :dim].copy()
    matrix.setNearNullSpace(PETSc.NullSpace().createRigidBody(PETSc.Vec().createWithArray(points, bsize=dim)))
    matrix.setOption(PETSc.Mat.Option.SPD, True)
    return matrix, PETSc.Vec().createWithArray(np.fromfile(folder / "load.f64"), bsize=dim)


def run_gamg(system: tuple[Any, Any], tolerance: float, variant: dict[str, float]) -> dict[str, float]:
    from petsc4py import PETSc

    for key, value in {"ksp_type": "cg", "pc_type": "gamg", "ksp_norm_type": "unpreconditioned", **variant}.items():
        PETSc.Options()[key] = value
    matrix, load = system
    solver = PETSc.KSP().create()
    solver.setOperators(matrix)
    solver.setTolerances(rtol=tolerance, max_it=300)
    solver.setFromOptions()
    start = time.perf_counter()
    solver.setUp()
    ready = time.perf_counter()
    solver.solve(load, load.duplicate())
    solve = time.perf_counter() - ready if solver.is_converged else float("inf")
    return {"setup": ready - start, "solve": solve, "iterations": solver.its}


def total(result: dict[str, float]) -> float:
    return result["setup"] + result["solve"]


def describe(result: dict[str, float]) -> str:
    return f"set-up {result['setup']:.2f} s, solve {result['solve']:.2f} s in {result['iterations']} iterations"


def main() -> None:
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    program, deck = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([program, "bench", deck, "--backend", "cpu", "--threads", "1", "--systems", folder], check=True)
        ours = json.loads(Path(folder, "systems.json").read_text())
        for name in ("elastic", "plastic"):
            system = read_system(Path(folder), name, ours["dim"])
            theirs = min((run_gamg(system, ours["tolerance"], variant) for variant in VARIANTS), key=total)
            print(f"{name} slipline: {describe(ours[name])}")
            print(f"{name} gamg:     {describe(theirs)}, {total(theirs) / total(ours[name]):.1f} times as long")


if __name__ == "__main__":
    main()
