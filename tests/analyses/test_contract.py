"""Every registered analysis does all that it declares. Its own examples supply the data."""

import inspect
import json
import pickle
import re
import shlex
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy import special

import jeffreys as jf
from jeffreys.calls.commands import Command, commands_under, find_command
from jeffreys.calls.parsing import parse
from jeffreys.calls.workflows import WORKFLOWS
from jeffreys.numerics.arrays import LogValue
from jeffreys.pipeline.analysis import Analysis, Layout
from jeffreys.pipeline.roles import assign, roles_of
from jeffreys.pipeline.standard_test import StandardTest
from jeffreys.posteriors.base import Fit
from jeffreys.posteriors.marginal import Marginal
from jeffreys.spec import registry
from jeffreys.spec.options import LEVELS, POSITIVE, Kind, Option, column
from jeffreys.text import Message
from jeffreys.text.code import source_of


class Signs(NamedTuple):
    above: np.ndarray
    size: np.ndarray


class MedianTest(Analysis):
    """A test that needs its grouped rows, and samples its Bayes factor.

    Of the first group's values, do as many lie above the pooled median as below it?
    """

    name = "median_test"
    options = (Option("shape", Kind.NUMBER, Message("a"), default=1, bounds=POSITIVE),)
    layouts = (Layout(("value",), ("group",)),)
    references = ()
    width_option, needs_rows, computation, tolerance = "shape", True, "monte-carlo", 0.05

    def __init__(self, shape):
        self.shape = self.options[0].numbers(shape)

    def statistics_of_rows(self, value, group):
        first = np.where(group == 0, value, np.nan)
        above = np.sum(first > np.nanmedian(value, axis=-1, keepdims=True), axis=-1)
        return Signs(above.astype(float), np.sum(~np.isnan(first), axis=-1).astype(float))

    def invalid_cases(self, statistics):
        yield statistics.size < 1, Message("n = 0")

    def log_bf(self, statistics):
        above, size, shape = (np.expand_dims(x, -1) for x in (*statistics, self.shape))
        p = special.betaincinv(shape, shape, (np.arange(1000) + 0.5) / 1000)
        ratios = (2 * p) ** above * (2 - 2 * p) ** (size - above)
        log_bf = np.log(ratios.mean(axis=-1))
        return LogValue(log_bf, np.full(np.shape(log_bf), 0.005))

    def posterior(self, statistics, names):
        above, size = statistics
        beta = jf.priors.Beta(self.shape + above, self.shape + size - above)
        return Marginal(beta, "p", Fit(method="conjugate"))

    def title(self):
        return Message("Median")

    def hypotheses(self, names):
        return Message("p ≠ ½"), Message("p = ½")

    prior_description = methods = title


def median_test(*, shape=1):
    """Stands for the public function."""


ON_TEETH = "median-test examples/toothgrowth.csv --value len --group supp"
MEDIAN_TEST = StandardTest(
    name=MedianTest.name,
    question=Message("p ≠ ½?"),
    function=median_test,
    analysis=MedianTest,
    model=MedianTest.options,
    columns=(column("value", Message("y")), column("group", Message("g")), LEVELS),
    examples=(ON_TEETH, f"robustness {ON_TEETH}", f"sequential {ON_TEETH}"),
)
SHIPPED = registry.all_specs()
SPECS = [*SHIPPED, MEDIAN_TEST]
TESTS = [spec for spec in SPECS if isinstance(spec, StandardTest)]
EXAMPLES = [line for spec in SPECS for line in spec.examples]
# English words that are neither German nor part of an option, a column or a citation.
ENGLISH = re.compile(
    r"(?<![-\w])(the|and|of|with|without|is|are|for|from|each|than|not|be)(?![-\w])"
)


def each(specs):
    return pytest.mark.parametrize("spec", specs, ids=lambda spec: spec.name)


