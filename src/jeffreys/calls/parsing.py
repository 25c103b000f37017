"""From the words after a command's name to a `Call`.

argparse only sorts the words by option. All checks are ours, so that every error is translated.
"""

import argparse
import re
import shlex
from collections.abc import Mapping, Sequence

from jeffreys.calls.call import Call, flag, naming, positional_options, unknown_option
from jeffreys.calls.commands import Command, find_command
from jeffreys.calls.output_options import OUTPUT
from jeffreys.calls.workflows import WORKFLOWS
from jeffreys.errors import InputError
from jeffreys.spec.arguments import Arguments
from jeffreys.spec.options import FILE, Kind, Option
from jeffreys.spec.values import LISTS, REPEATED, from_words
from jeffreys.text import argument, tr
from jeffreys.text.option_names import OptionName, python_spelling

# Put before a value such as "-1,1" or "-inf", which argparse would take for an option.
_VALUE_MARK = "\0"

# The methods that give a whole table, which a workbook holds too.
_WHOLE_TABLES = ("to_frame", "models", "ratios")


def parse(command: Command, words: Sequence[str]) -> tuple[Call, Arguments]:
    """The call, and the options that say where its result goes."""
    # A name that is a column with a file may be a list of numbers without one, and the reverse.
    lists = {name: o for name, o in command.options(with_file=True).items() if o.kind in LISTS}
    typed = _words_by_option(command.name, _options(command, with_file=False) | lists, words)
    options = _options(command, with_file=FILE.name in typed)
    values = _values(typed, options, command.options(with_file=True))
    output = Arguments({o.name: values.pop(o.name) for o in OUTPUT if o.name in values})
    return Call(command.name, **values), output


def examples_of(command: Command) -> list[str]:
    typed = command.name.replace("_", "-")
    return [line for line in command.spec.examples if line.startswith(f"{typed} ")]


def call_of_line(line: str) -> Call:
    """The call of a command line without the program's name, such as an analysis's example."""
    words = shlex.split(line)
    length = 2 if words[0].replace("-", "_") in WORKFLOWS else 1
    return parse(find_command(" ".join(words[:length])), words[length:])[0]


def parse_options(name: str, options: Sequence[Option], words: Sequence[str]) -> Arguments:
    """The values for a command that is no analysis."""
    by_name = {option.name: option for option in options}
    return _values(_words_by_option(name, by_name, words), by_name, {})


def _values(
    typed: Mapping[str, list[str]], options: Mapping[str, Option], with_file: Mapping[str, Option]
) -> Arguments:
    values = Arguments()
    for name, value in typed.items():
        option = options[name]
        if option.kind is Kind.FLAG:
            values[name] = not option.default
        elif not value or "" in value:
            raise InputError(tr("{option} needs a value.", option=argument(name)))
        else:
            values[name] = _value(option, value, with_file.get(name))
    return values


def spelling(command: Command, named: OptionName) -> str:
    """How messages name an option here. A name that is no option of the command stays as it is."""
    if named.is_method and named.name in _WHOLE_TABLES:
        return "--out NAME.xlsx"
    option = _options(command, with_file=True).get(named.name)
    if option is None or option.positional:
        return python_spelling(named)
    if named.value is None or option.kind is Kind.FLAG:
        return flag(option)
    if isinstance(named.value, dict):
        orders = (f"{name}={','.join(order)}" for name, order in named.value.items())
        return f"{flag(option)} {shlex.join(orders)}"
    values = named.value if isinstance(named.value, list | tuple) else [named.value]
    return f"{flag(option)} {shlex.join(map(str, values))}"


def _options(command: Command, *, with_file: bool) -> dict[str, Option]:
    return command.options(with_file) | {option.name: option for option in OUTPUT}


def _value(option: Option, words: Sequence[str], with_file: Option | None) -> object:
    with naming(option):
        try:
            return from_words(option, words)
        except InputError as error:
            if with_file is None or with_file.kind is not Kind.COLUMN:
                raise
            raise InputError(
                tr("{cause} To name a column, give a file.", cause=error.message)
            ) from None


def _words_by_option(
    command: str, options: Mapping[str, Option], words: Sequence[str]
) -> dict[str, list[str]]:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for name, option in options.items():
        if option.kind is Kind.FLAG:
            parser.add_argument(flag(option), dest=name, action="append_const", const=[])
        else:
            arity = "*" if option.kind in LISTS else "?"
            parser.add_argument(flag(option), dest=name, action="append", nargs=arity)
    try:
        found, others = parser.parse_known_args(list(map(_marked, words)))
    except argparse.ArgumentError as error:
        raise InputError(tr("{option} takes no value.", option=error.argument_name)) from None
    typed = {}
    for name, uses in vars(found).items():
        if uses and len(uses) > 1 and options[name].kind not in REPEATED:
            raise InputError(tr("{option} is given more than once.", option=argument(name)))
        if uses:
            each = ([use] if isinstance(use, str) else use or [] for use in uses)
            typed[name] = [word.removeprefix(_VALUE_MARK) for use in each for word in use]
    return _by_position(command, options, typed, others) | typed


def _by_position(
    command: str, options: Mapping[str, Option], typed: Mapping[str, object], words: list[str]
) -> dict[str, list[str]]:
    for word in words:
        if word.startswith("--"):
            flags = [flag(option) for option in options.values()]
            raise unknown_option(command.replace("_", "-"), word.partition("=")[0], flags)
    words = [word.removeprefix(_VALUE_MARK) for word in words]
    free = [option.name for option in positional_options(options) if option.name not in typed]
    if len(words) > len(free):
        raise InputError(
            tr(
                "{word!r} belongs to no option. Put quotes around a value that holds spaces.",
                word=words[len(free)],
            )
        )
    return {name: [word] for name, word in zip(free, words, strict=False)}


def _marked(word: str) -> str:
    if word.startswith("--"):
        name, equals, value = word.partition("=")
        return name.replace("_", "-") + equals + value
    return _VALUE_MARK + word if re.match("-.", word) else word
