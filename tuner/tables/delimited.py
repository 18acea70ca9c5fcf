"""Text with a separator between cells, as rows without a header."""

import csv
import re
from collections import Counter
from collections.abc import Set

import polars as pl

from tuner.errors import TunerError
from tuner.tables.source import Source
from tuner.tables.table import Table, name_key
from tuner.tables.words import single_spaced

SAMPLE_ROWS = 50
MAX_COLUMNS = 16_384
_SEPARATORS = ["\t", "::", ";", ",", "|"]
_SAMPLE_BYTES = 100_000
_SPARE_CELLS = 20_000_000  # blank cells that may pad short rows
_ONE_BYTE = "\x1f"  # stands in for "::", as CSV parsers take one character
_QUOTED = r'"[^"]*(?:""[^"]*)*"'
_EXCEL_HINT = re.compile(rb'"?sep=([^\n])"?[,;\t]*\n')


def parse_delimited(source: Source, known: Set[str]) -> Table:
    data = source.data
    if hint := _EXCEL_HINT.match(data):
        separator, data = hint[1].decode(), data[hint.end() - 1 :]
    else:
        separator = _choose_separator(data[:_SAMPLE_BYTES].decode(errors="ignore"), known)
    if separator == "::":
        data = data.replace(b"::", _ONE_BYTE.encode())
    elif separator == " ":
        data = single_spaced(data)
    mark = _ONE_BYTE if separator == "::" else separator
    quoted = separator != "::" and b'"' in data and not _quotes_are_text(data, mark)
    if quoted:
        data = _with_regular_quotes(source.name, data, mark)
    frame = _split(source.name, data, mark, quoted)
    lines = pl.int_range(1, frame.height + 1, dtype=pl.UInt32, eager=True)
    if quoted and data.count(b"\n", 0, -1) >= frame.height:
        breaks = frame.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))).to_series()
        lines += breaks.cum_sum() - breaks
    padded = quoted or not data.isascii() or any(space in data for space in {b" ", b"\t"} - {mark.encode()})
    return Table(source.name, trimmed(frame) if padded else frame, lines, False, separator)


def trimmed(frame: pl.DataFrame) -> pl.DataFrame:
    cell = pl.all().str.strip_chars()
    return frame.select(pl.when(cell != "").then(cell))


def _sample_rows(sample: str, separator: str) -> list[list[str]]:
    lines = [line + "\n" for line in sample.split("\n", 20 * SAMPLE_ROWS)[: 20 * SAMPLE_ROWS] if line.strip()]
    if separator == "::":
        return [line.split(separator) for line in lines[:SAMPLE_ROWS]]
    if separator == " ":
        return [line.split() for line in lines[:SAMPLE_ROWS]]
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return [row for _, row in zip(range(SAMPLE_ROWS), rows, strict=False)]


def _choose_separator(sample: str, known: Set[str]) -> str:
    """The one that shows the most known headings; failing that, the one that gives the most even rows."""

    def merit(separator: str) -> tuple[int, float, int]:
        rows = _sample_rows(sample, separator)
        split = [row for row in rows if len(row) > 1]
        if not split:
            return 0, 0, 0
        width, count = Counter(map(len, split)).most_common(1)[0]
        headings = max(len(known & set(map(name_key, row))) for row in split)
        return headings if headings > 1 else 0, (len(split) + count) / (2 * len(rows)), width

    best = max(_SEPARATORS, key=merit)
    headings, evenness, _ = merit(best)
    if headings or evenness > 0.5:
        return best
    if merit(" ")[1] > 0.9:
        return " "
    return best if best in sample.partition("\n")[0] else ","


def _quotes_are_text(data: bytes, mark: str) -> bool:
    """Between tabs or pipes, a phrase in quotes is a phrase unless something shows a CSV writer's hand."""
    if mark not in "\t|" or b'"' in data[: data.find(b"\n")] or b'""' in data:
        return False
    sep = re.escape(mark)
    needs_quotes = f'(?<![^{sep}\\n]) *"[^",{sep}\\n]*+[,{sep}\\n][^"]*+" *(?![^{sep}\\n])'
    return re.search(needs_quotes.encode(), data) is None


def _with_regular_quotes(name: str, data: bytes, mark: str) -> bytes:
    """Quote the cells in which a quotation mark is text, as in `27" screen` or `"wool socks" red`."""
    sep = f"\\x{ord(mark):02x}"
    regular_cell = f'(?:{_QUOTED}|[^"{sep}\\n]*)'
    if pl.Series([data]).cast(pl.String).str.contains(f"^{regular_cell}(?:[{sep}\\n]{regular_cell})*$")[0]:
        return data

    def requote(cell: re.Match[bytes]) -> bytes:
        if cell[1]:
            return cell[1]
        if mark in ",;" and cell[0].lstrip().startswith(b'"') and cell[0].count(b'"') == 1:
            line = data.count(b"\n", 0, cell.start()) + 1
            raise TunerError(
                f"{name}:{line}: a quotation mark opens a cell and none closes it. Mend the row."
            )
        return b'"' + cell[0].replace(b'"', b'""') + b'"'

    any_cell = f'(?<![^{sep}\\n])(?: *+({_QUOTED}) *(?![^{sep}\\n])|[^"{sep}\\n]*+"[^{sep}\\n]*)'
    return re.sub(any_cell.encode(), requote, data)


def _split(name: str, data: bytes, mark: str, quoted: bool) -> pl.DataFrame:
    """The parser needs the width first, and finds it beyond the opening rows only at some cost."""

    def widths(text: bytes) -> pl.Series:
        cells = pl.Series([text]).cast(pl.String).str.replace_all(_QUOTED, "") if quoted else None
        rows = pl.read_lines(text).to_series() if cells is None else cells.str.split("\n").explode()
        return rows.str.count_matches(mark, literal=True) + 1

    def parse(row_widths: pl.Series) -> pl.DataFrame:
        row = row_widths.arg_max() or 0
        width = row_widths[row]
        if width > MAX_COLUMNS or width * data.count(b"\n") > len(data) + _SPARE_CELLS:
            raise TunerError(f"{name}: row {row + 1} has {width:,} cells, too many for this table. Mend it.")
        return pl.read_csv(
            data,
            has_header=False,
            separator=mark,
            quote_char='"' if quoted else None,
            schema={str(place + 1): pl.String for place in range(width)},
            missing_columns="insert",
        )

    try:
        return parse(widths(data[:_SAMPLE_BYTES].decode(errors="ignore").encode()))
    except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):
        return parse(widths(data))
