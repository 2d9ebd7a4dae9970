"""The results as a kill would leave them, after each change that the run makes to the file."""

import os
import re
import shutil
import subprocess
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from conftest import ROOT, command
from grids import at_cells, at_points
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkIOHDF import vtkHDFReader

CALL = re.compile(r'\d+ +(?P<name>\w+)\(\d+<(?P<path>[^>]*)>, (?:"(?P<bytes>[^"]*)", |0, )?(?P<numbers>[\d, ]+)')


def unescaped(text):
    return bytes.fromhex(text.replace("\\x", ""))


def replay(trace, path):
    """Makes each traced change to `path`, and yields after those that were made under the name that users open."""
    with open(trace) as lines, open(path, "wb", buffering=0) as file:
        for call in filter(None, map(CALL.match, lines)):
            name = unescaped(call["path"])
            if not name.endswith(b"results.vtkhdf"):
                continue
            numbers = [int(number) for number in call["numbers"].split(",")]
            if call["name"] == "pwrite64":
                os.pwrite(file.fileno(), unescaped(call["bytes"]), numbers[1])
            elif call["name"] == "ftruncate":
                file.truncate(numbers[0])
            else:
                file.truncate(max(sum(numbers), path.stat().st_size))
            if name.endswith(b"/results.vtkhdf"):
                yield


def opened(path):
    reader = vtkHDFReader()
    reader.SetFileName(str(path))
    reader.UpdateInformation()
    return reader


def values(reader, step):
    reader.SetStep(step)
    reader.Update()
    grid = reader.GetOutput()
    return at_points(grid, "displacement").tobytes(), at_cells(grid, "stress").tobytes()


def counts_of_whole_steps(trace, whole, path):
    reader = opened(whole)
    expected, counts = [values(reader, step) for step in range(reader.GetNumberOfSteps())], []
    for _ in replay(trace, path):
        reader = opened(path)
        count = reader.GetNumberOfSteps()
        counts.append(count)
        times = reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS())
        assert count == 1 or times == tuple(range(1, count + 1))
        assert values(reader, count - 1) == expected[count - 1], f"change {len(counts)} spoils step {count}"
        del reader
    return counts


def can_trace():
    return (
        shutil.which("strace") and subprocess.run(["strace", "true"], capture_output=True, check=False).returncode == 0
    )


@pytest.mark.skipif(not can_trace(), reason="needs strace, and leave to trace a process")
@pytest.mark.parametrize("lifts", [[1, 2], [68, 2]], ids=["new mesh at the second step", "index outgrows its blocks"])
def test_every_announced_step_is_whole_after_every_write(tmp_path, lifts):
    stages = ", ".join(f"{{ add = ['lift{number}'], steps = {steps} }}" for number, steps in enumerate(lifts, 1))
    trace, whole, replayed = tmp_path / "trace", tmp_path / "run/results.vtkhdf", tmp_path / "replayed.vtkhdf"
    tracer = ["strace", "-fyxx", "-s", "10000000", "-e", "trace=pwrite64,ftruncate,fallocate", "-o", str(trace)]
    run = command(ROOT / "inputs/embankment.toml", whole.parent, f"stage=[{stages}]", "mesh.order=1", "check=[]")
    subprocess.run([*tracer, *run, "--quiet"], check=True)
    # A torn file can crash the reader, so it has a process of its own.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        counts = pool.submit(counts_of_whole_steps, trace, whole, replayed).result()
    assert replayed.read_bytes() == whole.read_bytes()
    assert counts == sorted(counts)
    assert set(counts) >= set(range(2, sum(lifts) + 1))
