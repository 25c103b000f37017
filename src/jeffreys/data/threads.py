"""Work on long tables on several cores, which NumPy and Arrow allow by releasing the GIL."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_MAX_THREADS = 8  # Each holds a few arrays as long as a column.
_LEAST_SIZE = 50_000  # Elements. On shorter arrays, starting the threads costs more than it saves.
Item = TypeVar("Item")
Answer = TypeVar("Answer")


def in_threads(
    function: Callable[[Item], Answer], items: Iterable[Item], size: int
) -> list[Answer]:
    """`map`, for a job on arrays of `size` elements."""
    if len(items := list(items)) < 2 or size < _LEAST_SIZE:
        return list(map(function, items))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        return list(pool.map(function, items))
