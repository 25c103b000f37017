"""What stands behind an answer: its methods, its data and its call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from jeffreys.content.observed import Observed
from jeffreys.text import Message, join
from jeffreys.text.code import Code


@dataclass(frozen=True, eq=False, kw_only=True)
class Background:
    """What a reader needs beside the answer, to judge it and to repeat it."""

    methods: Message | None = None
    references: Sequence[str] = ()
    code: Code | None = None
    observed: Observed | None = None
    n_used: int | None = None
    n_dropped: int = 0

    def then(self, method: str, *arguments: object, **options: object) -> "Background":
        """The background of what one of the result's methods returns."""
        return replace(self, code=self.code and self.code.then(method, *arguments, **options))

    def extended(self, step: "Background") -> "Background":
        """With a further step of the methods, and its papers."""
        both = join(filter(None, [self.methods, step.methods]), " ")
        return replace(self, methods=both, references=(*self.references, *step.references))


@dataclass(frozen=True, eq=False)
class Origin:
    """Where the data came from, and what was skipped or merged on the way.

    `call` is the shell command or the Python code that gave the result, where that is more than
    the result's own `Background.code`. `files` are the absolute paths of the files that were read.
    """

    call: str | Code = ""
    notices: Sequence[Message] = ()
    files: Sequence[str] = ()
