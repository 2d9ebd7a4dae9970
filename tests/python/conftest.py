import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = os.environ.get("SLIPLINE", str(ROOT / "target/release/slipline"))


def command(deck, output, *settings):
    return [PROGRAM, "run", str(deck), "--output", str(output), *(w for s in settings for w in ("--set", s))]


@pytest.fixture
def solve(tmp_path):
    """Runs a deck of inputs/, and returns its output folder."""

    def run(name, *settings):
        subprocess.run([*command(ROOT / f"inputs/{name}.toml", tmp_path / name, *settings), "--quiet"], check=True)
        return tmp_path / name

    return run
