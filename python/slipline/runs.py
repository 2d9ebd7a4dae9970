"""Solves a deck, whole or stage by stage."""

import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np

from . import _native
from .errors import InputError
from .results import Results, Stage

Deck = str | os.PathLike[str] | Mapping[str, Any]
Backend = Literal["auto", "cpu", "cuda"]
T = TypeVar("T")


def _plain(value: object) -> object:
    """Turns what JSON lacks into what a deck has for it."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it is of the type {type(value).__name__}")


def _toml(value: object, name: str, is_document: bool) -> str:
    try:
        return _native.to_toml(json.dumps(value, default=_plain, allow_nan=False), is_document)
    except (TypeError, ValueError) as cause:
        remedy = 'give finite numbers, text, lists and dicts, and "none" in the place of None'
        raise InputError(f"cannot read {name}: {cause}; {remedy}") from None


def _close(native: _native.Run, scratch: str | None) -> None:
    native.close()
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)


class Run:
    """The stages of a run, as they end. It keeps at most one stage ahead, and stops when it is closed or dropped.

    With an `accuracy`, the stages are those of the last mesh, and come once that has been solved.
    """

    def __init__(
        self, deck: Deck, set: Mapping[str, Any], output: str | os.PathLike[str] | None, backend: Backend, report: bool
    ) -> None:
        source = (None, _toml(deck, "the deck", True)) if isinstance(deck, Mapping) else (os.fspath(deck), "")
        settings = [f"{key}={_toml(value, f'the value of `{key}`', False)}" for key, value in set.items()]
        # The report is made as a file, so a run with no folder gets one for a while, and saves no fields there.
        scratch = tempfile.mkdtemp(prefix="slipline-") if report and output is None else None
        settings += ["output.fields=none"] if scratch else []
        folder = scratch if output is None else os.path.abspath(output)
        self._reports = Path(folder) if report and folder else None
        self._native, self._ended = _native.Run(), list[_native.Stage]()
        self._results: Results | None = None
        self._close = weakref.finalize(self, _close, self._native, scratch)
        self._wait(lambda: self._native.start(source, settings, backend, folder))

    def _wait(self, work: Callable[[], T]) -> T:
        """Does native work on another thread, so that this one is free to hear Ctrl-C."""
        try:
            with ThreadPoolExecutor(1) as worker:
                try:
                    return worker.submit(work).result()
                except BaseException:
                    self._native.interrupt()
                    raise
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> "Run":
        return self

    def __next__(self) -> Stage:
        native = self._wait(self._native.next)
        if native is None:
            raise StopIteration
        self._ended.append(native)
        return Stage(json.loads(native.summary()), native)

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stops the run as Ctrl-C would. Its folder keeps the last step, from which the command can resume."""
        self._close()

    def _report(self, folder: str) -> str | None:
        return (self._reports / folder / "report.html").read_text(encoding="utf-8") if self._reports else None

    def finish(self) -> Results:
        """Solves the stages that are left and any design cases, and returns the results of the whole run."""
        if self._results is None:
            for _ in self:
                pass
            summary, *cases = self._wait(self._native.finish)
            named = zip(json.loads(summary)["design"], cases, strict=True)
            design = {name: Results(own, [], self._report(f"design-{name}"), {}) for name, own in named}
            self._results = Results(summary, self._ended, self._report(""), design)
            self.close()
        return self._results


def stages(
    deck: Deck,
    set: Mapping[str, Any] | None = None,
    *,
    output: str | os.PathLike[str] | None = None,
    backend: Backend = "auto",
    report: bool = True,
) -> Run:
    """Starts to solve a deck, and hands out each stage as it ends. The arguments are those of `run`."""
    return Run(deck, set or {}, output, backend, report)


def run(
    deck: Deck,
    set: Mapping[str, Any] | None = None,
    *,
    output: str | os.PathLike[str] | None = None,
    backend: Backend = "auto",
    report: bool = True,
) -> Results:
    """Solves a deck, which is the path of a file or a dict of the same keys.

    `set` changes keys as `--set` does, as in {"material.clay.friction": 25}. No files are left unless `output` names a
    folder. `report=False` saves the time that the report takes, for a loop of small runs.
    """
    return stages(deck, set, output=output, backend=backend, report=report).finish()
