import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import docx
import numpy as np
import pytest
from scipy import stats

import jeffreys as jf
from jeffreys.calls.commands import Command
from jeffreys.calls.parsing import parse
from jeffreys.calls.workflows import WORKFLOWS
from jeffreys.cli import main
from jeffreys.spec import registry

ROWS = (
    "g,dose,y,age\na,1,1.5,99\na,2,2,30\na,1,99,41\na,2,3,35\n"
    "b,1,4,28\nb,2,7,99\nb,1,5.5,50\nb,2,-1,33\n"
)
TTEST = ["ttest", "data/d.csv", "--value", "y", "--group", "g"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "work/data").mkdir(parents=True)
    (tmp_path / "work/data/d.csv").write_text(ROWS)
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


@pytest.fixture
def command(capsys):
    def run(*words, status=0):
        found, printed = main(words), capsys.readouterr()
        assert found == status, printed.err
        assert not (status and printed.out)
        return printed.err if status else printed.out

    return run


def ttest(**options):
    return jf.Call("ttest", file="data/d.csv", value="y", group="g", **options)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_moved_study_repeats_every_digit_and_writes_nothing(command, folder, monkeypatch):
    calls = [
        [*TTEST, "--where", "y < 50", "--prior", "normal(0, 1/3)"],
        ["anova", "data/d.csv", "y ~ g + dose"],
        ["sequential", *TTEST],
        ["proportion", "--successes", "3", "--trials", "20"],
    ]
    direct = [json.loads(command(*words, "--json")) for words in calls]
    assert [json.loads(command(*words, "--json", "--save", "s.toml")) for words in calls] == direct
    monkeypatch.chdir(folder.parent)
    folder.rename("moved")
    before = snapshot(folder.parent)
    assert json.loads(command("run", "moved/s.toml", "--json")) == direct
    assert snapshot(folder.parent) == before


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_comments_and_order_survive_every_change(command, end):
    command(*TTEST, "--save", "s.toml")
    text = Path("s.toml").read_text().replace("[[analysis]]", "# Why.\n[[analysis]]  # Ours.")
    Path("s.toml").write_bytes(edited := f"\ufeff{text}# The end.".replace("\n", end).encode())
    shutil.copy("data/d.csv", "e.csv")
    command("ttest", "e.csv", "--value", "age", "--save", "s.toml", "--title", 'A "b" \\')
    longer = Path("s.toml").read_bytes()
    assert longer.startswith(edited)
    study = jf.Study("s.toml", title="T")
    study.set_column("data/d.csv", "y", missing=[99])
    study.add(ttest(), title="First")
    study.save()
    lines = iter(Path("s.toml").read_text("utf-8").splitlines())
    assert all(line in lines for line in filter(None, longer.decode().splitlines()))
    assert [entry.title for entry in jf.Study("s.toml").analyses] == ["First", 'A "b" \\']


@pytest.mark.parametrize(
    "data",
    [
        "",
        "data = {'data/d.csv' = {columns = {y = {missing = [7]}}}}",
        "[data.'data/d.csv'.columns.y]\nmissing = [7]\n[data.'data/d.csv']\nwhere = 'y > 0'",
    ],
)
def test_a_study_written_by_hand_takes_changes(data):
    notes = "[[analysis]]\n# Not a comment."
    analysis = '# Why.\n[[analysis]]\ncommand = "ttest"\nfile = "data/d.csv"\nvalue = "y"\n'
    Path("s.toml").write_text(f'format = 1\n{data}\n{analysis}notes = """{notes}"""')
    study = jf.Study("s.toml")
    assert study.accept_data() == ["data/d.csv"]
    study.set_column("data/d.csv", "y", missing=[99, -1])
    study.set_column("data/d.csv", "g", type="labels")
    study.add(study.analyses[0].call, title="T")
    study.save()
    assert analysis in Path("s.toml").read_text()
    assert study.analyses[0].notes == notes
    assert jf.Study("s.toml").run()[0].n_used == 6


def test_a_change_that_would_garble_the_file_is_refused():
    Path("s.toml").write_text("format = 1\n[data]\n'data/d.csv'.sha256 = 'old'\n")
    with pytest.raises(jf.InputError, match="by hand"):
        jf.Study("s.toml").set_column("data/d.csv", "y", missing=[99])


