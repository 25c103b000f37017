"""Calls of named families written as text, such as "beta(1, 1)". Nothing is run as Python.

This reads the calls, lists and mixtures. The numbers in them are expressions like any other.
"""

import ast
import inspect
import math
import re
import warnings
from collections.abc import Callable, Mapping
from typing import NamedTuple

from jeffreys.errors import InputError
from jeffreys.expressions.columns import is_condition
from jeffreys.expressions.functions import FUNCTIONS
from jeffreys.expressions.numeric import compiled
from jeffreys.expressions.parser import parse
from jeffreys.expressions.tree import CONSTANTS
from jeffreys.text import Message, tr
from jeffreys.text.suggestions import suggestion

MAX_LENGTH = 2_000
MODULE = re.compile(r"\b(priors|losses|np|math)\.")
Families = Mapping[str, Callable[..., object]]


class _Weighted(NamedTuple):
    """A mixture on its way: "0.3 * point(0) + 0.7 * normal(0, 1)"."""

    components: list[object]
    weights: list[float]


def normal_form(text: str) -> str:
    """Half-Cauchy, half_cauchy and priors.HalfCauchy are one name."""
    return re.sub(r"(?<=[a-z])[-_](?=[a-z])", "", MODULE.sub("", text.lower()))


def read_notation(text: str, families: Families, what: Message) -> object:
    """A number, or what a family's call gives. `what` names it in an error."""
    if len(text) > MAX_LENGTH:
        raise InputError(
            tr(
                "This has {count:,} characters; the limit is {max_length:,}.",
                count=len(text),
                max_length=MAX_LENGTH,
            )
        )
    source = normal_form(text)
    if ";" in source:  # As German output writes it: Beta(0,5; 0,5).
        source = source.replace(",", ".").replace(";", ",")
    source = source.replace("^", "**").replace("−", "-")
    try:
        with warnings.catch_warnings(action="ignore"):
            # As a call's argument, which may stand on several lines.
            tree = ast.parse(f"given({source})", mode="eval").body
        match tree:
            case ast.Call(ast.Name(), [only], []):
                return _Reader(families).read(only)
        raise SyntaxError
    except InputError:
        raise
    except (SyntaxError, ValueError, ArithmeticError, RecursionError, MemoryError):
        raise InputError(
            tr("Cannot read {text!r} as {what}.", text=text.strip(), what=what)
        ) from None


class _Reader:
    def __init__(self, families: Families) -> None:
        self.families = families

    def read(self, node: ast.expr | None) -> object:
        value = self.part(node)
        if not isinstance(value, _Weighted):
            return value
        if "mixture" not in self.families or len(value.components) < 2:
            raise InputError(
                tr("Weights make a mixture of priors: 0.5*point(0) + 0.5*normal(0, 1).")
            )
        return self.families["mixture"](*value)

    def number(self, node: ast.expr | None) -> float:
        if not isinstance(value := self.part(node), float):
            raise SyntaxError
        return value

    def keywords(self, call: ast.Call) -> dict[str, object]:
        named = {word.arg: self.read(word.value) for word in call.keywords if word.arg}
        if len(named) < len(call.keywords):
            raise SyntaxError
        return named

    def part(self, node: ast.expr | None) -> object:
        match node:
            case ast.expr() if _is_arithmetic(node):
                return _arithmetic(ast.unparse(node))
            case ast.BinOp(left, sign, right):
                return _combine(self.part(left), type(sign), self.part(right))
            case ast.List(items) | ast.Tuple(items):
                return [self.read(item) for item in items]
            case ast.Dict(keys, values):
                pairs = dict(zip(map(self.number, keys), map(self.number, values), strict=True))
                if len(pairs) < len(keys):
                    raise InputError(tr("List each value of a discrete prior once."))
                return pairs
            case ast.Call(ast.Attribute(distribution, "truncate")):
                if truncate := getattr(self.read(distribution), "truncate", None):
                    return self.call("truncate", truncate, node)
            case ast.Call(ast.Attribute(ast.Name(name), "frominterval")):
                if from_interval := getattr(self.family(name), "from_interval", None):
                    return self.call(f"{name}.from_interval", from_interval, node)
            case ast.Name(name) | ast.Call(ast.Name(name)) if self.families:
                call = node if isinstance(node, ast.Call) else ast.Call(node, [], [])
                return self.call(name, self.family(name), call)
        raise SyntaxError

    def family(self, name: str) -> Callable[..., object]:
        if name not in self.families:
            advice = suggestion(name, list(self.families))
            raise InputError(tr("{name!r} is unknown. {suggestion}", name=name, suggestion=advice))
        return self.families[name]

    def call(self, name: str, function: Callable[..., object], node: ast.Call) -> object:
        given, signature = [self.read(item) for item in node.args], inspect.signature(function)
        if name == "dirichlet" and len(given) > 1:
            given = [given]
        kinds = {"dirichlet": list, "mixture": list, "discrete": dict}.get(name, float)
        try:
            arguments = signature.bind(*given, **self.keywords(node)).arguments
        except TypeError:
            arguments = {"": None}
        if not all(isinstance(value, kinds) for value in arguments.values()):
            form = {
                list: tr("lists in brackets"),
                dict: tr("{{value: weight, ...}}"),
                float: tr("numbers"),
            }
            raise InputError(
                tr(
                    "Write {name}({parameters}), with {form}.",
                    name=name,
                    parameters=", ".join(signature.parameters),
                    form=form[kinds],
                )
            )
        return function(**arguments)


def _is_arithmetic(node: ast.expr) -> bool:
    return all(
        part.id in CONSTANTS or part.id in FUNCTIONS
        if isinstance(part, ast.Name)
        else not isinstance(part, ast.List | ast.Tuple | ast.Dict | ast.Attribute)
        for part in ast.walk(node)
    )


def _arithmetic(text: str) -> float:
    """Infinity must be written as such, and is not the result of an overflow."""
    try:
        value = float(compiled(tree := parse(text), ())({}))
    except InputError:
        raise SyntaxError from None
    if is_condition(tree) or not (math.isfinite(value) or ("inf" in text and math.isinf(value))):
        raise SyntaxError
    return value


def _combine(left: object, sign: type, right: object) -> object:
    match left, right:
        case float(), _ if sign is ast.Mult and not isinstance(right, list | dict | _Weighted):
            return _Weighted([right], [left])
        case _Weighted(), _Weighted() if sign is ast.Add:
            return _Weighted(left.components + right.components, left.weights + right.weights)
    raise SyntaxError
