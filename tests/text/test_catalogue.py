"""Every message in the source has its German, and no words bypass the catalogue."""

import ast
import pickle
import re
from pathlib import Path
from string import Formatter

import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po

import jeffreys as jf
from jeffreys.text import option, tr, trn
from jeffreys.text.catalogue import catalogue_path
from jeffreys.text.option_names import options_spelt

SOURCE = Path(jf.__file__).parent
KEYWORDS = {"tr": None, "trc": ((1, "c"), 2), "trn": (1, 2)}
# Names and terms that are the same in both languages.
UNTRANSLATED = {
    "Prior",
    "Jeffreys",
    "JASP",
    "Bernoulli",
    "Dirichlet",
    "NormalInverseGamma",
    "multinomial",
    "normal",
}
# What the user types: a table of the study file.
TYPED = {"data"}


def fields(forms):
    templates = [forms] if isinstance(forms, str) else forms
    return {field[1:] for text in templates for field in Formatter().parse(text) if field[1]}


def calls_of(*names):
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in names:
                yield f"{path.name}:{node.lineno}", node


@pytest.fixture(scope="module")
def german():
    with catalogue_path("de").open("rb") as file:
        return {(entry.context, entry.id): entry for entry in read_po(file) if entry.id}


def test_the_catalogue_holds_just_the_messages_of_the_source(german):
    found = extract_from_dir(SOURCE, keywords=KEYWORDS)
    assert {(context, message) for _, _, message, _, context in found} == set(german)


def test_each_translation_is_finished_and_has_the_fields_of_its_message(german):
    for entry in german.values():
        forms = [entry.string] if isinstance(entry.string, str) else entry.string
        assert all(forms) and not entry.fuzzy, entry.id
        assert fields(entry.string) == fields(entry.id), entry.id


def test_each_message_is_a_literal_and_is_given_its_fields():
    for place, call in calls_of("tr", "trc", "trn"):
        templates = call.args[1:2] if call.func.id == "trc" else call.args[:2]
        assert all(isinstance(template, ast.Constant) for template in templates), place
        given = {keyword.arg for keyword in call.keywords}
        needed = {name for name, _, _ in fields([template.value for template in templates])}
        assert None in given or needed <= given | ({"count"} if call.func.id == "trn" else set()), (
            place
        )


def test_a_message_without_a_translation_holds_no_words():
    for place, call in calls_of("Message"):
        if isinstance(template := call.args[0], ast.Constant):
            words = re.findall(r"[A-Za-z]{4,}", re.sub(r"\{.*?\}", "", template.value))
            assert (UNTRANSLATED | TYPED).issuperset(words), place


def test_an_error_is_english_as_a_string_and_german_on_request():
    with pytest.raises(jf.InputError) as caught:
        jf.proportion(3, 10, p0=1.5)
    error = pickle.loads(pickle.dumps(caught.value))
    with options_spelt(lambda named: f"<{named.name}>"):
        assert str(error) == "p0 must be strictly between 0 and 1, but is 1.5."
        assert error.describe("de").startswith("<p0> muss größer als 0 und kleiner als 1 sein")


def test_plurals_numbers_and_users_text():
    def sentence(count):
        names = {"options": option("levels"), "when": "{x}"}
        return trn(
            "{options} must be given {when}.", "{options} must be given {when}.", count, **names
        )

    assert sentence(1).render("de") == "levels= muss {x} angegeben werden."
    assert sentence(2).render("de") == "levels= müssen {x} angegeben werden."
    assert tr("{n:,} {x}", n=12345, x=0.25).render("de") == "12.345 0,25"
