import json
import shlex
from pathlib import Path

import pytest

from jeffreys.cli import main


class Shell:
    """Runs commands in this process, in a scratch folder that has the examples."""

    def __init__(self, capsys):
        self.capsys = capsys

    def run(self, line):
        status = main(shlex.split(line))
        return status, *self.capsys.readouterr()

    def text(self, line):
        status, out, err = self.run(line)
        assert (status, err) == (0, "")
        return out

    def json(self, line):
        return json.loads(self.text(f"{line} --json"), parse_constant=pytest.fail)

    def error(self, line):
        status, out, err = self.run(line)
        assert (status, out, len(err.splitlines())) == (2, "", 1), err
        return err


@pytest.fixture
def shell(capsys, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(Path(__file__).parents[2] / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JEFFREYS_DEBUG", "1")
    return Shell(capsys)
