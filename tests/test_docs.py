"""Every example in the manual runs, and prints what the page says."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import jeffreys as jf

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith("jeffreys ")]


def pages_with(found):
    chosen = [page for page in PAGES if page.exists() and found(page)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.stem)


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pages_with(lambda page: blocks(page, "pycon"))
def test_python_examples(page):
    names = {"jf": jf, "np": np} | {n: getattr(jf, n) for n in ("priors", "likelihoods", "losses")}
    text = "\n".join(blocks(page, "pycon"))
    test = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert outcome.attempted and not outcome.failed


@pages_with(commands)
def test_shell_examples(page, capsys):
    from jeffreys.cli import main

    for command in commands(page):
        try:
            status = main(shlex.split(command, comments=True)[1:])
        except SystemExit as stop:
            status = stop.code
        printed = capsys.readouterr()
        assert not status and (printed.out or printed.err), f"{command}\n{printed.err}"
