"""What a stage and a whole run have found."""

import difflib
import html
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from .errors import NoSuchResult


def _missing(what: str, name: str, known: Iterable[str]) -> NoSuchResult:
    choices = list(dict.fromkeys(known))
    nearest = difflib.get_close_matches(name, choices, n=5)
    hint = (
        f"did you mean {' or '.join(f'`{own}`' for own in nearest)}?"
        if nearest
        else f"it has: {', '.join(choices[:60])}"
    )
    return NoSuchResult(f"{what} `{name}`; {hint}")


def _numbers(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float | None]]:
    """Yields each number of a summary with its dotted path."""
    for key, inner in table.items():
        if isinstance(inner, dict):
            yield from _numbers(inner, f"{prefix}{key}.")
        elif inner is None or type(inner) in (int, float):
            yield prefix + key, inner


def _array(rows: tuple[bytes, int]) -> NDArray[np.float64]:
    values, width = np.frombuffer(rows[0], dtype=np.float64).copy(), rows[1]
    return values if width == 1 else values.reshape(-1, width)


class Stage:
    """A stage that has ended. Its arrays are those of its last step, in the ground that is there."""

    def __init__(self, summary: dict[str, Any], native: _native.Stage | None) -> None:
        self.summary = summary
        """Its entry in summary.json."""
        self.name: str = summary["name"]
        self.is_complete: bool = summary["status"] == "completed"
        """Whether it carried its load or found its factor. If not, it is the last."""
        self._native = native

    def __repr__(self) -> str:
        return f"<slipline.Stage {self.name!r}: {self.summary['status']}>"

    def value(self, path: str) -> float | None:
        """Returns a number by its path, such as "probes.crest.displacement.y", or None if the stage found none."""
        numbers = dict(_numbers(self.summary))
        if path not in numbers:
            raise _missing(f"the stage `{self.name}` has no number", path, numbers)
        return numbers[path]

    def _grid(self) -> _native.Stage:
        if self._native is None:
            raise NoSuchResult("a design case keeps no arrays in memory; give `output`, and read its results.vtkhdf")
        return self._native

    @property
    def points(self) -> NDArray[np.float64]:
        """The x, y and z of each point. A node on a border between materials stands once for each."""
        return _array(self._grid().points())

    @property
    def cells(self) -> list[list[int]]:
        """The points of each cell, in VTK's order."""
        return self._grid().cells()

    def field(self, name: str, *, on_cells: bool = False) -> NDArray[np.float64]:
        """Returns a field with a row for each point, or for each cell if it is only there or `on_cells` is set.

        A vector has the columns x, y and z, and a tensor xx, yy, zz, xy, yz and xz.
        """
        grid = self._grid()
        rows = (None if on_cells else grid.array(name, False)) or grid.array(name, True)
        if rows is None:
            known = [own for own in grid.names() if own != name]
            raise _missing(f"the stage `{self.name}` has no {'cell ' * on_cells}field", name, known)
        return _array(rows)


class Results:
    """A whole run. A notebook shows it as its report."""

    def __init__(
        self, summary: str, arrays: list[_native.Stage], report: str | None, design: dict[str, "Results"]
    ) -> None:
        self.summary: dict[str, Any] = json.loads(summary)
        """All of summary.json."""
        natives = iter(arrays)
        self.stages = {own["name"]: Stage(own, next(natives, None)) for own in self.summary["stages"]}
        """The stages that were reached, by name and in order."""
        self.is_complete: bool = self.summary["status"] == "completed"
        """Whether every stage carried its load or found its factor."""
        self.has_collapsed: bool = self.summary["status"] == "collapsed"
        self.warnings: list[str] = self.summary["warnings"]
        """What an engineer should know before using the numbers."""
        self.report = report
        """The text of report.html, unless the run was told to make none."""
        self.design = design
        """The results of each design case. Their verdicts are under "design" in the summary."""

    def __repr__(self) -> str:
        return f"<slipline.Results {self.summary['title']!r}: {self.summary['status']}, {len(self.stages)} stages>"

    def _repr_html_(self) -> str | None:
        if self.report is None:
            return None
        look = 'style="width: 100%; height: 80vh; border: 0; background: #fff"'
        return f'<iframe sandbox="allow-scripts allow-downloads" {look} srcdoc="{html.escape(self.report)}"></iframe>'

    def stage(self, name: str) -> Stage:
        if name not in self.stages:
            ended = "" if self.is_complete else f" has the status {self.summary['status']}, and"
            raise _missing(f"the run{ended} reached no stage", name, self.stages)
        return self.stages[name]

    def value(self, stage: str, path: str) -> float | None:
        """Returns a number of a stage, as `Stage.value` does."""
        return self.stage(stage).value(path)

    def field(self, stage: str, name: str, *, on_cells: bool = False) -> NDArray[np.float64]:
        """Returns an array of a stage, as `Stage.field` does."""
        return self.stage(stage).field(name, on_cells=on_cells)
