"""CSV, TSV and other delimited text: its encoding, its separator and its columns."""

import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from jeffreys.data import spelling
from jeffreys.data.formats.decimal_marks import DecimalMarks
from jeffreys.data.formats.grids import find_table, to_raw
from jeffreys.data.formats.headers import HEAD
from jeffreys.data.formats.long_columns import read_columns
from jeffreys.data.formats.splitting import without_lone_returns
from jeffreys.data.formats.text_grid import UNIT_SEPARATOR, TextGrid
from jeffreys.data.raw import Raw, ReadOptions, some
from jeffreys.errors import InputError
from jeffreys.text import Message, option, tr

_SEPARATORS = "\t;,|"
# Unicode, and the code pages of Windows. Korean is left out, since "µg" and "°C" are Korean too.
_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252",
    "cp1250", "cp1251", "cp1253", "cp1254", "cp932", "gb18030",
)  # fmt: skip
_SAMPLED_WORDS = 5000
_HEAD_BYTES = 2**22
_ACCENTED = re.compile(r"(?<![A-Za-z])[A-Za-z]*+[^\0-\x7f][^\0-@]*")  # A word beyond ASCII.
_QUOTED = re.compile(r'(?<![^\t;,| \n])"(?:[^"\\]++|""|\\"(?![\t;,|\n])|\\)*+"')


def read_text(content: bytes, request: ReadOptions) -> Raw:
    request.allow_only("CSV", "decimal", "separator", "skip", "encoding")
    notices: list[Message] = []
    content = _as_utf8(content.removeprefix(BOM_UTF8), request.encoding, notices)
    content = without_lone_returns(content)
    if content.startswith(b"```"):
        content = re.sub(rb"(?m)^```.*", b"", content)
    if declared := re.match(rb'"?sep=([ -~\t])"?[^\w\n]*(?=\n)', content):
        content = content[declared.end() :]
    # A quoted cell may run over several lines.
    lines = re.match(
        rb"(?:.*\n?){,%d}" % (5 * HEAD + (request.skip or 0)), memoryview(content)[:_HEAD_BYTES]
    )
    head = lines[0].decode(errors="ignore").replace("\r", "") if lines else ""
    separator = request.separator or (
        declared[1].decode() if declared else _separator(head, request.skip)
    )
    # R puts all text in quotes, and a missing value as a bare NA.
    from_r = bool(re.match(r'"[^"\n]*"(."[^"\n]*")*+\n[^"]*"', head))
    grid = TextGrid(content, separator)
    layout = find_table(grid, request, separator, from_r and '\n"' in head)
    names = request.choose_columns(layout.header.names, layout.header.notices)
    marks = DecimalMarks(layout.samples, request.decimal, separator)
    columns = read_columns(grid, layout.rows, names, marks.for_any_column, request)
    raw = to_raw(layout, columns, names, request, marks)
    if (row := grid.row_with_swallowed_rows()) is not None:
        notices.append(
            tr(
                "A quoted cell in row {row} runs over lines that look like rows of their own. If "
                "they are, delete the quote that opens it.",
                row=row + 1,
            )
        )
    raw.notices[:0] = notices
    raw.bare_na = from_r and b'"NA"' not in content
    return raw


def _as_utf8(content: bytes, encoding: str | None, notices: list[Message]) -> bytes:
    detected = encoding is None
    if encoding is None:
        # ASCII needs no decoding, and the detector takes longer to load than a test to run.
        if content.isascii() and b"\0" not in content:
            return content
        import chardet

        encoding = chardet.detect(
            content if b"\0" in content else _words_beyond_ascii(content),
            include_encodings=_ENCODINGS,
            compat_names=False,
            no_match_encoding="cp1252",
        )["encoding"]
        if encoding is None:
            raise InputError(
                tr(
                    "The file is not a table in any format that jeffreys reads. If it is text, "
                    "name its encoding with {option}.",
                    option=option("encoding"),
                )
            )
    try:
        text = content.decode(encoding).removeprefix("\ufeff")
        content = text.encode()
    except (LookupError, ValueError) as error:
        raise InputError(
            tr(
                "The file cannot be read as {encoding!r}: {error}.",
                encoding=encoding,
                error=str(error),
            )
        ) from None
    if detected and not encoding.startswith("utf"):
        notices.append(
            tr(
                "The text is not Unicode, and was read as {encoding}, which gives {words}. If "
                "letters look wrong, set {option}.",
                encoding=encoding,
                words=some((word[0] for word in islice(_ACCENTED.finditer(text), HEAD)), 3),
                option=option("encoding"),
            )
        )
    return content


def _words_beyond_ascii(content: bytes) -> bytes:
    """The words that show an encoding. Numbers and English column names would drown them."""
    ends = islice(re.finditer(rb"[\x80-\xff][0-9@-\xff]*", content), _SAMPLED_WORDS)
    words = (
        re.split(rb"[^A-Za-z]", content[max(end.start() - 30, 0) : end.start()])[-1] + end[0]
        for end in ends
    )
    return b" ".join(dict.fromkeys(words))


def _separator(head: str, skip: int | None) -> str:
    """The one that cuts the most lines into equally many cells, free of the other separators."""
    lines = [line for line in _QUOTED.sub("text", head).split("\n")[skip:] if line.strip()][:HEAD]
    if lines and set(_SEPARATORS).isdisjoint(lines[0]) and all(map(_is_one_value, lines[1:])):
        return UNIT_SEPARATOR

    def fit(separator: str) -> int:
        rows = [line.split(separator) for line in lines if separator in line]
        if 2 * len(rows) < len(lines) or not rows:
            return 0
        others = set(_SEPARATORS)
        tidy = sum(
            all(others.isdisjoint(c) or spelling.is_number(c) for c in row[:HEAD]) for row in rows
        )
        return tidy + max(Counter(map(len, rows)).values())

    if fit(best := max(_SEPARATORS, key=fit)):
        return best
    spaced = re.match(r'"[^"\n]*" +"', head) or _is_spaced(lines[len(lines) // 2 :])
    return " " if spaced else UNIT_SEPARATOR


def _is_one_value(line: str) -> bool:
    return spelling.is_number(line) or spelling.is_blank_or_missing(line)


def _is_spaced(lines: Sequence[str]) -> bool:
    """Whether most lines have equally many words, a number among them."""
    rows = [line.split() for line in lines]
    width = max(map(len, rows), default=0)
    even = [row for row in rows if len(row) == width > 1]
    return 2 * len(even) > len(rows) and any(map(spelling.is_number, even[0]))
