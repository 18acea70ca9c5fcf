"""A DataFrame that is already in memory, as a table."""

import json
from typing import Any

import polars as pl

from tuner.errors import TunerError
from tuner.tables.delimited import trimmed
from tuner.tables.table import Table

_EXACT_WHOLE = 2**53


def table_from_frame(frame: Any, name: str) -> Table:
    """Take a pandas or polars frame. A row's number, from 1, serves as its line."""
    if not len(frame):
        raise TunerError(f"{name}: the DataFrame has no rows. Give one that has.")
    cells = pl.DataFrame({str(column): _as_text(frame[column]) for column in frame.columns})
    return Table(name, cells, pl.int_range(1, cells.height + 1, eager=True))


def _as_text(column: Any) -> pl.Series:
    if not isinstance(column, pl.Series):
        column = pl.from_pandas(column.astype("string") if column.dtype == object else column)
    if column.dtype.is_float():
        column = column.fill_nan(None)
        # One missing id makes pandas store them all as floats, and 42.0 is not the id 42.
        if ((column % 1 == 0) & (column.abs() < _EXACT_WHOLE)).all():
            column = column.cast(pl.Int64)
    if column.dtype.is_nested():
        cells = [None if cell is None else json.dumps(cell, default=str) for cell in column.to_list()]
        column = pl.Series(cells, dtype=pl.String)
    text = column.cast(pl.String)
    return text if column.dtype.is_numeric() else trimmed(text.to_frame()).to_series()
