"""CSV whose text stays text in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from os import PathLike
from typing import TextIO

import polars as pl

from tuner.files import write_whole
from tuner.tables.source import FilePath

# Apostrophes already in front gain one too, so that taking one off restores every text.
_FORMULA = r"'*\s*[=+\-@]|'*[\t\r]"
_STARTS_FORMULA = re.compile(_FORMULA).match


def write_csv(
    target: FilePath | TextIO, header: Sequence[str], rows: Iterable[Sequence[object]], *, bom: bool = False
) -> None:
    """Write rows to a path (as UTF-8) or an open stream. None is a blank cell.

    Text that a spreadsheet would run as a formula gets an apostrophe in front, which `unguard_formulas`
    takes off. Excel needs the `bom` to show accents, so ask for it in a file that people will edit.
    """
    if isinstance(target, str | PathLike):
        text = io.StringIO()
        write_csv(text, header, rows)
        write_whole(target, text.getvalue().encode("utf-8-sig" if bom else "utf-8"))
        return
    csv.writer(target, lineterminator="\n").writerows(
        [f"'{cell}" if isinstance(cell, str) and _STARTS_FORMULA(cell) else cell for cell in row]
        for row in chain([header], rows)
    )


def unguard_formulas(cells: pl.Series) -> pl.Series:
    return cells.str.replace(f"^'({_FORMULA})", "$1") if cells.str.starts_with("'").any() else cells
