"""CSV whose text stays text in a spreadsheet."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import TextIO

import polars as pl

from tuner.files import write_whole
from tuner.tables.source import FilePath

# Apostrophes already in front gain one too, so that taking one off restores every text.
_FORMULA = r"'*\s*[=+\-@]|'*[\t\r]"


def frame_of(header: Sequence[str], rows: Iterable[Sequence[object]]) -> pl.DataFrame:
    return pl.DataFrame(list(rows), header, orient="row", infer_schema_length=None, strict=False)


def csv_text(table: pl.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front; see `unguard_formulas`."""
    guarded = (_guarded(cells) if cells.dtype == pl.String else cells for cells in table)
    header = _guarded(pl.Series(table.columns))
    return pl.DataFrame(dict(zip(header, guarded, strict=True))).write_csv(float_scientific=False)


def write_csv(target: FilePath | TextIO, table: pl.DataFrame, *, bom: bool = False) -> None:
    """Write to a path, as UTF-8, or an open stream. Excel needs the `bom` to show accents."""
    if isinstance(target, str | PathLike):
        write_whole(target, csv_text(table).encode("utf-8-sig" if bom else "utf-8"))
    else:
        target.write(csv_text(table))


def _guarded(cells: pl.Series) -> pl.Series:
    if cells.str.contains(f"^({_FORMULA}|$)").any():
        return cells.str.replace(f"^({_FORMULA})", "'$1").replace("", None)
    return cells


def unguard_formulas(cells: pl.Series) -> pl.Series:
    return cells.str.replace(f"^'({_FORMULA})", "$1") if cells.str.starts_with("'").any() else cells
