"""Changes to a study keep the rest of its text, and its numbers."""

import pytest

import jeffreys as jf
from jeffreys.study.editor import ChangedDataError, EditableStudy
from jeffreys.study.format import Draft

TEXT = """format = 1

# about the first
[[analysis]]
title = "first"
command = "ttest"
t = 2.5  # from the paper
n1 = 20
alternative = "greater"

# about the second
[[analysis]]
title = "second"
command = "proportion"
successes = 3
trials = 9

[analysis.defaults]
p0 = 0.25"""


@pytest.fixture(params=["\n", "\r\n"])
def study(request, tmp_path):
    (tmp_path / "d.csv").write_text("y;g\n1,200;a\n2,350;a\n4,125;a\n9,000;a\n")
    (tmp_path / "s.toml").write_bytes(TEXT.replace("\n", request.param).encode())
    return EditableStudy(tmp_path / "s.toml")


def test_an_analysis_moves_with_its_comments_and_its_defaults(study):
    first, second = study.analyses
    study.rearrange([1, 0])
    assert study.analyses == [second, first] and second.call.options["p0"] == 0.25
    assert study.text.index("about the second") < study.text.index("about the first")
    study.rearrange([1])
    assert study.analyses == [first] and "about the second" not in study.text
    study.rearrange([])
    assert study.text.split() == ["format", "=", "1"]


def test_a_replaced_analysis_keeps_its_title_and_the_lines_that_did_not_change(study):
    study.put(0, call := jf.Call("ttest", t=2.5, n1=30, n2=30))
    assert (study.analyses[0].call, study.analyses[0].title) == (call, "first")
    assert "t = 2.5  # from the paper" in study.text
    assert study.run_one(0).bf10 == jf.ttest_from_stats(2.5, 30, 30).bf10


def test_a_draft_is_kept_as_typed_and_is_not_run_in_silence(study):
    study.put(0, Draft("contingency", typed := {"table": [["1", ""], ["x", "2"]]}))
    study.save()
    reopened = jf.Study(study.path)
    assert reopened.contents.entries[0] == Draft("contingency", typed, "first")
    with pytest.raises(jf.InputError, match="analysis 1 is unfinished"):
        reopened.run()
    added = reopened.add(jf.Call("ttest", t=1, n1=9))
    assert reopened.run_one(added).bf10 == jf.ttest_from_stats(1, 9).bf10
    study.put(0, jf.Call("ttest", t=1, n1=9))
    assert "draft" not in study.text and len(study.run()) == 2


def test_how_a_file_is_read_holds_for_its_analyses(study):
    name = study.add_file(path := study.path.with_name("d.csv"))
    study.update(["data", name], {"decimal": ",", "missing": ["9"]})
    study.update(["data", name, "columns", "g"], {"type": "ordinal"})
    study.put(2, call := jf.Call("ttest", file=name, value="y"))
    assert study.run_one(2).bf10 == pytest.approx(jf.ttest([1.2, 2.35, 4.125]).bf10, rel=1e-12)
    with pytest.raises(jf.InputError, match="still use"):
        study.remove_file(name)
    study.reset_file(name)
    assert not study.contents.data[name].has_settings
    path.write_text("y\n1\n2\n")
    with pytest.raises(ChangedDataError):
        study.run_call(call)
    study.rearrange([0, 1])
    study.remove_file(name)
    assert study.file_names() == []


def test_analyses_that_are_written_inline_are_not_moved_wrongly(study):
    inline = '{command = "ttest", t = 1, n1 = 9}, {command = "ttest", t = 2, n1 = 9}'
    study.restore(text := f"format = 1\nanalysis = [{inline}]\n")
    with pytest.raises(jf.InputError, match="by hand"):
        study.rearrange([1, 0])
    assert study.text == text


def test_a_file_that_awaits_its_analysis_does_not_stop_the_study(study):
    name = study.add_file(study.path.with_name("d.csv"))
    study.update(["data", name], {"decimal": ","})
    study.save()
    assert len(jf.Study(study.path).run()) == 2
