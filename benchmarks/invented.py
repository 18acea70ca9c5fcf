"""Seeded inputs of any size: a shop and its judged queries, TREC files, and interactions."""

import random
from collections import defaultdict
from itertools import accumulate, product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

RUN_DEPTH = 1000
_JUDGED_PER_QUERY = 20


def products(count: int) -> list[dict[str, Any]]:
    """Words follow Zipf's law, so that a query matches from a few products to thousands."""
    draw = random.Random(0)
    syllables = [consonant + vowel for consonant, vowel in product("bdfgklmnprtvz", "aiou")]
    vocabulary = draw.sample(["".join(parts) for parts in product(syllables, repeat=3)], 20_000)
    shares = list(accumulate(1 / (rank + 30) for rank in range(len(vocabulary))))

    def words(fewest: int, most: int) -> str:
        return " ".join(draw.choices(vocabulary, cum_weights=shares, k=draw.randint(fewest, most)))

    brands, categories = [words(1, 2) for _ in range(300)], [words(1, 3) for _ in range(80)]
    return [
        {
            "id": f"sku-{number}",
            "title": words(3, 8),
            "brand": draw.choice(brands),
            "category": draw.choice(categories),
            "description": words(20, 100),
            "sales": int(draw.lognormvariate(3, 1.5)),
        }
        for number in range(count)
    ]


def write_shop_judgements(path: Path, catalogue: list[dict[str, Any]], queries: int, seed: int = 0) -> Path:
    """A query is a few words of one title. Products are graded by the share of them in theirs, with noise."""
    draw = random.Random(seed)
    titled = defaultdict(list)
    for one in catalogue:
        for word in one["title"].split():
            titled[word].append(one)
    rows: dict[tuple[str, str], int] = {}
    asked: set[str] = set()
    while len(asked) < queries:
        wanted = draw.choice(catalogue)
        words = draw.sample(wanted["title"].split(), draw.randint(1, 3))
        asked.add(text := " ".join(words))
        near = [one for word in words for one in titled[word][:200]]
        for one in [wanted, *draw.sample(near, min(len(near), _JUDGED_PER_QUERY - 1))]:
            share = len(set(words).intersection(one["title"].split())) / len(words)
            grade = 2 * share + 0.7 * (one["sales"] > 50) + draw.gauss(0, 0.5)
            rows[text, one["id"]] = min(3, max(0, round(grade)))
    columns = ["query", "doc_id", "grade"]
    pl.DataFrame([(*pair, grade) for pair, grade in rows.items()], columns, orient="row").write_csv(path)
    return path


def write_trec_files(folder: Path, queries: int) -> tuple[Path, Path, Path]:
    """Qrels and two runs. About 30 graded documents a query, two thirds of them returned. Some scores tie."""
    draw = np.random.default_rng(0)
    shape = (queries, RUN_DEPTH)
    documents = draw.permuted(draw.integers(0, 8000, shape) + 8000 * np.arange(RUN_DEPTH), axis=1)
    scores = np.sort(draw.gamma(2, 3, shape))[:, ::-1].round(4)
    places = (draw.random((queries, 20)) ** 3 * RUN_DEPTH).astype(int)
    judged = np.hstack(
        [np.take_along_axis(documents, places, axis=1), draw.integers(0, 8000 * RUN_DEPTH, (queries, 10))]
    )

    def write(name: str, doc_numbers: np.ndarray, **columns: Any) -> Path:
        numbers = np.repeat(np.arange(queries), doc_numbers.shape[1])
        ids = "D" + pl.Series(doc_numbers.ravel()).cast(pl.String)
        lines = pl.DataFrame({"query_id": numbers, "Q0": "Q0", "doc_id": ids, **columns})
        path = folder / f"{queries}.{name}"
        lines.unique(["query_id", "doc_id"], keep="first", maintain_order=True).write_csv(
            path, separator=" ", include_header=False
        )
        return path

    ranked = {"rank": np.tile(np.arange(1, RUN_DEPTH + 1), queries), "score": scores.ravel(), "tag": "bm25"}
    return (
        write("qrels", judged, grade=draw.integers(0, 4, judged.size)),
        write("a.run", documents, **ranked),
        write("b.run", np.roll(documents, 1, axis=1), **ranked),
    )


def write_deep_qrels(path: Path, queries: int, depth: int) -> Path:
    draw = np.random.default_rng(0)
    rows = {
        "query": np.repeat(np.arange(queries), depth),
        "round": 0,
        "doc": draw.permutation(10 * queries * depth)[: queries * depth],
        "grade": draw.integers(0, 4, queries * depth),
    }
    pl.DataFrame(rows).write_csv(path, separator=" ", include_header=False)
    return path


def interactions(count: int) -> pl.DataFrame:
    """100 distinct items a user: half by overall popularity, and half by that within the user's taste."""
    draw, each = np.random.default_rng(0), 100
    users, items = count // each, 50 * round(count**0.5 / 8)
    shares = 1 / (np.arange(items) + 20) ** 0.8
    drawn = draw.choice(items, (users, 2 * each), p=shares / shares.sum()).astype(np.int32)
    drawn[:, ::2] = (drawn[:, ::2] + draw.integers(50, size=(users, 1)) * (items // 50)) % items
    rows = pl.DataFrame(
        {"user": np.repeat(np.arange(users, dtype=np.int32), 2 * each), "item": drawn.ravel()}
    )
    return rows.unique(maintain_order=True).filter(pl.int_range(pl.len()).over("user") < each)
