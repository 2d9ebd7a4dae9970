"""Slipline, a finite-element plasticity solver for soil and rock.

>>> results = slipline.run("cut.toml", set={"material.clay.friction": 25})
>>> results.value("safety", "factor_of_safety")
"""

from ._native import __version__
from .errors import Error, InputError, MachineError, NoSuchResult
from .results import Results, Stage
from .runs import Run, run, stages

__all__ = [
    "Error",
    "InputError",
    "MachineError",
    "NoSuchResult",
    "Results",
    "Run",
    "Stage",
    "__version__",
    "run",
    "stages",
]
