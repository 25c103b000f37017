"""Standard input, German and JSON output, and what a process loads."""

import io
import subprocess
import sys
from pathlib import Path

import jeffreys as jf

EXAMPLES = Path(__file__).parents[2] / "examples"


ON_TEETH = "ttest examples/toothgrowth.csv --value len --group supp"


URN = "estimate binomial --successes 1 --trials 6 --prior 'beta(1, 1)'"


def test_outputs_in_german(shell):
    text = shell.text(f"{URN} --loss 'linex(2)' --lang de --plot urn.svg --report urn.html")
    page = Path("urn.html").read_text(encoding="utf-8")
    assert "0,2305" in text and "0,2305" in page and "jeffreys estimate binomial" in page
    assert "<svg" in Path("urn.svg").read_text(encoding="utf-8")


def test_json_is_strict_where_the_factor_overflows(shell):
    found = shell.json("ttest --t 75 --n1 3000 --n2 2500")
    assert found["bf10"] is None and found["log_bf10"] > 1000


def test_standard_input(shell, monkeypatch):
    piped = io.TextIOWrapper(io.BytesIO((EXAMPLES / "toothgrowth.csv").read_bytes()))
    monkeypatch.setattr(sys, "stdin", piped)
    assert shell.json("ttest - --value len --group supp")["n_used"] == 60


def test_a_whole_process_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "jeffreys", *ON_TEETH.split()]
    done = subprocess.run(command, cwd=EXAMPLES.parent, capture_output=True, check=True)
    loaded = {line.split()[-1] for line in done.stderr.decode().splitlines()}
    heavy = {"pandas", "matplotlib", "rich", "narwhals", "pyarrow", "scipy.stats", "scipy.optimize"}
    assert "numpy" in loaded and not heavy & loaded


def test_a_check_of_robustness_tells_each_notice_once(shell):
    test = "ttest examples/toothgrowth.csv --value len --group dose --levels 1 2"
    assert shell.json(f"robustness {test}")["notices"] == shell.json(test)["notices"]
    models = jf.meta_analysis([0.1, 0.4], [0.1, 0.2]).with_notices("a notice")
    assert models.robustness(widths=[1]).origin.notices == ("a notice",)
