"""Jobs run in other processes, since a thread cannot be stopped.

A job is a generator. Each piece that it yields goes to the page at once, so a table does not wait
for the plots. A job that is no longer wanted ends after its present piece, or else is killed.
"""

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from importlib import import_module
from multiprocessing.connection import Connection
from typing import TypeAlias

from jeffreys.progress import progress_told_to
from jeffreys.text import Language, Message, render, tr

Piece: TypeAlias = dict[str, object]
Job: TypeAlias = Callable[[], Iterator[Piece]]

_PRELOAD = "jeffreys.app.preload"
_MOST_BUSY, _SPARE = 4, 2
_GRACE_SECONDS, _POLL_SECONDS, _PROGRESS_SECONDS = 0.3, 0.02, 0.1
_DIED = tr(
    "The computation was ended from outside, perhaps for lack of memory.",
)


class _Worker:
    def __init__(self) -> None:
        # A fork of a process that has the libraries loaded starts in milliseconds, and shares its
        # memory. That is safe only on Linux.
        if sys.platform == "linux":
            context = multiprocessing.get_context("forkserver")
            context.set_forkserver_preload([_PRELOAD])
        else:
            context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()

    def kill(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


class Workers:
    def __init__(self) -> None:
        self._idle: list[_Worker] = []
        self._lock, self._places = threading.Lock(), threading.Semaphore(_MOST_BUSY)
        # Else a new interpreter would look for modules among the user's files.
        os.environ["PYTHONSAFEPATH"] = "1"
        threading.Thread(target=self._refill, daemon=True).start()

    async def run(self, job: Job, language: Language) -> AsyncGenerator[Piece, None]:
        """The job's pieces. Leaving the loop early stops the job."""
        loop, unwanted = asyncio.get_running_loop(), threading.Event()
        pieces: asyncio.Queue[Piece | None] = asyncio.Queue()

        def deliver(piece: Piece | None) -> None:
            if not unwanted.is_set():
                loop.call_soon_threadsafe(pieces.put_nowait, piece)

        arguments = (job, language, deliver, unwanted)
        threading.Thread(target=self._attend, args=arguments, daemon=True).start()
        try:
            while (piece := await pieces.get()) is not None:
                yield piece
        finally:
            unwanted.set()

    def _attend(
        self,
        job: Job,
        language: Language,
        deliver: Callable[[Piece | None], None],
        unwanted: threading.Event,
    ) -> None:
        with self._places:
            if unwanted.is_set():
                return
            with self._lock:
                worker = self._idle.pop() if self._idle else _Worker()
            try:
                worker.pipe.send((job, language))
                finished = _relay(worker.pipe, deliver, unwanted)
            except (EOFError, OSError):
                finished = False
                deliver({"problem": {"text": _DIED.render(language), "fields": [], "fixes": []}})
            deliver(None)
            with self._lock:
                if finished and len(self._idle) < _MOST_BUSY:
                    self._idle.append(worker)
                    return
            worker.kill()
            self._refill()

    def _refill(self) -> None:
        with self._lock:
            while len(self._idle) < _SPARE:
                self._idle.insert(0, _Worker())


def _relay(pipe: Connection, deliver: Callable[[Piece], None], unwanted: threading.Event) -> bool:
    """Pass on a job's pieces. False if it did not end within the grace after it was unwanted."""
    deadline = None
    while deadline is None or time.monotonic() < deadline:
        if pipe.poll(_POLL_SECONDS):
            if (piece := pipe.recv()) is None:
                return True
            deliver(piece)
        if deadline is None and unwanted.is_set():
            pipe.send(None)
            deadline = time.monotonic() + _GRACE_SECONDS
    return False


def _work(pipe: Connection) -> None:
    """The worker's loop. None from the server means "stop", and from here "finished"."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_server, daemon=True).start()
    import_module(_PRELOAD)
    told = 0.0

    def tell(description: Message, share: float | None) -> None:
        nonlocal told
        if time.monotonic() - told > _PROGRESS_SECONDS:
            told = time.monotonic()
            pipe.send({"progress": render(description, language), "share": share})

    try:
        while True:
            if (order := pipe.recv()) is None:
                continue
            job, language = order
            with progress_told_to(tell):
                for piece in job():
                    pipe.send(piece)
                    if pipe.poll():
                        break
            pipe.send(None)
    except (EOFError, ConnectionError):
        return


def _end_with_server() -> None:
    server = multiprocessing.parent_process()
    assert server is not None
    server.join()
    os._exit(0)
