"""Recommenders beside published figures on MovieLens."""

from pathlib import Path

import tuner
from benchmarks.support import print_row, require_data

MOVIELENS = {"100K": "ratings/ml-100k/u.data", "1M": "ratings/ml-1m/ratings.csv.gz"}
SURPRISE_RMSE = {
    "bias": (0.944, 0.909),
    "user-knn": (0.931, 0.895),
    "item-knn": (0.931, 0.895),
    "mf-sgd": (0.934, 0.873),
    "mf-als": (0.934, 0.873),
    "svdpp": (0.919, 0.862),
}
RANKSVM_METRICS = ("recall", "p", "map", "hit", "mrr", "ndcg", "distinct", "entropy")
RANKSVM_TABLE = {
    10: (0.11874, 0.09470, 0.05153, 0.50662, 0.20790, 0.11021, 0.12781, 5.69472),
    100: (0.41134, 0.05833, 0.06523, 0.95530, 0.22744, 0.22326, 0.03303, 6.49351),
}
RANKSVM_FIGURES = {
    f"{name}@{k}": value
    for k, row in RANKSVM_TABLE.items()
    for name, value in zip(RANKSVM_METRICS, row, strict=True)
}


def split_777() -> dict[str, Path]:
    folder = require_data("ratings/ml-1m/split-777")
    names = {"train": "train", "history": "test-input", "test": "test-target"}
    names |= {"validation_history": "validation-input", "validation": "validation-target"}
    return {role: folder / f"{name}.csv.gz" for role, name in names.items()}


def rmse(size: str) -> None:
    names = ("bias", "item-knn", "mf-sgd", "svdpp")
    found = tuner.evaluate_recommenders(require_data(MOVIELENS[size]), models=names, metrics="rmse", folds=5)
    ours = " / ".join(f"{found.models[name].metrics['rmse']:.3f}" for name in names)
    theirs = " / ".join(str(SURPRISE_RMSE[name][size == "1M"]) for name in names)
    print_row(
        f"Five-fold RMSE: {' / '.join(names)}", f"MovieLens {size}", ours, f"Surprise, published: {theirs}"
    )


def ranksvm() -> None:
    files = {role: split_777()[role] for role in ("train", "history", "test")}
    found = tuner.evaluate_recommenders(
        **files, models="ranksvm", metrics=list(RANKSVM_FIGURES), convention="capped"
    )
    worst = max(abs(found.models["ranksvm"].metrics[name] - value) for name, value in RANKSVM_FIGURES.items())
    print_row(
        f"`ranksvm`'s {len(RANKSVM_FIGURES)} published figures", "MovieLens 1M", f"Equal to {worst:.6f}"
    )


def tuning() -> None:
    models = ["popular", "item-knn:implicit=true", "ease"]
    found = tuner.tune_recommenders(**split_777(), models=models, convention="capped")
    ours, theirs = found.models[found.best].metrics["ndcg@10"], RANKSVM_FIGURES["ndcg@10"]
    print_row(
        "Test nDCG@10 after `recsys tune`",
        "That split of MovieLens 1M",
        f"{ours:.3f}, with `{found.best}`",
        f"RankSVM, published: {theirs:.3f}",
        f"{ours - theirs:+.3f}",
    )


if __name__ == "__main__":
    for size in MOVIELENS:
        rmse(size)
    ranksvm()
    tuning()
