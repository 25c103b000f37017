"""A typed number is read as its writer meant it, or else refused."""

import pytest
from playwright.sync_api import expect

import jeffreys as jf
from jeffreys.app.forms import values_of
from jeffreys.spec.options import Kind, Option
from jeffreys.text import Message

STORED = """async ([name, typed]) => (await import("./static/controls/notation.js"))[name](typed)"""
NUMBERS = {
    "en": {
        "1.5 2": (1.5, 2), "1,2,3": (1, 2, 3), "1, 5": (1, 5), "10 200": (10, 200), "1.000": (1,),
        "1,5": None, "1,200": None, "1 000": None, "1\u202f200": None, "1,5 2,5": None,
    },
    "de": {
        "1,5 2": (1.5, 2), ",5 -,25": (0.5, -0.25), "1,5, 2,5": (1.5, 2.5), "1,200": (1.2,),
        "0.707": (0.707,), "1.2340": (1.234,), "1,5e-3": (0.0015,), "1/2,5": (0.4,),
        "1.200": None, "1.234,5": None, "0,5 2.000": None, "1 000": None, "1,2,3": None,
    },
}  # fmt: skip


def read(app, how, kind, typed):
    stored = app.page.evaluate(STORED, [how, typed])
    try:
        return values_of([Option("x", kind, Message(""))], {"x": stored})["x"]
    except jf.InputError:
        return None


@pytest.mark.parametrize("language", NUMBERS)
def test_a_list_of_numbers(app, language):
    app.visit(language, "start")
    found = {typed: read(app, "storedNumber", Kind.NUMBERS, typed) for typed in NUMBERS[language]}
    assert found == NUMBERS[language]


def test_expressions_in_german(app):
    app.visit("de", "start")
    for kind, typed in [
        (Kind.PRIOR, "cauchy(0,707)"),
        (Kind.PRIOR, "normal(0, 1.000)"),
        (Kind.CONDITION, "x in (1,5)"),
        (Kind.CONDITION, "income > 2.500"),
        (Kind.DEFINITIONS, "y = mean(x, 0,5)"),
    ]:
        assert read(app, "storedExpression", kind, typed) is None
        # The same text from a study is shown in a form that can be typed back.
        shown = app.page.evaluate(STORED, ["shownExpression", typed])
        assert read(app, "storedExpression", kind, shown) is not None
    for typed in ("g == '1,5' and `2.000` > 0.125", "mean(x1,2) > 1.5"):
        assert read(app, "storedExpression", Kind.CONDITION, typed) == typed


def test_an_empty_or_ambiguous_parameter_gives_no_result(app):
    app.server.edit("add_analysis", command="ttest", values={"t": "2", "n1": "20"}, fresh=True)
    app.visit("de")
    app.page.get_by_role("textbox", name="Skala").fill("")
    expect(app.field("prior").get_by_role("alert")).to_contain_text("in jedes Feld")
    app.field("prior").locator("select").select_option("typed")
    app.field("prior").locator("input").fill("cauchy(0,707)")
    expect(app.field("prior").get_by_role("alert")).to_contain_text("0.707")
    app.saved()
    app.visit("en")
    expect(app.field("prior").locator("input")).to_have_value("cauchy(0,707)")
    expect(app.field("prior").get_by_role("alert")).to_contain_text("0.707")
    expect(app.part("answer")).to_have_count(0)