def test_changed_data_are_told_before_any_number(command, folder):
    command("proportion", "--successes", "3", "--trials", "20", "--save", "s.toml")
    command(*TTEST, "--save", "s.toml")
    Path("data/d.csv").write_text(ROWS.replace("1.5", "1.6"))
    before = snapshot(folder)
    assert "'data/d.csv' has changed" in command("run", "s.toml", "--report", "a.md", status=2)
    assert "has changed" in command(*TTEST, "--mu", "1", "--save", "s.toml", status=2)
    assert snapshot(folder) == before
    assert command("run", "s.toml", "--accept-data") == command("run", "s.toml")
    Path("data/d.csv").unlink()
    assert "There is no file 'data/d.csv'" in command("run", "s.toml", status=2)


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ([*TTEST[:3], "nothing", "--save", "s.toml"], "nothing"),
        ([*TTEST, "--save", "s.txt"], ".toml"),
        ([*TTEST, "--title", "A"], "without --save"),
        (["ttest", "-", "--value", "y", "--save", "s.toml"], "standard input"),
        ([*TTEST, "--save", "other.toml"], "not a study file"),
        (["run", "absent.toml"], "no study"),
        ([*TTEST, "--save", "s.toml", "--title", "Z\udce4hne"], "not valid UTF-8"),
        (["run"], "Name a study"),
    ],
)
def test_a_refusal_changes_no_file(command, folder, words, told):
    Path("other.toml").write_text("[project]\n")
    before = snapshot(folder)
    assert told in command(*words, status=2)
    assert snapshot(folder) == before


@pytest.mark.parametrize("checksum", ["", "sha256 = 'from a removed analysis'"])
def test_the_first_analysis_of_a_file_records_its_checksum(command, checksum):
    Path("s.toml").write_text(f"format = 1\n[data.'data/d.csv']\nwhere = 'y < 50'\n{checksum}")
    command(*TTEST, "--save", "s.toml")
    assert jf.Study("s.toml").run()[0].n_used == 7


@pytest.mark.parametrize(
    ("lines", "told"),
    [
        ("[data.'./data/d.csv']\nwhere = 'y < 50'", "as 'data/d.csv'"),
        ("[data.'data\\d.csv']\nwhere = 'y < 50'", "as 'data/d.csv'"),
        ("[data.'old.csv']\nwhere = 'y < 50'", "'old.csv' have no effect"),
        ("where = 'y > 0'\n[analysis.defaults]\nwhere = 'y < 50'", "Move it above"),
    ],
)
def test_no_filter_is_dropped_in_silence(command, lines, told):
    analysis = "[[analysis]]\ncommand = 'ttest'\nfile = 'data/d.csv'\nvalue = 'y'"
    Path("s.toml").write_text(f"format = 1\n{analysis}\n{lines}\n")
    assert told in command("run", "s.toml", "--accept-data", status=2)


def test_new_rows_are_read_like_the_data(command, folder):
    Path("new.csv").write_text("A title\n\nid,age\na,30\nb,99\n")
    words = ["regression", "data/d.csv", "y ~ age", "--predict", "new.csv", "--missing", "99"]
    shown = command(*words, "--save", "s.toml")
    assert "new.csv: " in shown and str(folder) not in shown.replace("\n", "")
    known, missing = json.loads(command("run", "s.toml", "--json"))[0]["predictions"]
    assert 1 < known < 7 and missing is None
    assert "replaces the column" in command(*words, "--compute", "age = log(age)", status=2)


def test_no_output_replaces_the_data_of_another_analysis(command):
    command(*TTEST, "--save", "s.toml")
    words = ["ttest", "--t", "2", "--n1", "9", "--save", "s.toml", "--out", "data/d.csv"]
    assert "it is an input" in command(*words, status=2)


def test_a_save_does_not_undo_another():
    first, second = jf.Study("s.toml"), jf.Study("s.toml")
    first.add(ttest())
    first.save()
    with pytest.raises(jf.InputError, match="changed by another program"):
        second.save()
    assert len(jf.Study("s.toml").analyses) == 1