@pytest.fixture(autouse=True)
def _with_median_test(monkeypatch, shell):
    monkeypatch.setitem(registry.REGISTERED, MEDIAN_TEST.name, MEDIAN_TEST)


def call_of(line):
    words = shlex.split(line)
    length = 2 if words[0].replace("-", "_") in WORKFLOWS else 1
    return parse(find_command(" ".join(words[:length])), words[length:])[0]


def calls_of(spec):
    return [call for call in map(call_of, spec.examples) if call.command == spec.name]


def on_data(spec):
    """Each example with a file, as a frame and the keywords of `on_frame`."""
    keywords = {*roles_of(spec.analysis), *(option.name for option in spec.model), "levels"}
    calls = [call for call in calls_of(spec) if "file" in call.options]
    assert calls, "A standard test needs an example with a file."
    return [(pd.read_csv(c.options["file"]), c.arguments().among(*keywords)) for c in calls]


def test_each_module_registers_the_analysis_of_its_name():
    folder = Path(jf.__file__).parent / "analyses"
    assert {path.stem for path in folder.glob("[!_]*")} == {spec.name for spec in SHIPPED}
    assert all(getattr(jf, spec.function.__name__) is spec.function for spec in SHIPPED)


@each(SPECS)
def test_the_function_takes_each_option_with_its_default(spec):
    parameters = inspect.signature(spec.function).parameters
    for option in spec.model:
        default = parameters[option.name].default
        if option.required:
            assert default is inspect.Parameter.empty
        else:
            assert source_of(None if default == () else default) == source_of(option.default)
    only_for_python = {"axis", "nan_policy", "labels", "executor", "start", "rtol"}
    keywords = {name for name, one in parameters.items() if one.kind is one.KEYWORD_ONLY}
    assert keywords - only_for_python <= {option.name for option in spec.model + spec.columns}


@each(TESTS)
def test_the_columns_are_the_roles_of_the_layouts(spec):
    offered = {option.name for option in spec.columns + spec.model}
    assert set(roles_of(spec.analysis)) <= offered
    assert (spec.name, spec.model) == (spec.analysis.name, spec.analysis.options)


@each(SPECS)
def test_each_command_has_an_example_and_help_in_both_languages(spec, shell):
    commands = [Command(spec)] + [
        command
        for one in WORKFLOWS.values()
        for command in commands_under(one)
        if command.spec is spec
    ]
    for command in commands:
        typed = command.name.replace("_", "-")
        options, _, examples = shell.text(f"{typed} --help").partition("Examples:")
        assert f"jeffreys {typed} " in examples
        for option in command.options(with_file=True).values():
            assert option.positional or option.name.replace("_", "-") in options
        assert not ENGLISH.search(shell.text(f"{typed} --help --lang de"))


@pytest.mark.parametrize("line", EXAMPLES)
def test_an_example_runs_and_its_call_loses_nothing(line, shell):
    call = call_of(line)
    result = jf.run(call)
    plain = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert shell.json(re.sub(r" --plot \S+", "", line)) == plain
    assert call_of(call.to_shell().removeprefix("jeffreys ")) == call
    assert jf.Call.from_dict(json.loads(json.dumps(call.to_dict()))) == call
    assert eval(repr(call), {"jf": jf, "np": np}) == call
    assert not ENGLISH.search(result.summary("de"))
    assert len(result.to_frame())
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


@each(SPECS)
def test_the_report_is_german_and_the_result_pickles_after_it(spec):
    result = jf.run(calls_of(spec)[0])
    result.report("page.html", "de")
    page = Path("page.html").read_text(encoding="utf-8")
    # The references keep their English titles.
    text = re.sub(r"<(style|svg|ul|ol|pre)\b.*?</\1>|<[^>]*>", " ", page, flags=re.S)
    assert result.title().render("de") in page and not ENGLISH.search(text)
    assert pickle.loads(pickle.dumps(result)).summary("de") == result.summary("de")


