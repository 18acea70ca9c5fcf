"""The recommender commands beside implicit, Surprise and scikit-learn, at equal settings."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import tuner
from benchmarks import invented
from benchmarks.peers import ALS
from benchmarks.published import MOVIELENS, split_777
from benchmarks.racing import Case, command, race, run_parts, script, sizes
from benchmarks.support import require_data

SIZES = (100_000, 1_000_000, 10_000_000)
TUNING_SIZES = (30_000, 100_000, 1_000_000)
TRIALS = 15
IMPLICIT_ALS = "implicit-als:" + ",".join(f"{name}={value}" for name, value in ALS.items())
# Surprise's defaults, and the epochs of both sides: its SVD++ takes minutes for 20 on a million ratings.
AS_SURPRISE = {
    "mf-sgd": ("factors=100,learning_rate=0.005,reg=0.02,init=0.1,epochs=20", 20),
    "svdpp": ("factors=20,learning_rate=0.007,reg=0.02,init=0.1,epochs=2", 2),
    "item-knn": ("neighbours=40,shrinkage=100", 0),
}
ON_MOVIELENS = f"MovieLens {' / '.join(MOVIELENS)}"


def _movielens(size: str) -> pl.DataFrame:
    layout = {"separator": "\t", "has_header": False} if size == "100K" else {}
    rows = pl.read_csv(require_data(MOVIELENS[size]), **layout)[:, :3]
    return rows.rename(dict(zip(rows.columns, ("user", "item", "rating"), strict=True)))


def _write_split(rows: pl.DataFrame, scratch: Path, held_out: Sequence[str] = ("test",)) -> dict[str, Path]:
    """A fifth at random for each role. A user's first row is trained on, as a peer needs one to serve them."""
    fifths = pl.Series(np.random.default_rng(0).integers(5, size=len(rows)))
    parts = fifths.set(rows["user"].is_first_distinct(), 4).clip(upper_bound=len(held_out))
    files = {role: scratch / f"{role}-{len(rows)}.csv" for role in (*held_out, "train")}
    for number, path in enumerate(files.values()):
        rows.filter(parts == number).write_csv(path)
    return dict(reversed(files.items()))


def _race_evaluate(
    on: str, splits: Iterable[Mapping[str, Path]], model: str, metric: str, peer: str, *arguments: object
) -> None:
    cases = [
        Case(
            command("recsys evaluate", model=model, metric=metric, **files),
            partial(tuner.evaluate_recommenders, models=model, metrics=metric, **files),
            script(*arguments, *files.values()),
        )
        for files in splits
    ]
    name = f"`recsys evaluate`, {model.partition(':')[0]}, {metric}"
    race(name, on, cases, peer, lambda found: found.models[model].metrics[metric], None, compiles=True)


def evaluate(scratch: Path) -> None:
    for on, tables in (
        (sizes(SIZES, "interactions"), map(invented.interactions, SIZES)),
        (ON_MOVIELENS, (_movielens(size).drop("rating") for size in MOVIELENS)),
    ):
        splits = [_write_split(rows, scratch) for rows in tables]
        _race_evaluate(on, splits, IMPLICIT_ALS, "ndcg@10", "implicit", "implicit_evaluate")


def surprise(scratch: Path) -> None:
    splits = [_write_split(_movielens(size), scratch) for size in MOVIELENS]
    for name, (settings, epochs) in AS_SURPRISE.items():
        _race_evaluate(
            ON_MOVIELENS, splits, f"{name}:{settings}", "rmse", "Surprise", "surprise", name, epochs
        )


def ranksvm(scratch: Path) -> None:
    files = {role: split_777()[role] for role in ("train", "history", "test")}
    _race_evaluate("MovieLens 1M", [files], "ranksvm", "ndcg@10", "A scikit-learn loop", "ranksvm")


def recommend(scratch: Path) -> None:
    cases, out = [], scratch / "lists.csv"
    for size in SIZES:
        invented.interactions(size).write_csv(ratings := scratch / f"{size}.csv")
        ours = command("recsys recommend", ratings=ratings, model=IMPLICIT_ALS, out=out)
        call = partial(tuner.recommend, ratings, IMPLICIT_ALS)
        cases.append(Case(ours, call, script("implicit_recommend", ratings, out), partial(out.unlink, True)))
    name = "`recsys recommend`, implicit-als"
    race(name, sizes(SIZES, "interactions"), cases, "implicit", lambda found: len(found.table), compiles=True)


def tune(scratch: Path) -> None:
    cases, model = [], f"implicit-als:factors={ALS['factors']}"
    for size in TUNING_SIZES:
        files = _write_split(invented.interactions(size), scratch, ("test", "validation"))
        ours = command("recsys tune", model=model, trials=TRIALS, **files)
        call = partial(tuner.tune_recommenders, models=model, trials=TRIALS, **files)
        cases.append(Case(ours, call, script("implicit_tune", *files.values(), TRIALS)))
    race(
        f"`recsys tune`, implicit-als, {TRIALS} trials",
        sizes(TUNING_SIZES, "interactions"),
        cases,
        "Optuna and implicit",
        lambda found: found.models[model].metrics["ndcg@10"],
        tolerance=None,
        compiles=True,
    )


if __name__ == "__main__":
    run_parts({part.__name__: part for part in (evaluate, recommend, tune, surprise, ranksvm)})
