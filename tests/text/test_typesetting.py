import math
from pathlib import Path

import pytest

import jeffreys as jf
from jeffreys.content.table import Table
from jeffreys.evidence.wording import factor_table
from jeffreys.numerics.arrays import LogValue
from jeffreys.present.cells import typeset_table
from jeffreys.text import ErrorEstimate, Message, Ratio, join, literature
from jeffreys.text.typesetting import as_unicode, reference, typeset

MARKS = {"plain": "{}", "italic": "*{}*", "sub": "_{{{}}}", "sup": "^{{{}}}"}


def marked(spans):
    return "".join(MARKS[style].format(text) for text, style in spans).replace("\xa0", " ")


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Message("BF10 = {x}", x=Ratio(math.log(7.837e14))), "BF_{10} = 7.84 × 10^{14}"),
        (Ratio(math.log(9.996e-9)), "1 × 10^{−8}"),
        (Ratio(math.log(1234.4)), "1234"),
        (Ratio(math.log(543210)), "5.43 × 10^{5}"),
        (Message("{a} ± {b}", a=87150.0, b=ErrorEstimate(2, of=87150)), "87150 ± 2"),
        (Message("t({df}) = {t}", df=58, t=-1.915), "*t*(58) = −1.915"),
        (Message("H0, n1, R², BF above"), "*H*_{0}, *n*_{1}, *R*^{2}, BF above"),
        (Message("BF incl"), "BF_{incl}"),
        (Message("r_s, n_samples"), "*r*_{s}, n_samples"),
        (Message("t-test, don't, Zellner-Siow, 1-2"), "*t*-test, don't, Zellner-Siow, 1-2"),
        (Message("z. B. und d. h. mit n."), "z. B. und d. h. mit *n*."),
        (join(["BF10", "t", "-1", "1e5", "x²", -math.inf]), "BF10, t, -1, 1e5, x², −∞"),
        (Message("{a} ± {b}", a=87.15, b=ErrorEstimate(0.004, of=87.15)), "87.15"),
        (Message("{a} ± {b}", a=87.15, b=ErrorEstimate(0.006, of=87.15)), "87.15 ± 0.006"),
    ],
)
def test_symbols_and_numbers_are_set(value, expected):
    assert marked(typeset(value, "en")) == expected


def test_unicode_serves_where_there_are_no_styles():
    spans = typeset(Message("BF01 = {x}", x=Ratio(math.log(2.5e-12))), "de")
    assert as_unicode(spans) == "BF₀₁ = 2,5\xa0×\xa010⁻¹²"


@pytest.mark.parametrize(("error", "size"), [(4e-5, 1), (6e-5, 2), (math.nan, 2)])
def test_errors_are_shown_only_where_they_can_change_a_digit(error, size):
    title, small, other = Message("T"), ErrorEstimate(1e-9), ErrorEstimate(error)
    columns = Table(title, ["BF", "error"], [[2.0, small], [3.0, other]])
    rows = Table(title, (), [["BF", 2.0], ["error", Message("{e} (sampled)", e=other)]])
    assert len(typeset_table(columns, "en").header) == size
    assert len(typeset_table(rows, "en").rows) == size


@pytest.mark.parametrize(
    ("log_bf", "error", "shown"), [(0.5, 1e-5, True), (0.5, 1e-7, False), (5000, 1e-3, True)]
)
def test_the_error_of_a_bayes_factor_counts_for_its_logarithm_too(log_bf, error, shown):
    pair = jf.ttest_from_stats(2, 20).pair
    table = factor_table(pair, LogValue(log_bf, error), "quadrature", None, 0)
    assert (len(typeset_table(table, "en").rows) == len(table.rows)) == shown


def test_no_heading_of_a_table_misses_its_subscript():
    teeth = Path(__file__).parents[2] / "examples/toothgrowth.csv"
    for more in ({"value": "len", "checks": True}, {"outcomes": ["len", "dose"]}):
        result = jf.run(jf.Call("ttest", file=teeth, group="supp", **more))
        headers = (typeset_table(table, "en").header for table in result.all_tables())
        names = {as_unicode(name) for header in headers for name in header}
        assert "BF₁₀" in names and not names & {"BF10", "H1"}


def test_references_have_their_source_in_italics():
    assert "*Biometrika, 61*(3)" in marked(reference(literature.GUNEL_DICKEY_1974))
    assert "*Theory of probability* (3rd" in marked(reference(literature.JEFFREYS_1961))
    assert "Operativa, 31*, 585" in marked(reference(literature.ZELLNER_SIOW_1980))
