"""Published figures on public data, and the files as they are downloaded."""

import pytest

from benchmarks.published import RANKSVM_FIGURES, SURPRISE_RMSE, split_777
from tuner import evaluate_recommenders, tune_recommenders

pytestmark = pytest.mark.slow


def test_ranksvm_reproduces_the_notebooks_table(data):
    files = {role: split_777()[role] for role in ("train", "history", "test")}
    found = evaluate_recommenders(
        **files, models="ranksvm", metrics=list(RANKSVM_FIGURES), convention="capped"
    )
    assert found.models["ranksvm"].metrics == pytest.approx(RANKSVM_FIGURES, abs=0.0005)


def test_five_fold_rmse_is_at_or_below_surprises(data):
    found = evaluate_recommenders(
        data / "ratings/ml-100k/u.data", models=list(SURPRISE_RMSE), metrics="rmse", folds=5
    )
    for name, (published, _) in SURPRISE_RMSE.items():
        assert found.models[name].metrics["rmse"] <= published


def test_tuning_on_validation_users_beats_ranksvm_by_30_percent(data):
    found = tune_recommenders(**split_777(), models=["popular", "ease"], convention="capped", trials=15)
    assert found.models[found.best].metrics["ndcg@10"] >= 0.143


@pytest.mark.parametrize(
    ("ratings", "items", "rows"),
    [
        ("ml-100k/u.data", "ml-100k/u.item", 100_000),
        ("ml-1m/ratings.csv.gz", "ml-1m/movies.dat", 1_000_209),
        ("ml-latest-small/ratings.csv", "ml-latest-small/movies.csv", 100_836),
    ],
)
def test_movielens_reads_as_it_is(data, ratings, items, rows):
    folder = data / "ratings"
    found = evaluate_recommenders(
        folder / ratings, items=folder / items, models="popular", metrics="categories@10"
    )
    assert found.counts.train_interactions + found.counts.test_interactions == rows
    assert 5 < found.models["popular"].metrics["categories@10"] < 19
