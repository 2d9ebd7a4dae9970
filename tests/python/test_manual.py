"""The manual's commands and decks work as they are written."""

import json
import os
import re
import subprocess
from pathlib import Path

import jsonschema
import pytest
import tomllib
from conftest import PROGRAM, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DECK = re.compile(r"as\s+`(\S+)`:\n\n```toml\n(.*?)```", re.DOTALL)
NUMBER = re.compile(r"(-?\d+(?:\.\d+)?(?:e[-+]?\d+)?)")


def blocks(language, text):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE))


def quotes(quote, line):
    """Whether a quote has the line's words, and its numbers within 1%. In the quote, `...` stands for any text."""
    parts = NUMBER.split(" ".join(quote.split()))
    words = [".*?".join(map(re.escape, part.split("..."))) for part in parts[::2]]
    found = re.fullmatch(NUMBER.pattern.join(words), " ".join(line.split()))
    quoted = [float(number) for number in parts[1::2]]
    return bool(found) and quoted == pytest.approx([float(number) for number in found.groups()], rel=0.01)


@pytest.mark.parametrize("page", [page for page in PAGES if DECK.search(page.read_text())], ids=lambda page: page.stem)
def test_a_worked_page_runs_from_an_empty_folder_and_prints_what_it_quotes(page, tmp_path):
    text = page.read_text()
    for name, deck in DECK.findall(text):
        (tmp_path / name).write_text(deck)
    environment = {**os.environ, "PATH": f"{Path(PROGRAM).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["bash", "-eo", "pipefail", "-c", blocks("sh", text)]
    run = subprocess.run(command, cwd=tmp_path, env=environment, text=True, capture_output=True)
    assert run.returncode == 0, run.stderr
    printed = run.stdout.splitlines() + run.stderr.splitlines()
    quoted = filter(str.strip, blocks("text", text).splitlines())
    assert [quote for quote in quoted if not any(quotes(quote, line) for line in printed)] == [], run.stdout


def test_a_quote_fails_on_a_wrong_word_sign_or_number():
    line = "dig 2: completed; shear -5.0e-3 to 50 kN; it has yielded"
    assert quotes("dig 2:  ...; shear -0.00502 to 50.4 kN; ...", line)
    for right, wrong in [("50 kN", "51 kN"), ("-5", "5"), ("kN", "MN"), ("; it has yielded", "")]:
        assert not quotes(line.replace(right, wrong), line)


def test_the_first_drawn_slope_is_a_whole_deck_of_under_twenty_lines(tmp_path):
    deck = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/drawing.md").read_text(), re.DOTALL)[0]
    (tmp_path / "a.toml").write_text(deck)
    printed = subprocess.check_output([PROGRAM, "check", "a.toml"], cwd=tmp_path, text=True)
    assert len(deck.splitlines()) < 20
    assert "below 1%" in printed


def test_every_shipped_deck_meets_the_schema_and_a_misspelt_one_does_not():
    validator = jsonschema.Draft7Validator(json.loads(subprocess.check_output([PROGRAM, "schema"])))
    decks = [tomllib.loads(path.read_text()) for path in (ROOT / "inputs").glob("*.toml")]
    for deck in decks:
        validator.validate(deck)
    assert not validator.is_valid({**decks[0], "suports": {}})


def test_the_links_of_the_manual_lead_somewhere():
    links = [page.parent / link for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())]
    assert links
    assert [link for link in links if not link.exists()] == []
