"""A study records the defaults that each analysis relied on, so that they outlast a release."""

from collections.abc import Mapping

from jeffreys.calls.call import Call, naming, unknown_option
from jeffreys.calls.commands import find_command
from jeffreys.errors import InputError
from jeffreys.numerics.arrays import FIXED_SEED
from jeffreys.spec.options import FILE, RNG, Option
from jeffreys.spec.values import as_lists, as_plain
from jeffreys.text import tr


def defaults_of(call: Call) -> dict[str, object]:
    """The present default of each option that has an effect on the call, and that it leaves out."""
    return {
        name: as_lists(as_plain(option, _default(option)))
        for name, option in _left_out(call).items()
        if _default(option) not in (None, ())
    }


def with_defaults(call: Call, recorded: Mapping[str, object]) -> Call:
    """The call, with each recorded default that is no longer the default spelt out."""
    known = find_command(call.command).options(FILE.name in call.options)
    present, left_out, changed = defaults_of(call), _left_out(call), {}
    older = {name: one.formerly for name, one in left_out.items() if one.formerly is not None}
    for name, value in {**older, **recorded}.items():
        if name not in known:
            raise unknown_option(call.command, name, list(known))
        with naming(known[name]):
            plain = as_lists(as_plain(known[name], value))
        if name in left_out and plain != present.get(name):
            changed[name] = plain
        elif name not in left_out and _default(known[name]) is None:
            # A line that is added at the end of an analysis falls into its table of defaults.
            raise InputError(
                tr(
                    "{name} has no effect among the defaults. Move it above [analysis.defaults].",
                    name=name,
                )
            )
    return Call(call.command, **call.options, **changed) if changed else call


def _default(option: Option) -> object:
    return FIXED_SEED if option.name == RNG.name else option.default


def _left_out(call: Call) -> dict[str, Option]:
    given = set(call.options)
    options = {
        option.name: option
        for section in find_command(call.command).sections
        if section.with_file in (None, FILE.name in given)
        for option in section.options
    }
    excluded = {name for one in given for name in options[one].excludes}
    return {
        name: option
        for name, option in options.items()
        if name not in given | excluded
        and given.isdisjoint(option.excludes)
        and (not option.needs or not given.isdisjoint(option.needs))
    }
