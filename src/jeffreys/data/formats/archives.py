"""Compressed files and zip archives, unpacked in memory up to a limit.

Each method of compression has its own errors, so any exception in unpacking counts as damage.
"""

import io
import zipfile
from importlib import import_module
from typing import IO

from jeffreys.data.raw import parsing
from jeffreys.errors import InputError
from jeffreys.text import tr

MAX_BYTES = 2 * 10**9
_BLOCK = 2**24
_MODULES = {"gzip": "gzip", "bzip2": "bz2", "xz": "lzma"}  # Some builds of Python lack one.


def require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            tr(
                "The file holds more than {max_bytes:,} bytes, the limit for all formats but "
                "Parquet. Convert it to Parquet.",
                max_bytes=MAX_BYTES,
            )
        )


def read_limited(file: IO[bytes] | IO[str] | io.BufferedIOBase, expected: int = 0) -> bytes:
    """All that a stream holds, which is refused as soon as it passes the limit.

    A stream of the `expected` size is read in one block, which needs no copy.
    """
    require_size(expected)
    blocks, size = [], 0
    while block := file.read(max(expected, _BLOCK)):
        blocks.append(block.encode() if isinstance(block, str) else block)
        require_size(size := size + len(block))
    return b"".join(blocks)


def decompress(method: str, content: bytes) -> bytes:
    with (
        parsing(method, Exception),
        import_module(_MODULES[method]).open(io.BytesIO(content)) as file,
    ):
        return read_limited(file)


class Archive:
    """The files in a zip archive."""

    def __init__(self, content: bytes) -> None:
        with parsing("zip", Exception):
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        self.names = [name for name in self._zip.namelist() if not name.endswith("/")]

    def read(self, name: str) -> bytes:
        require_size(self._zip.getinfo(name).file_size)
        with parsing("zip", Exception), self._zip.open(name) as file:
            return read_limited(file)