def test_filters_and_column_settings_reach_the_numbers():
    study = jf.Study("s.toml")
    study.set_data("data/d.csv", where="y != 7 or y == 1.5", compute="root = sqrt(y)")
    study.set_column("data/d.csv", "y", missing=[-1])
    study.set_column("data/d.csv", "age", type="numbers", missing=[99])
    study.set_column("data/d.csv", "g", levels=["b", "a"])
    study.add(jf.Call("ttest", file="data/d.csv", value="root", group="g", where="y != 3"))
    study.add(jf.Call("ttest", file="data/d.csv", value="age"))
    groups, ages = study.run()
    expected = stats.ttest_ind(np.sqrt([4, 5.5]), np.sqrt([1.5, 2, 99]))
    assert groups.statistics["t"] == pytest.approx(expected.statistic)
    assert ages.statistics["t"] == pytest.approx(stats.ttest_1samp([30, 41, 35, 28, 50], 0)[0])


def test_a_column_of_labels_is_a_factor_in_a_regression():
    study = jf.Study("s.toml")
    study.set_column("data/d.csv", "dose", type="labels")
    study.add(jf.Call("regression", file="data/d.csv", formula="y ~ dose"))
    assert any("dose[" in name for name in study.run()[0].posterior.names)


@pytest.mark.parametrize(
    ("name", "settings", "told"),
    [
        ("agee", {"missing": [99]}, "agee"),
        ("g", {"levels": ["a", "c"]}, "no level 'c'"),
        ("g", {"type": "numbers"}, "must hold numbers"),
    ],
)
def test_a_setting_that_does_not_fit_is_refused(name, settings, told):
    study = jf.Study("s.toml")
    study.add(ttest())
    study.set_column("data/d.csv", name, **settings)
    with pytest.raises(jf.InputError, match=f"s.toml, analysis 1: .*{told}"):
        study.run()


def test_a_later_default_does_not_change_the_call(monkeypatch):
    study = jf.Study("s.toml")
    study.add(ttest())
    study.save()
    assert jf.Study("s.toml").analyses[0].call == ttest()
    spec = registry.find("ttest")
    later = [
        replace(o, default=jf.priors.Normal(0, 1)) if o.name == "prior" else o for o in spec.model
    ]
    monkeypatch.setitem(registry.REGISTERED, "ttest", replace(spec, model=tuple(later)))
    assert jf.Study("s.toml").analyses[0].call == ttest(prior=jf.priors.Cauchy(0, 0.5**0.5))


def test_a_later_default_seed_does_not_change_the_digits(monkeypatch):
    model = {"successes": [3], "trials": [9], "prior": "beta(2, 2)", "method": "monte-carlo"}
    study = jf.Study("s.toml")
    study.add(call := jf.Call("estimate", family="binomial", **model))
    study.save()
    before = jf.run(call).mean()
    monkeypatch.setattr("jeffreys.numerics.arrays.FIXED_SEED", 1)
    monkeypatch.setattr("jeffreys.study.defaults.FIXED_SEED", 1)
    assert jf.Study("s.toml").run()[0].mean() == before != jf.run(call).mean()


@pytest.mark.parametrize("name", registry.names())
def test_every_example_can_be_saved_and_read_back(name, monkeypatch, tmp_path):
    (tmp_path / "examples").symlink_to(Path(__file__).parents[2] / "examples")
    monkeypatch.chdir(tmp_path)
    spec, study = registry.find(name), jf.Study("s.toml")
    for words in map(shlex.split, spec.examples):
        workflow = WORKFLOWS.get(words[0].replace("-", "_"))
        call, _ = parse(Command(spec, workflow), words[2 if workflow else 1 :])
        index = study.add(call)
        assert study.analyses[index].call.options | call.file_options() == call.options


def test_one_document_holds_the_whole_study():
    study = jf.Study("s.toml", title="BF10 <b>", notes="One\nline.\n\nAnd\tanother.")
    study.add(jf.Call("proportion", successes=3, trials=20), title="50% & $x_1$", notes="-1 H0")
    study.add(jf.Call("proportion", successes=9, trials=20))
    results = study.run()
    results.report("a.docx")
    lines = [paragraph.text for paragraph in docx.Document("a.docx").paragraphs]
    assert lines[:5] == ["BF10 <b>", "One line.", "And another.", "50% & $x_1$", "-1 H0"]
    assert sum(line.startswith("Jeffreys, H.") for line in lines) == 1
    numbers = [int(line.split()[1]) for line in lines if line.startswith("Table ")]
    assert numbers == list(range(1, len(numbers) + 1)) and len(numbers) > 3
    results.report("a.html")
    assert Path("a.html").read_text("utf-8").count("<article") == 2
