"""--where and --compute give what the same analysis gives on a file prepared by hand."""

import shlex

import numpy as np
import pandas as pd
import pytest

import jeffreys as jf
from jeffreys.calls.commands import find_command
from jeffreys.calls.parsing import parse
from jeffreys.spec import table_file

STEPS = {"where": "correct == 1 and rt > 0.2 and task != 'tone'", "compute": ["speed = 1 / rt"]}


@pytest.fixture
def trials():
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "rt": rng.lognormal(-1, 0.5, 300).round(3),
            "correct": rng.binomial(1, 0.8, 300),
            "task": rng.choice(["word", "face", "tone"], 300),
            "site": rng.choice(["a", "b"], 300),
        }
    )


def by_hand(trials):
    kept = trials[(trials.correct == 1) & (trials.rt > 0.2) & (trials.task != "tone")]
    return kept.assign(speed=1 / kept.rt)


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("ttest", {"value": "speed", "group": "task"}),
        ("ttest", {"value": "speed", "group": "task", "by": "site"}),
        ("anova", {"formula": "speed ~ task + site"}),
        ("multinomial", {"category": "task"}),
        ("estimate", {"family": "normal", "value": "speed", "prior": "jeffreys"}),
    ],
)
@pytest.mark.parametrize("name", ["raw.csv", "raw.parquet"])
def test_as_prepared_by_hand(trials, tmp_path, monkeypatch, command, options, name):
    monkeypatch.setattr(table_file, "SCANNED_ROWS", 10)
    trials.astype({"task": "category"}).to_parquet(tmp_path / "raw.parquet")
    trials.to_csv(tmp_path / "raw.csv", index=False)
    by_hand(trials).to_csv(tmp_path / "clean.csv", index=False)
    found = jf.run(jf.Call(command, file=tmp_path / name, **options, **STEPS))
    expected = jf.run(jf.Call(command, file=tmp_path / "clean.csv", **options))
    np.testing.assert_allclose(
        *(one.to_frame().select_dtypes("number") for one in (found, expected)), 1e-9, 1e-9
    )
    assert f"{300 - len(by_hand(trials))} of 300" in found.to_dict()["notices"][0]


def test_a_call_prints_as_the_command_that_gives_it():
    call = jf.Call(
        "ttest", file="a.csv", value="b", where="-x < 1", compute=["a = min(x, 1)", "b = a"]
    )
    assert parse(find_command("ttest"), shlex.split(call.to_shell())[2:])[0] == call
    assert jf.Call.from_dict(call.to_dict()) == call


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"value": "sped", "compute": "speed = 1 / rt"}, "Did you mean 'speed'"),
        ({"value": "rt", "where": "corect == 1"}, "character 1 .*Did you mean 'correct'"),
        ({"value": "rt", "where": "rt >"}, "at its end"),
        ({"value": "rt", "compute": "1 / rt"}, "a name, an equals sign"),
    ],
)
def test_slips_are_named(trials, tmp_path, options, told):
    trials.to_csv(tmp_path / "raw.csv", index=False)
    with pytest.raises(jf.InputError, match=told):
        jf.run(jf.Call("ttest", file=tmp_path / "raw.csv", **options))


def test_labels_are_merged_before_the_condition(tmp_path):
    (tmp_path / "raw.csv").write_text("y,g\n1,VC\n2,vc\n4,VC\n3,OJ\n5,OJ\n")
    call = jf.Call("ttest", file=tmp_path / "raw.csv", value="y", where="g == 'VC'")
    assert jf.run(call).log_bf10 == pytest.approx(jf.ttest([1, 2, 4]).log_bf10)


@pytest.mark.parametrize("by", [{}, {"by": "lab"}])
def test_a_message_names_the_row_of_the_file(tmp_path, by):
    ids = np.repeat(range(12), 4)
    table = pd.DataFrame({"id": ids, "task": ["a", "b"] * 24, "y": np.sin(range(48))})
    table["site"], table["lab"] = np.where(ids % 2, "x", "z"), np.where(ids < 4, None, "one")
    table.loc[40, "site"] = "x"
    table.to_csv(path := tmp_path / "slip.csv", index=False)
    options = {"formula": "y ~ site * task", "subject": "id", "where": "id > 1"}
    with pytest.raises(jf.InputError, match="'x' in data row 41, but 'z' in data row 42"):
        jf.run(jf.Call("anova", file=str(path), **options, **by))
    with pytest.raises(jf.InputError, match="data row 41"):
        jf.anova("y ~ site * task", table, subject="id")
