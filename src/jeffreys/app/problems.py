"""An error as the page shows it: its text, the fields that it names, and the answers it offers."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from jeffreys.errors import JeffreysError
from jeffreys.present.cells import harmless
from jeffreys.spec.labels import choice_label, label_of
from jeffreys.spec.options import Kind, Option
from jeffreys.spec.values import REPEATED
from jeffreys.study.editor import ChangedDataError
from jeffreys.text import Language, Message, join, tr
from jeffreys.text.option_names import OptionName, Spelling, options_spelt, python_spelling


def problem_of(
    error: Exception | Message, options: Mapping[str, Option], language: Language
) -> dict[str, object]:
    named: list[OptionName] = []

    def spell(name: OptionName) -> str:
        named.append(name)
        return spelling(options, language)(name)

    with options_spelt(spell):
        text = harmless(" ".join(_message(error).render(language).splitlines()))
    known = [name for name in named if name.name in options]
    # An order of two levels is given only as an example.
    pairs = [one for one in known if isinstance(one.value, list) and options[one.name].among]
    swapped = [
        replace(one, value=pair[::-1]) for one in pairs if len(pair := _words(one.value)) == 2
    ]
    offered = [replace(one, value=value) for one in known for value in one.offers]
    fixes = {
        _caption(options[name.name], name.value).render(language): name
        for name in (*known, *swapped, *offered)
        if name.value is not None
    }
    return {
        "text": text,
        "fields": [name.name for name in known],
        "fixes": [
            {"caption": caption, "field": name.name, **_answer(options[name.name], name.value)}
            for caption, name in fixes.items()
        ],
        "changedData": isinstance(error, ChangedDataError),
    }


def spelling(options: Mapping[str, Option], language: Language) -> Spelling:
    """Messages name an option by its label in the form."""
    return partial(_spelt, options, language)


def _spelt(options: Mapping[str, Option], language: Language, name: OptionName) -> str:
    if name.name not in options:
        return python_spelling(name)
    caption = _caption(options[name.name], name.value)
    return tr("“{label}”", label=caption).render(language)


def _caption(option: Option, value: object) -> Message:
    if value is None or option.kind is Kind.FLAG:
        return label_of(option)
    shown = choice_label(str(value)) if option.choices else join(_words(value))
    return Message("{label}: {value}", label=label_of(option), value=shown)


def _answer(option: Option, value: object) -> dict[str, object]:
    """A list sets its field, but one name is added to those that the field has."""
    if option.kind is Kind.FLAG:
        return {"value": value}
    if option.kind not in REPEATED or option.kind is Kind.NUMBERS:
        return {"value": " ".join(_words(value))}
    return {"value": _words(value), "adds": not isinstance(value, list | tuple | dict)}


def _words(value: object) -> list[str]:
    if isinstance(value, dict):
        return [f"{name}={','.join(order)}" for name, order in value.items()]
    return list(map(str, value)) if isinstance(value, list | tuple) else [str(value)]


def _message(error: Exception | Message) -> Message:
    if isinstance(error, Message):
        return error
    if isinstance(error, JeffreysError):
        return error.message
    if isinstance(error, MemoryError):
        return tr("There is not enough memory for this.")
    logging.getLogger(__name__).error("Internal error", exc_info=error)
    return tr(
        "Internal error: {error!r}. The terminal shows where, for a bug report.",
        error=error,
    )
