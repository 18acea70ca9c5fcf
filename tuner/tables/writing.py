"""CSV whose text stays text in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TextIO

import polars as pl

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
    with (
        Path(target).open("w", encoding="utf-8-sig" if bom else "utf-8", newline="")
        if isinstance(target, str | PathLike)
        else nullcontext(target)
    ) as stream:
        csv.writer(stream, lineterminator="\n").writerows(
            [f"'{cell}" if isinstance(cell, str) and _STARTS_FORMULA(cell) else cell for cell in row]
            for row in chain([header], rows)
        )


def unguard_formulas(cells: pl.Series) -> pl.Series:
    return cells.str.replace(f"^'({_FORMULA})", "$1") if cells.str.starts_with("'").any() else cells
