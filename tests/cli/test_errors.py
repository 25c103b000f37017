"""Bad input and interruptions end in one message, and write nothing."""

from pathlib import Path

import pytest

from jeffreys.spec import registry

ON_TEETH = "ttest examples/toothgrowth.csv --value len --group supp"


ON_CARS = "examples/mtcars.csv"


URN = "estimate binomial --successes 1 --trials 6 --prior 'beta(1, 1)'"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tets", "Did you mean 'ttest'"),
        ("ttest", "--t and --n1 must be given"),
        ("ttest --t 2,5 --n1 20", "decimal point"),
        ("ttest --t 2 --n1 20.5", "whole"),
        ("ttest --t 2 --t 3 --n1 20", "more than once"),
        ("ttest --t 2 --n1 20 --mu 1", "--mu cannot be used"),
        ("ttest --t 2 --n1 20 --n2 20 --paired", "--n2 cannot be used"),
        ("ttest --t 2 --n1 20 --decimal ,", "--decimal cannot be used without a file"),
        ("ttest --t 2 --n1 20 --by g", "--by cannot be used without a file"),
        ("ttest --t 2 --n1 20 --actions 1 2", "without --loss"),
        ("ttest --t 2 --n1 20 --prior 'cauchy(0, -1)'", "positive"),
        ("ttest --t 2 --n1 20 --null", "--null needs a value"),
        ("estimate", "binomial, negative-binomial"),
        ("ttest nowhere.csv --value x", "no file 'nowhere.csv'"),
        ("ttest examples --value x", "is a folder"),
        ("ttest examples/sleep.csv", "--value and --group"),
        ("ttest examples/sleep.csv --value extar", "Did you mean 'extra'"),
        (f"{ON_TEETH} --t 2", "--t cannot be used with a file"),
        (f"{ON_TEETH} --alternative greater", "--levels"),
        (f"{ON_TEETH} --paired", "--subject"),
        (f"{ON_TEETH} --sheet Data", "does not apply"),
        (f"{ON_TEETH} --by dose --loss absolute", "with --by"),
        (f"{ON_TEETH} --null-share 0.5", "without --by"),
        (f"{ON_TEETH} --report no/r.html", "folder does not exist"),
        (f"{ON_TEETH} --report data.csv", ".html"),
        (f"{ON_TEETH} --plot p.doc", ".png"),
        (f"robustness {ON_TEETH} --by dose", "has no option '--by'"),
        ("proportion --successes 7 --trials 6", "trials"),
        ("proportion --successes 1,5 --trials 6", "decimal point"),
        ("proportion --successes hits --trials 6", "give a file"),
        ("multinomial --counts 1,5 2,5", "decimal points"),
        ("contingency --table '1,2; 3'", "one length"),
        ("correlation --r 0.2 --n 9 --kappa 2 --prior 'uniform(0, 1)'", "--kappa"),
        ("estimate binomial --successes 1 --trials 6", "--prior must be given"),
        (f"{URN} --sd 2", "--sd cannot be used for the binomial"),
        (f"estimate binomial {ON_CARS} --successes carb --trials gear --prior jeffreys", "trials"),
        ("anova examples/sleep.csv", "formula"),
        ("anova examples/sleep.csv 'extra ~ group' --within a", "without --subject or --wide"),
        ("anova --f 4 --n-per-group 9 --groups 3 --subject s", "--subject cannot be used"),
        ("design ttest --effect 0.5 --n 20 --max-n 50", "--max-n"),
        ("design ttest --effect 0.5 --n 20.5", "whole"),
        ("sequential ttest --t 2 --n1 9", "rows of a file"),
        ("risk binomial --trials 9 --successes 2 --prior jeffreys", "--successes"),
    ],
)
def test_bad_input_gets_one_message(shell, line, message):
    assert message in shell.error(line)


@pytest.mark.parametrize(("error", "status"), [(KeyboardInterrupt, 130), (ZeroDivisionError, 1)])
def test_a_run_that_breaks_off_writes_nothing(shell, monkeypatch, error, status):
    def break_off(*arguments):
        raise error

    monkeypatch.delenv("JEFFREYS_DEBUG")
    monkeypatch.setattr(registry.Spec, "run_on_summary", break_off)
    Path("r.html").write_text("old")
    found, out, err = shell.run("ttest --t 2 --n1 9 --report r.html")
    assert (found, out, len(err.splitlines()), Path("r.html").read_text()) == (status, "", 1, "old")


def test_errors_use_the_words_of_the_command_line(shell):
    assert "--plot-kind" in shell.error("ttest --t 2 --n1 20 --plot a.png --plot-kind foo")
    assert "Ordner" in shell.error("ttest examples --value a --lang de")
    bounded = shell.json("ttest --t 2 --n1 20 --loss squared --bounds 1 math.inf")
    assert bounded["estimate"]["value"] == 1
