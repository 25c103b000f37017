"""A progress bar for long runs, on stderr, and only where a person is watching."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from jeffreys.text import Language, Message, render

if TYPE_CHECKING:
    from rich.progress import Progress

_DELAY_SECONDS = 1.0
_language: ContextVar[Language] = ContextVar("language", default="en")
# It is given the description of the work, and the share that is done if that is known.
Listener = Callable[[Message, float | None], None]
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_advance: ContextVar[Callable[[float], None] | None] = ContextVar("advance", default=None)


@contextmanager
def progress_in(language: Language) -> Iterator[None]:
    """Within this block, progress bars are labelled in this language."""
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


@contextmanager
def progress_told_to(listener: Listener) -> Iterator[None]:
    """Within this block, a front end hears of each step, and no bar is drawn."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def still_working() -> None:
    """Call this within a long step, so that the open bar appears on time."""
    if advance := _advance.get():
        advance(0)


@contextmanager
def progress(description: Message, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Give a function to call with each amount of work done, out of `total` if that is known.

    The bar shows once the run has taken a second, so short runs never load rich. It goes when
    the block ends, by Ctrl-C too. A block within another has no bar of its own.
    """
    if _advance.get():
        yield lambda _: still_working()
        return
    start, done = time.monotonic(), 0.0
    bar: Progress | None = None

    with ExitStack() as stack:

        def advance(amount: float) -> None:
            nonlocal bar, done
            done += amount
            if listener := _listener.get():
                listener(description, done / total if total else None)
            elif bar is None and time.monotonic() - start > _DELAY_SECONDS and _is_interactive():
                from rich.console import Console
                from rich.progress import Progress

                console = Console(stderr=True)
                bar = Progress(console=console, transient=True, redirect_stdout=False)
                bar.add_task(render(description, _language.get()), total=total)
                stack.enter_context(bar)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=done)

        _advance.set(advance)
        stack.callback(_advance.set, None)
        yield advance
