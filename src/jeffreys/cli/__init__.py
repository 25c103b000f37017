"""The command line. It parses its words into a `Call`, and prints that call's result."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack

from jeffreys.errors import AccuracyError, JeffreysError, JeffreysWarning
from jeffreys.text import Language, Message, tr

BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130
_OBJECTS_BETWEEN_COLLECTIONS = 300_000


def program() -> int:
    """`main`, as the whole of a process.

    Loading NumPy and SciPy makes many objects and little garbage. So cycles are collected seldom,
    and not at all on exit.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = main()
    gc.freeze()
    return status


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    words = list(sys.argv[1:] if arguments is None else arguments)
    language = _language(words)

    def warn(message: Warning | str, *details: object, **more: object) -> None:
        text = message.message if isinstance(message, JeffreysWarning) else message
        _tell(tr("Warning: {text}", text=text), language)

    # The command enters its spelling of options here, so that errors are told in it too.
    with ExitStack() as stack:
        try:
            # Imported here, so that Ctrl-C is as clean while the libraries load.
            from jeffreys.cli.executing import execute

            stack.enter_context(warnings.catch_warnings())
            warnings.showwarning = warn
            execute(words, language, stack)
            sys.stdout.flush()
        except KeyboardInterrupt:
            _tell(tr("Stopped."), language)
            return INTERRUPTED
        except BrokenPipeError:
            # The reader, such as `head`, has enough. Python would complain as it flushes on exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return FAILED
        except JeffreysError as error:
            _tell(_error(error.message), language)
            return FAILED if isinstance(error, AccuracyError) else BAD_INPUT
        except (MemoryError, OSError) as error:
            _tell(_error(str(error) or tr("There is not enough memory for this.")), language)
            return FAILED
        except Exception as error:
            if os.environ.get("JEFFREYS_DEBUG"):
                raise
            _tell(
                tr(
                    "Internal error: {error!r}. JEFFREYS_DEBUG=1 shows where, for a bug report.",
                    error=error,
                ),
                language,
            )
            return FAILED
    return 0


def _language(words: Sequence[str]) -> Language:
    """Read before all else, since every message needs it."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--lang", nargs="?")
    return "de" if parser.parse_known_args(words)[0].lang == "de" else "en"


def _error(text: Message | str) -> Message:
    return tr("Error: {text}", text=text)


def _tell(message: Message, language: Language) -> None:
    from jeffreys.present.cells import harmless

    print(harmless(" ".join(message.render(language).splitlines())), file=sys.stderr)
