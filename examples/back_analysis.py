"""Finds the stiffness of a clay from the settlements that were measured under a tank, with SciPy."""

import numpy as np
import slipline
from numpy.typing import NDArray
from scipy.optimize import least_squares

RADIUS, PRESSURE, POISSON = 5.0, 80.0, 0.3
# These stand for a survey: Boussinesq's settlements at the centre and the rim of a flexible circle, if E is 12 MPa.
MEASURED = np.array([2.0, 4.0 / np.pi]) * PRESSURE * RADIUS * (1 - POISSON**2) / 12e3

DECK = {
    "title": "A tank on deep clay",
    "analysis": "axisymmetric",
    "units": {"length": "m", "force": "kN"},
    "mesh": {
        "box": {
            "from": [0, -1000],
            "to": [1000, 0],
            "breaks": [[RADIUS], []],
            "cells": [[4, 12], 14],
            "growth": [[0.6, 1.9], 0.55],
        }
    },
    "groups": {"tank": {"box": [[0, 0], [RADIUS, 0]]}},
    "material": {"clay": {"regions": ["all"], "model": "elastic", "young": 3e4, "poisson": POISSON}},
    "supports": {"xmin": "x", "xmax": "x", "ymin": "xy"},
    "probes": {"centre": [0, 0], "rim": [RADIUS, 0]},
    "stage": [{"name": "fill", "pressure": {"tank": PRESSURE}}],
}


def misfit(logarithm: NDArray[np.float64]) -> NDArray[np.float64]:
    results = slipline.run(DECK, set={"material.clay.young": np.exp(logarithm[0])}, report=False)
    heaves = [results.value("fill", f"probes.{name}.displacement.y") for name in ("centre", "rim")]
    return np.asarray(np.log(-np.array(heaves, dtype=np.float64) / MEASURED), dtype=np.float64)


if __name__ == "__main__":
    fit = least_squares(misfit, np.log([3e4]), diff_step=1e-3)
    print(f"young = {np.exp(fit.x[0]):.0f} kPa")
