"""BEIR: `qrels/<split>.tsv`, with the texts in `queries.jsonl` one folder up."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from tuner.judgements.formats import plain
from tuner.judgements.formats.file import JudgementFile
from tuner.judgements.ratings import Ratings
from tuner.judgements.topics import read_topics


def recognises(file: JudgementFile) -> bool:
    return all(map(file.table.find, ("query-id", "corpus-id", "score"))) and not file.table.find("query")


def read(file: JudgementFile) -> Ratings:
    ratings = plain.read(file)
    folder = Path(file.name).absolute().parent
    nearby = (
        place / name for place in (folder.parent, folder) for name in ("queries.jsonl", "queries.jsonl.gz")
    )
    path = next((path for path in nearby if path.is_file()), None)
    if path is None or "query_id" not in ratings.rows.columns:
        return ratings
    texts = pl.col("query_id").replace_strict(read_topics(path).texts, default=None, return_dtype=pl.String)
    return replace(ratings, rows=ratings.rows.with_columns(query=texts))
