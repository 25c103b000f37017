"""Every release must open the files in format1/ and give their numbers. Never edit those files."""

import json
import random
import re
from pathlib import Path

import pytest

import jeffreys as jf
from jeffreys.study.format import parse

SAMPLES = Path(__file__).parent / "format1"
TEXT = (SAMPLES / "edited.toml").read_text("utf-8")
VALUES = [
    '""', '"x"', '"-"', '"/etc/hosts"', '"\\u0000"', '"9^9^9^9"', '"cauchy(0, -1)"', "true", "-1",
    "0", "2.5", "nan", "inf", "1e999", "[]", "[[]]", '[1, "a"]', "[[1, 2], [3]]", "[{}]", "{}",
    "{a = 1}", "1979-05-27", "07:32:00", "0x" + "f" * 5000, "9" * 5000, "[" * 2000,
    '"' + "(" * 3000 + '"', "\"__import__('os').getcwd()\"",
]  # fmt: skip


@pytest.mark.parametrize("name", ["saved", "edited", "extended"])
def test_a_stored_study_gives_the_numbers_of_its_day(name):
    expected = json.loads((SAMPLES / "expected.json").read_text())[name]
    results = jf.Study(SAMPLES / f"{name}.toml").run()
    for result, numbers in zip(results, expected, strict=True):
        # A better method may move a number within the error that was reported with it.
        found, error = result.to_frame(), numbers.pop("error", 0)
        for column, values in numbers.items():
            assert found[column].tolist() == pytest.approx(values, rel=1e-7, abs=4 * error)


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("format = 2\nnovelty = 1", "s.toml: .*format 2, from a newer version"),
        ("format = true", "not a study file"),
        ("format = 1\ntitle = ", r"not valid TOML.*\(at "),
        ("format = 1\ntitel = 'a'", "'titel' is unknown.*'title'"),
        ("format = 1\n[analysis]", r"\[\[analysis\]\]"),
        ("format = 1\n[data.a.columns.b]\ntype = 'c'", r"\[data.'a'\]: column 'b': type"),
        ("format = 1\n[data.a]\nwhere = 'x >'", r"\[data.'a'\]: where"),
        ("format = 1\n[[analysis]]\ncommand = 'ttest'\nreport = 'a.md'", "analysis 1: .*'report'"),
        ("format = 1\n[[analysis]]\ncommand = 'ttest'\nfile = '/a'", "from the study's folder"),
        ("format = 1\n[[analysis]]\ncommand = 'ttest'\nfile = 'C:a'", "from the study's folder"),
        ("format = 1\n" + "[[analysis]]\n" * 201, "at most 200"),
        ("a." * 90_000 + "a = 1", "nested too deeply"),
        ("#" * 200_001, "at most 200,000 bytes"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_study_is_refused_with_its_place(text, told):
    with pytest.raises(jf.InputError, match=told):
        parse(text, "s.toml")


def mutated(rng):
    lines = TEXT.splitlines()
    keys = re.findall(r"^(\w+) =", TEXT, re.M)
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(lines))
        line, cut = lines[at], rng.randint(0, len(lines[at]))
        lines[at] = rng.choice(
            [
                f"{line.partition(' =')[0]} = {rng.choice(VALUES)}",
                f"{line}\n{rng.choice([*keys, 'data', 'defaults', 'self'])} = {rng.choice(VALUES)}",
                line[:cut] + rng.choice("\"'[]{}=.,(\\\0é-9 ") + line[cut + 1 :],
                rng.choice(lines),
                "",
            ]
        )
    return "\n".join(lines)


def test_any_text_is_accepted_or_refused_with_its_place():
    rng, refused = random.Random(1), 0
    for _ in range(600):
        try:
            parse(mutated(rng), "s.toml")
        except jf.InputError as error:
            assert re.match("s.toml[:,] ", str(error)) and error.describe("de")
            refused += 1
    assert 100 < refused < 550
