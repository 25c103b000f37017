"""The command line: options in, a result out. It holds no statistics."""

import os
import sys
import warnings
from collections.abc import Sequence

from jeffreys.errors import AccuracyError, JeffreysError

BAD_INPUT, FAILED, INTERRUPTED = 2, 1, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    try:
        # Here, so that Ctrl-C is as clean while the libraries load.
        from jeffreys.cli.app import run

        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _tell("Warning", message)
            run(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has enough. Python would complain as it flushes on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except JeffreysError as error:
        _tell("Error", error)
        return FAILED if isinstance(error, AccuracyError) else BAD_INPUT
    except (MemoryError, OSError) as error:
        _tell("Error", str(error) or "There is not enough memory for this.")
        return FAILED
    except Exception as error:
        if os.environ.get("JEFFREYS_DEBUG"):
            raise
        _tell("Internal error", f"{error!r}. JEFFREYS_DEBUG=1 shows where, for a bug report.")
        return FAILED
    return 0


def _tell(kind: str, message: object) -> None:
    from jeffreys.present.cells import harmless

    print(f"{kind}: {harmless(' '.join(str(message).splitlines()))}", file=sys.stderr)
