"""The manual's commands and decks work as they are written."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import jsonschema
import pytest
from conftest import PROGRAM, ROOT


def test_the_tutorial_runs_from_an_empty_folder(tmp_path):
    started = subprocess.run(["gmsh", "--version"], capture_output=True, text=True, check=False)
    if "cannot open shared object file" in started.stderr:
        pytest.skip(f"Gmsh needs a library that only the system can install: {started.stderr.splitlines()[-1]}")
    tutorial = (ROOT / "docs/tutorial.md").read_text()
    for name, contents in re.findall(r"as `(\S+)`:\n\n```\w*\n(.*?)```", tutorial, re.DOTALL):
        (tmp_path / name).write_text(contents)
    script = "".join(re.findall(r"```sh\n(.*?)```", tutorial, re.DOTALL))
    environment = {**os.environ, "PATH": f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(["bash", "-ec", script], cwd=tmp_path, env=environment, text=True)
    quoted = re.findall(r"factor of safety (\d\.\d+)", tutorial)[0]
    assert abs(float(re.findall(r"factor of safety (\d\.\d+)", printed)[0]) - float(quoted)) < 0.01


def test_every_shipped_deck_meets_the_schema_and_a_misspelt_one_does_not():
    validator = jsonschema.Draft7Validator(json.loads(subprocess.check_output([PROGRAM, "schema"])))
    decks = [tomllib.loads(path.read_text()) for path in (ROOT / "inputs").glob("*.toml")]
    for deck in decks:
        validator.validate(deck)
    assert not validator.is_valid({**decks[0], "suports": {}})


def test_the_links_of_the_manual_lead_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())]
    assert links
    assert [link for link in links if not link.exists()] == []
