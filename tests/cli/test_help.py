"""The help and the version."""

import pytest

import jeffreys as jf
from jeffreys.calls.workflows import WORKFLOWS
from jeffreys.spec import registry


@pytest.mark.parametrize("name", WORKFLOWS)
def test_a_workflows_help_lists_its_analyses(shell, name):
    assert f"jeffreys {name.replace('_', '-')} ttest " in shell.text(f"{name} --help")


@pytest.mark.parametrize("line", ["", "--help", "-h"])
def test_the_first_help_lists_every_command(shell, line):
    assert set(shell.text(line).split()) >= {
        name.replace("_", "-") for name in [*registry.names(), *WORKFLOWS]
    }


def test_version(shell):
    assert shell.text("--version").split() == ["jeffreys", jf.__version__]


@pytest.mark.parametrize("line", ["--json ttest --t 2 --n1 20", "design --effect 0.5 --n 20"])
def test_options_before_the_analysis_are_an_error_and_not_the_help(line, shell):
    assert "Name the analysis first" in shell.error(line)
    assert "Aufruf" in shell.text("--lang de") + shell.text("design --help --lang=de")
