"""The cells of a long column of labels that tidying would leave as they are."""

import numpy as np
import pyarrow as pa

from jeffreys.data.factors import NEVER_IN_NUMBERS
from jeffreys.data.raw import ReadOptions
from jeffreys.data.spelling import text_of
from jeffreys.data.tidying import missing_numbers
from jeffreys.numerics.arrays import BoolArray

# In UTF-8, the first byte of U+0300. No text of earlier characters changes when it is composed.
_COMBINING = 0xCC


def plain_labels(cells: pa.LargeStringArray, request: ReadOptions) -> tuple[pa.Array, BoolArray]:
    """The cells with nulls for those that are not plain, and which of them are.

    A plain cell starts and ends in printable ASCII. It holds no quote, control character or
    combining accent, and cannot be a code for a missing value.
    """
    import pyarrow.compute as pc

    _, positions, content = cells.buffers()
    offsets = np.frombuffer(positions, np.int64, len(cells) + 1, 8 * cells.offset)
    text = np.frombuffer(content, np.uint8, offsets[-1])
    plain = offsets[:-1] < offsets[1:]
    if plain.any():
        for end in (offsets[:-1], offsets[1:] - 1):
            byte = text.take(end, mode="clip")
            plain &= (byte > ord(" ")) & (byte <= ord("~"))
    own = text[offsets[0] :]
    special = np.flatnonzero((own < ord(" ")) | (own == ord('"')) | (own >= _COMBINING))
    plain[offsets.searchsorted(special + offsets[0], "right") - 1] = False
    if cells.null_count:
        plain &= cells.is_valid().to_numpy(zero_copy_only=False)
    for code in {"NA", *map(text_of, request.missing)}:
        plain &= ~_flags(pc.equal(cells, code))
    if missing_numbers(request).size:
        plain &= _flags(pc.match_substring_regex(cells, NEVER_IN_NUMBERS.pattern))
    if plain.all():
        return cells, plain
    valid = pa.py_buffer(np.packbits(plain, bitorder="little"))
    buffers = [valid, pa.py_buffer(offsets), content]
    return pa.Array.from_buffers(cells.type, len(cells), buffers), plain


def _flags(answers: pa.BooleanArray) -> BoolArray:
    return np.asarray(answers.fill_null(False).to_numpy(zero_copy_only=False))
