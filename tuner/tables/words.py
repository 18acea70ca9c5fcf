"""Lines of words with any white space between them, as TREC's files have."""

from collections.abc import Sequence

import polars as pl

from tuner.errors import TunerError
from tuner.tables.source import Source
from tuner.tables.table import Table

_BLOCK = 2**18
_SPACE = ord(" ")


def single_spaced(data: bytes) -> bytes:
    data = data.replace(b"\t", b" ")
    if _has_wide_gap(data):
        while b"  " in data:
            data = data.replace(b"  ", b" ")
        data = data.replace(b"\n ", b"\n")
    return data.removeprefix(b" ")


def _has_wide_gap(data: bytes) -> bool:
    """Whether a space follows another or a line's end. Among many spaces, `in` is several times slower."""
    import numpy as np  # `tuner index` needs it nowhere else

    codes = np.frombuffer(data, np.uint8)
    blocks = (codes[start : start + _BLOCK + 1] for start in range(0, len(codes), _BLOCK))
    return any(((block[:-1] <= _SPACE) & (block[1:] == _SPACE)).any() for block in blocks)


def parse_words(source: Source, names: Sequence[str]) -> Table:
    """Each line's first words, under `names`; null where it has fewer. A leading # marks a comment."""
    if source.is_workbook:
        raise TunerError(f"{source.name}: this is a spreadsheet, not lines of words. Save it as text.")
    frame = pl.read_csv(
        single_spaced(source.data),
        has_header=False,
        separator=" ",
        quote_char=None,
        schema=dict.fromkeys(names, pl.String),
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
    )
    table = Table(source.name, frame, pl.int_range(1, frame.height + 1, eager=True), False, " ")
    return table.filter(~frame[names[0]].str.starts_with("#").fill_null(True))