@each(SHIPPED)
def test_the_python_that_a_result_shows_repeats_it(spec):
    for call in calls_of(spec):
        result = jf.run(jf.Call(call.command, **_without_follow_ups(spec, call)))
        code = result.background().code
        if "factors" in call.options or "..." in code.source:
            continue  # The frame would need preparing, or an array is too long to print.
        names = {"data": pd.read_csv(call.options["file"])} if "file" in call.options else {}
        exec("\n".join(code.script()[:-1]), names)
        again = eval(code.script()[-1], names)
        assert again.describe() == result.describe()


def _without_follow_ups(spec, call):
    asked = {option.name for follow_up in spec.follow_ups for option in follow_up.options}
    return {name: value for name, value in call.options.items() if name not in asked}


@each(TESTS)
def test_frames_groups_and_sequences_agree(spec):
    for data, keywords in on_data(spec):
        whole = jf.on_frame(spec.function, data, **keywords)
        chosen = assign(spec.analysis, {k: v for k, v in keywords.items() if k != "levels"})
        assert whole.error <= chosen.analysis.tolerance * max(1, abs(whole.log_bf10))
        assert np.isfinite(whole.posterior[whole.posterior.names[0]].median()).all()
        fewer = jf.on_frame(spec.function, data[:-1], **keywords)

        parts = pd.concat([data[:-1].assign(part="b"), data.assign(part="a")], ignore_index=True)
        groups = jf.by_group(spec.function, parts, by="part", **keywords)
        assert groups["log_bf10"].tolist() == pytest.approx([whole.log_bf10, fewer.log_bf10])
        assert groups["n_used"].tolist() == [whole.n_used, fewer.n_used]

        steps = jf.sequential(spec.function, data, **keywords)
        assert steps.log_bf10[-2:].tolist() == pytest.approx([fewer.log_bf10, whole.log_bf10])


@each([spec for spec in SPECS if spec.has_robustness])
def test_robustness_passes_through_the_chosen_width(spec):
    (call,) = (call for call in map(call_of, spec.examples) if call.command.startswith("robust"))
    curve = jf.run(call)
    at_width = jf.run(jf.Call(call.command, **call.options, widths=curve.width))
    assert at_width.log_bf10[0] == pytest.approx(curve.chosen_log_bf10, abs=1e-6)


def test_a_sampled_test_of_grouped_rows_gives_its_own_number():
    teeth = pd.read_csv("examples/toothgrowth.csv")
    above = (teeth["len"][teeth["supp"] == "OJ"] > teeth["len"].median()).sum()
    result = jf.on_frame(median_test, teeth, value="len", group="supp")
    assert (result.method, result.error) == ("monte-carlo", 0.005)
    assert result.log_bf10 == pytest.approx(jf.proportion(above, 30).log_bf10, abs=0.005)
    samples = [teeth["len"][teeth["supp"] == level] for level in ("OJ", "VC")]
    side_by_side = jf.sequential(median_test, *samples)
    start = jf.on_frame(median_test, teeth.groupby("supp").head(7), value="len", group="supp")
    assert side_by_side.log_bf10[side_by_side.n == 7] == pytest.approx([start.log_bf10])


def test_a_test_of_differences_needs_no_option_for_pairing(monkeypatch):
    monkeypatch.setattr(MedianTest, "layouts", (Layout(("x", "y"), difference=True),))
    monkeypatch.setattr(
        MedianTest, "statistics_of_rows", lambda _, d: Signs((d > 0).sum(-1), (d == d).sum(-1))
    )
    x, y = [3, 5, 4, 1], [1, 2, 2, 3]
    whole = jf.on_frame(median_test, {"a": x, "b": y}, x="a", y="b")
    assert whole.log_bf10 == pytest.approx(jf.proportion(3, 4).log_bf10, abs=0.005)
    assert jf.sequential(median_test, x, y).log_bf10[-1] == pytest.approx(whole.log_bf10)
