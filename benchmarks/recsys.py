"""Recommenders: published figures, speed beside the peers, tuning and scale.

python -m benchmarks.recsys [PART...]
"""

import json
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import tuner
from benchmarks.support import TUNER, print_table, require_data, time_process

PEERS = [sys.executable, Path(__file__).with_name("recsys_peers.py")]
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
RACE_HEADER = [
    "Job",
    "Score",
    "Peer's score",
    "Fit and predict",
    "Peer",
    "Command",
    "First run",
    "Peer's script",
    "Peak MB",
]


def split_777() -> dict[str, Path]:
    folder = require_data("ratings/ml-1m/split-777")
    names = {"train": "train", "history": "test-input", "test": "test-target"}
    names |= {"validation_history": "validation-input", "validation": "validation-target"}
    return {role: folder / f"{name}.csv.gz" for role, name in names.items()}


def _flags(options: Mapping[str, object]) -> list[object]:
    return [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", value)]


def _race(
    job: str, model: str, metric: str, options: Mapping[str, object], peer: Sequence[object]
) -> list[object]:
    """The whole command, first with no compiled kernels; then the Python call, once they are loaded."""
    command = [*TUNER, "recsys", "evaluate", "--model", model, "--metric", metric, *_flags(options), "--json"]
    with tempfile.TemporaryDirectory() as cache:
        first, later = (time_process(command, {"NUMBA_CACHE_DIR": cache}) for _ in range(2))
    tuner.evaluate_recommenders(_tiny(), models=model, metrics=metric)
    ours = tuner.evaluate_recommenders(models=model, metrics=metric, **options).models[model]
    script = time_process([*PEERS, *peer])
    theirs = json.loads(script.output)

    def against(seconds: float, peer_seconds: float) -> str:
        return f"{seconds:.2f} s ({peer_seconds / seconds:.1f}x)"

    return [
        job,
        f"{ours.metrics[metric]:.4f}",
        f"{theirs['score']:.4f}",
        against(ours.seconds, theirs["seconds"]),
        f"{theirs['seconds']:.2f} s",
        against(later.seconds, script.seconds),
        against(first.seconds, script.seconds),
        f"{script.seconds:.2f} s",
        f"{later.megabytes:.0f} / {script.megabytes:.0f}",
    ]


def _tiny() -> pl.DataFrame:
    return _synthetic(30, 50, 10).with_columns(rating=pl.col("item") % 5)


def _synthetic(users: int, items: int, each: int) -> pl.DataFrame:
    """`each` distinct items a user: half by overall popularity, and half by that within the user's taste."""
    random = np.random.default_rng(0)
    shares = 1 / (np.arange(items) + 20) ** 0.8
    draws = random.choice(items, (users, 2 * each), p=shares / shares.sum()).astype(np.int32)
    draws[:, ::2] = (draws[:, ::2] + random.integers(50, size=(users, 1)) * (items // 50)) % items
    rows = pl.DataFrame(
        {"user": np.repeat(np.arange(users, dtype=np.int32), 2 * each), "item": draws.ravel()}
    )
    return rows.unique(maintain_order=True).filter(pl.int_range(pl.len()).over("user") < each)


def _movielens(size: str) -> pl.DataFrame:
    layout = {"separator": "\t", "has_header": False} if size == "100K" else {}
    rows = pl.read_csv(require_data(MOVIELENS[size]), **layout)[:, :3]
    return rows.rename(dict(zip(rows.columns, ("user", "item", "rating"), strict=True)))


def ranksvm(scratch: Path) -> None:
    files = {role: split_777()[role] for role in ("train", "history", "test")}
    found = tuner.evaluate_recommenders(
        **files, models="ranksvm", metrics=list(RANKSVM_FIGURES), convention="capped"
    )
    worst = max(abs(found.models["ranksvm"].metrics[name] - value) for name, value in RANKSVM_FIGURES.items())
    row = _race("ranksvm, nDCG@10", "ranksvm", "ndcg@10", files, ["ranksvm", *files.values()])
    print_table(
        f"RankSVM beside a scikit-learn loop; the 16 figures differ by at most {worst:.6f}",
        RACE_HEADER,
        [row],
    )


def rmse(size: str, scratch: Path) -> None:
    found = tuner.evaluate_recommenders(
        require_data(MOVIELENS[size]), models=list(SURPRISE_RMSE), metrics="rmse", folds=5
    )
    rows = [
        [name, f"{model.metrics['rmse']:.4f}", SURPRISE_RMSE[name][size == "1M"], f"{model.seconds:.1f}"]
        for name, model in found.models.items()
    ]
    print_table(
        f"Five-fold RMSE on MovieLens {size}", ["Model", "RMSE", "Surprise's published", "Seconds"], rows
    )


def _write_split(rows: pl.DataFrame, scratch: Path) -> dict[str, Path]:
    """80/20 at random. Every user's first row is trained on, since a peer cannot serve a user without one."""
    is_test = pl.Series(np.random.default_rng(0).random(len(rows)) < 0.2) & ~rows["user"].is_first_distinct()
    files = {"train": scratch / "train.csv", "test": scratch / "test.csv"}
    rows.filter(~is_test).write_csv(files["train"])
    rows.filter(is_test).write_csv(files["test"])
    return files


def surprise(size: str, jobs: Sequence[tuple[str, bool, int]], scratch: Path) -> None:
    """Each job is a model, whether it runs five folds, and its epochs. The rest are Surprise's defaults."""
    _movielens(size).write_csv(ratings := scratch / "ratings.csv")
    split = _write_split(_movielens(size), scratch)
    rows = []
    for name, five_folds, epochs in jobs:
        settings = {
            "mf-sgd": f"factors=100,learning_rate=0.005,reg=0.02,init=0.1,epochs={epochs}",
            "svdpp": f"factors=20,learning_rate=0.007,reg=0.02,init=0.1,epochs={epochs}",
            "item-knn": "neighbours=40,shrinkage=100",
        }[name]
        options = {"ratings": ratings, "folds": 5} if five_folds else split
        job = f"{name}, {'five folds' if five_folds else '80/20'}" + (f", {epochs} epochs" if epochs else "")
        peer = ["surprise", name, epochs, *([ratings] if five_folds else split.values())]
        rows.append(_race(job, f"{name}:{settings}", "rmse", options, peer))
    print_table(f"RMSE beside Surprise on MovieLens {size}", RACE_HEADER, rows)


def _race_implicit(job: str, rows: pl.DataFrame, alpha: float, reg: float, scratch: Path) -> list[object]:
    files = _write_split(rows, scratch)
    model = f"implicit-als:factors=64,reg={reg},alpha={alpha},epochs=15"
    return _race(job, model, "ndcg@10", files, ["implicit", *files.values(), 64, reg, alpha, 15])


def implicit(scratch: Path) -> None:
    plays = pl.read_csv(require_data("ratings/lastfm-2k/user_artists.dat"), separator="\t")
    plays = plays.rename({"userID": "user", "artistID": "item", "weight": "count"})
    rows = [
        _race_implicit("MovieLens 100K", _movielens("100K").drop("rating"), 2, 20, scratch),
        _race_implicit("Last.fm", plays, 0.01, 20, scratch),
        _race_implicit("MovieLens 1M", _movielens("1M").drop("rating"), 2, 20, scratch),
    ]
    print_table("implicit-als beside the implicit package, nDCG@10", RACE_HEADER, rows)


def tuning(scratch: Path) -> None:
    models = [part for name in ("popular", "item-knn:implicit=true", "ease") for part in ("--model", name)]
    run = time_process(
        [*TUNER, "recsys", "tune", *_flags(split_777()), *models, "--convention", "capped", "--json"]
    )
    found = json.loads(run.output)
    rows = [
        [model["tuned"]["model"], f"{model['tuned']['validation']:.4f}", f"{model['metrics']['ndcg@10']:.4f}"]
        for model in found["models"].values()
    ]
    title = f"Tuning on the validation users picked {found['best_model']} in {run.seconds:.0f} s"
    print_table(title, ["Model", "Validation nDCG@10", "Test nDCG@10"], rows)


def scale(scratch: Path) -> None:
    rows = _synthetic(100_000, 20_000, 100)
    rows.write_csv(ratings := scratch / "ratings.csv")
    common = ["--ratings", ratings, "--model", "implicit-als"]
    commands = {
        "evaluate": ["evaluate", *common, "--metric", "ndcg@10,coverage@10", "--json"],
        "recommend": ["recommend", *common, "--out", scratch / "lists.csv"],
    }
    runs = {name: time_process([*TUNER, "recsys", *command]) for name, command in commands.items()}
    users = {
        "evaluate": json.loads(runs["evaluate"].output)["counts"]["test_users"],
        "recommend": pl.read_csv(scratch / "lists.csv")["user"].n_unique(),
    }
    print_table(
        f"implicit-als on {len(rows):,} synthetic interactions with {rows['item'].n_unique():,} items",
        ["Command", "Users ranked", "Seconds", "Peak MB"],
        [
            [name, f"{users[name]:,}", f"{run.seconds:.1f}", f"{run.megabytes:.0f}"]
            for name, run in runs.items()
        ],
    )


PARTS: dict[str, Callable[[Path], None]] = {
    "ranksvm": ranksvm,
    "rmse-100k": partial(rmse, "100K"),
    "rmse-1m": partial(rmse, "1M"),
    "surprise-100k": partial(
        surprise, "100K", [("mf-sgd", True, 20), ("svdpp", False, 20), ("item-knn", True, 0)]
    ),
    # Surprise's SVD++ takes minutes for 20 epochs here, so both sides run 2.
    "surprise-1m": partial(surprise, "1M", [("mf-sgd", False, 20), ("svdpp", False, 2)]),
    "surprise-1m-knn": partial(surprise, "1M", [("item-knn", False, 0)]),
    "implicit": implicit,
    "tuning": tuning,
    "scale": scale,
}


def main(parts: Sequence[str] = ()) -> None:
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"There is no part {min(unknown)}. Choose from: {', '.join(PARTS)}.")
    for name in parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1:])
