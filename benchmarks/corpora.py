"""The public search collections, indexed and ready to tune."""

import csv
import gzip
import json
import os
import random
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import tuner
from benchmarks.support import require_data
from tuner.judgements import QUERY_COLUMNS, Judgements, query_cells
from tuner.solr.indexing.collections import Collection
from tuner.tables import frame_of, write_csv

SMALL = ("cranfield", "cystic-fibrosis", "cacm")


@contextmanager
def server(**options: Any) -> Iterator[str]:
    """A Solr of its own, or for plain options the one that TUNER_TEST_SOLR names."""
    if not options and (url := os.environ.get("TUNER_TEST_SOLR")):
        yield url
    else:
        with tuner.LocalSolr(**options) as local:
            yield local.url


@contextmanager
def indexed(solr: str, documents: Any, **options: Any) -> Iterator[str]:
    """A collection that lasts for the block. `documents` may be the name of a public collection."""
    url = f"{solr}/benchmark_{os.urandom(4).hex()}"
    source = documents_file(documents) if isinstance(documents, str) else documents
    try:
        yield tuner.index(source, url, **options).url
    finally:
        Collection(tuner.Solr(url)).delete()


def documents_file(name: str) -> Path:
    return require_data(f"search/{name}") / "documents.jsonl.gz"


@cache
def as_written(name: str) -> Judgements:
    return tuner.read_judgements(next(require_data(f"search/{name}").glob("*jud*.csv*")), warn=False)


@cache
def judged(name: str) -> Judgements:
    """The queries in lower case without punctuation, so that every method can send them as they are."""
    return Judgements(
        replace(query, text=" ".join(re.findall(r"\w+", (query.text or "").lower())))
        for query in as_written(name).queries
    )


def sample(judgements: Judgements, size: int, seed: int = 0, per_group: int = 2) -> Judgements:
    """`size` queries at random, with at most `per_group` from any group: MSRD-2000 is such a sample."""
    order = random.Random(seed).sample(range(len(judgements)), len(judgements))
    seen: Counter[str] = Counter()
    chosen = []
    for position in order:
        seen[judgements.groups[position]] += 1
        if seen[judgements.groups[position]] <= per_group:
            chosen.append(position)
    return judgements.take(sorted(chosen[:size]))


def write_judgements(judgements: Judgements, path: Path) -> Path:
    rows = (
        [*query_cells(query).values(), doc_id, grade]
        for query in judgements.queries
        for doc_id, grade in query.grades.items()
    )
    write_csv(path, frame_of([*QUERY_COLUMNS, "doc_id", "grade"], rows))
    return path


def documents(name: str) -> Iterator[dict[str, Any]]:
    if name == "dice-jobs":
        with (require_data("search/dice-jobs") / "jobs.csv").open(encoding="utf-8") as file:
            for number, row in enumerate(csv.DictReader(file)):
                yield {"id": str(number), **row, "jobSkills": row["jobSkills"].split("|")}
    else:
        with gzip.open(documents_file(name)) as file:
            yield from map(json.loads, file)


def for_mixed_schema(document: dict[str, Any]) -> dict[str, Any]:
    """The title stemmed, unstemmed, with synonyms and as a string; the other text stemmed or with synonyms."""
    mixed = {"sku": document["id"]}
    for name, value in document.items():
        if name == "geoCode":
            mixed[name] = value
        elif isinstance(value, int | float):
            mixed[f"{name}_f"] = value
        elif name in ("title", "jobTitle"):
            mixed |= {f"title_{analysis}": value for analysis in ("en", "plain", "syn", "s")}
        elif name != "id":
            mixed[f"{name}_{'syn' if name in ('overview', 'abstract', 'text') else 'en'}"] = value
    return mixed


def large_collection(size: int = 500_000) -> Iterator[dict[str, Any]]:
    """MSRD's films, among invented ones that are made of their words and compete for the same queries."""
    films = [
        {name: film[name] for name in ("id", "title", "overview", "director", "votes") if name in film}
        for film in documents("msrd")
    ]
    words = {name: " ".join(film.get(name, "") for film in films).split() for name in ("title", "overview")}
    draw = random.Random(0)
    yield from map(for_mixed_schema, films)
    for number in range(size - len(films)):
        invented = {
            "id": f"invented-{number}",
            "title": " ".join(draw.choices(words["title"], k=draw.randint(2, 5))),
            "overview": " ".join(draw.choices(words["overview"], k=draw.randint(8, 30))),
            "director": draw.choice(films).get("director", ""),
            "votes": draw.choice(films)["votes"] // 10,
        }
        yield for_mixed_schema(invented)
