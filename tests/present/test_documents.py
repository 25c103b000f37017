"""Each format is read back by another program's parser."""

import html
import re
import shutil
import subprocess
from pathlib import Path

import docx
import numpy as np
import pytest
from markdown_it import MarkdownIt

import jeffreys as jf
from jeffreys.content.outline import Listing, Outline, Section
from jeffreys.content.table import Table
from jeffreys.present.documents.elements import Paragraph
from jeffreys.present.documents.latex import latex
from jeffreys.present.report import write_report
from jeffreys.text import Message
from jeffreys.text.typesetting import Span

TYPED = [
    "50% & $x_1$",
    r"\input{x}",
    "<b>",
    "=1+1",
    "BF10 -1 1e5 t",
    "a|b *c* `d` [e](f) #",
    "1. &amp; --",
    "- a",
    "[x] \\",
    '"ä" ^^5c',
]


def written(path, language="en"):
    """A document without figures, with each typed text in every place that can hold one."""
    texts = [Message("{text}", text=text) for text in TYPED]
    table = Table(texts[0], TYPED[:2], [[text, -7.5] for text in TYPED], texts[1])
    sections = [Section("s", texts[2], [table, *texts, Listing(TYPED)])]
    write_report(Outline(texts[1], None, texts[0], sections), path, language)
    return path


def contents(page, tag):
    return [html.unescape(text) for text in re.findall(rf"<{tag}\b[^>]*>(.*?)</{tag}>", page)]


@pytest.mark.parametrize("ending", ["html", "md"])
def test_typed_text_stays_text_in_a_page(tmp_path, ending):
    page = written(tmp_path / f"a.{ending}").read_text("utf-8")
    if ending == "md":
        page = MarkdownIt().enable("table").render(page)
    assert contents(page, "td") == [cell for text in TYPED for cell in (text, "−7.5")]
    assert contents(page, "p")[-len(TYPED) :] == TYPED
    assert contents(page, "h1") == [TYPED[1]]
    assert "<b>" not in page


def test_typed_text_stays_text_in_word(tmp_path):
    document = docx.Document(written(tmp_path / "a.docx", "de"))
    rows = [[cell.text for cell in row.cells] for row in document.tables[0].rows]
    assert rows == [TYPED[:2], *([text, "−7,5"] for text in TYPED)]
    paragraphs = [paragraph.text for paragraph in document.paragraphs]
    assert paragraphs[-len(TYPED) - 1 :] == [*TYPED, "\n".join(TYPED)]
    assert f"Tabelle 1\n{TYPED[0]}" in paragraphs


def test_typed_text_is_escaped_in_latex(tmp_path):
    source = written(tmp_path / "a.tex").read_text("utf-8")
    assert r"50\% \& \$x\_1\$ & ${-}$7.5 \\" in source
    assert r"\textbackslash{}input\{x\}" in source
    assert "BF10 -1 1e5 t" in source
    assert not re.search(r"\\input|\^\^|<b>|--|\n\[", source)


@pytest.mark.skipif(not all(map(shutil.which, ["pdflatex", "pdftotext"])), reason="needs LaTeX")
def test_latex_compiles_and_prints_typed_text(tmp_path):
    written(tmp_path / "a.tex", "de")
    run = {"cwd": tmp_path, "check": True, "capture_output": True, "timeout": 120}
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "a.tex"], **run)
    printed = subprocess.run(["pdftotext", "-layout", "a.pdf", "-"], **run).stdout.decode()
    for text in TYPED:
        assert text.replace(" ", "") in printed.replace(" ", "")


def test_a_narrow_column_has_room_for_wide_letters(tmp_path):
    rows = [("Women", "words that wrap " * 12)]
    outline = Outline(
        Message("t"),
        None,
        Message("a"),
        [Section("a", Message("s"), [Table(Message("t"), (), rows)])],
    )
    write_report(outline, tmp_path / "a.docx", "en")
    # In Times at 10 points the word takes 31.7 points, and a cell's margins take 10.8.
    assert docx.Document(tmp_path / "a.docx").tables[0].columns[0].width.pt > 42.5


def test_word_has_real_tables_figures_and_type(tmp_path, two_groups):
    two_groups().report(tmp_path / "a.docx")
    document = docx.Document(tmp_path / "a.docx")
    assert len(document.inline_shapes) == 3
    runs = [run for paragraph in document.paragraphs for run in paragraph.runs]
    assert "10" in [run.text for run in runs if run.font.subscript]
    assert "Psychonomic Bulletin & Review, 16" in [run.text for run in runs if run.italic]
    rules = document.tables[1]._tbl.xpath(".//w:tcBorders/*")
    assert {rule.tag.rpartition("}")[2] for rule in rules} == {"top", "bottom"}
    assert [path.name for path in tmp_path.iterdir()] == ["a.docx"]


def test_the_bytes_of_word_do_not_depend_on_the_time(tmp_path, monkeypatch):
    first = written(tmp_path / "a.docx").read_bytes()
    monkeypatch.setattr("time.time", lambda: 2e9)
    assert written(tmp_path / "a.docx").read_bytes() == first


@pytest.fixture
def comparison():
    return jf.compare({"a": 0.0, "b": np.log(7.837e14)})


@pytest.mark.parametrize(("name", "magic"), [("50% ä.tex", b"%PDF"), ("a.md", b"\x89PNG")])
def test_figures_lie_where_the_document_says(tmp_path, comparison, name, magic):
    comparison.report(tmp_path / name)
    (link,) = re.findall(r"[\w-]+/figure-\d\.\w+", (tmp_path / name).read_text("utf-8"), re.ASCII)
    assert (tmp_path / link).read_bytes().startswith(magic)


def test_a_full_disk_leaves_the_old_document_and_no_figure(tmp_path, comparison, monkeypatch):
    (tmp_path / "a.md").write_text("old")
    write = Path.write_bytes

    def fails_on_figures(path, data):
        if path.suffix == ".png":
            raise OSError(28, "No space left on device")
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", fails_on_figures)
    with pytest.raises(jf.InputError, match="disk is full"):
        comparison.report(tmp_path / "a.md")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("data", ["a.md", "a-figures/figure-1.png"])
def test_no_input_is_overwritten(tmp_path, data):
    (path := tmp_path / data).parent.mkdir(exist_ok=True)
    path.write_text(rows := "x\n1.5\n2\n4\n")
    result = jf.run(jf.Call("ttest", file=path, value="x"))
    with pytest.raises(jf.InputError, match="it is an input"):
        result.report(tmp_path / "a.md")
    assert [file.read_text() for file in tmp_path.rglob("*") if file.is_file()] == [rows]


def test_an_unknown_ending_is_refused(tmp_path, comparison):
    with pytest.raises(jf.InputError, match=r"\.docx"):
        comparison.report(tmp_path / "a.pdf")


def test_latex_joins_a_letter_and_its_combining_mark():
    assert "Zähne" in latex([Paragraph([Span("Za\u0308hne")])], {}, "en")
