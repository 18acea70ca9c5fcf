"""BEIR: `qrels/<split>.tsv`, with the texts in `queries.jsonl` one folder up."""

from dataclasses import replace
from pathlib import Path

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
    return ratings if path is None else replace(read_topics(path).fill(ratings), infers_text=True)
