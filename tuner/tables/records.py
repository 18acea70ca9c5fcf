"""JSON Lines, or a JSON list of objects, as a table."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

import polars as pl

from tuner.errors import TunerError
from tuner.tables.delimited import MAX_COLUMNS, trimmed
from tuner.tables.source import Source, parse_json
from tuner.tables.table import Table

_BATCH = 50_000


def is_json_lines(source: Source) -> bool:
    return re.match(rb"\s*\{[^\n]*\}[ \t]*\n\s*\{", source.data) is not None


def parse_records(source: Source) -> Table:
    """A list or object inside a record stays JSON. In a JSON list, a record's number is its line."""
    frames, lines = [], []
    keys: dict[str, None] = {}
    for batch in record_batches(source.name, numbered_records(source), _BATCH):
        for record in batch.values():
            if not record.keys() <= keys.keys():
                keys.update(dict.fromkeys(record))
        if len(keys) > MAX_COLUMNS:
            raise TunerError(f"{source.name}: the records have over {MAX_COLUMNS:,} keys. Use fewer.")
        columns = {key: [_cell(record.get(key)) for record in batch.values()] for key in keys}
        frames.append(pl.DataFrame(columns, schema=dict.fromkeys(keys, pl.String)))
        lines.append(pl.Series(list(batch), dtype=pl.UInt32))
    if not keys:
        raise TunerError(f"{source.name}: the file holds no records. Export it again.")
    return Table(source.name, trimmed(pl.concat(frames, how="diagonal")), pl.concat(lines))


def numbered_records(source: Source) -> Iterator[tuple[int, Any]]:
    if is_json_lines(source):
        for line, text in enumerate(io.BytesIO(source.data), 1):
            if not text.isspace():
                yield line, parse_json(text.rstrip(), source.name, line)
    else:
        content = source.json()
        yield from enumerate(content if isinstance(content, list) else [content], 1)


def record_batches(
    name: str, records: Iterator[tuple[int, Any]], size: int
) -> Iterator[dict[int, Mapping[str, Any]]]:
    """Records by their lines, `size` at a time. Anything but an object is an error."""
    while batch := dict(islice(records, size)):
        for line, record in batch.items():
            if not isinstance(record, (dict, Mapping)):
                raise TunerError(
                    f'{name}:{line}: expected an object such as {{"id": "42"}}. Mend or remove it.'
                )
        yield batch


def _cell(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
