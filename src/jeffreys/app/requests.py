"""What a request from the page holds, with each value checked for its type."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from jeffreys.errors import InputError
from jeffreys.text import Language, tr

Value = TypeVar("Value")


@dataclass(frozen=True)
class Request:
    body: Mapping[str, object]
    language: Language

    def text(self, name: str) -> str:
        return self._of(str, name, "")

    def flag(self, name: str) -> bool:
        return self._of(bool, name, False)

    def table(self, name: str) -> Mapping[str, object]:
        return self._of(dict, name, {})

    def items(self, name: str, kind: type[Value]) -> list[Value]:
        found = self._of(list, name, [])
        if not all(isinstance(item, kind) for item in found):
            raise malformed(name)
        return found

    def count(self, name: str, below: int = 2**53) -> int:
        if not 0 <= (number := self._of(int, name, -1)) < below:
            raise malformed(name)
        return number

    def _of(self, kind: type[Value], name: str, absent: Value) -> Value:
        value = self.body.get(name)
        if not isinstance(value := absent if value is None else value, kind):
            raise malformed(name)
        return value


def malformed(name: str) -> InputError:
    return InputError(
        tr(
            "The request has no valid {name!r}. Reload the page.",
            name=name,
        )
    )
