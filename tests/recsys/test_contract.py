"""What every built-in model must do. A new model joins by being in the table."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.recsys import halves, random_ratings, table, task_of
from tuner import recommend
from tuner.recsys.histories import NEW
from tuner.recsys.models import MODELS
from tuner.recsys.models.base import UNKNOWN
from tuner.recsys.specs import default_specs, parse_spec

VARIANTS = ["item-knn:implicit=true", "user-knn:implicit=true", "mf-sgd:biases=false", "mf-als:biases=false"]
VARIANTS += ["ease:decay=0.1", "ranksvm:ranker=lightgbm,trees=5", "ranksvm:ranker=xgboost,trees=5"]
SMALL_DATA = {"implicit-als": "implicit-als:factors=2,reg=1", "svdpp": "svdpp:epochs=80"}
ALL = [SMALL_DATA.get(name, name) for name in MODELS] + VARIANTS
PERSONAL = [spec for spec in ALL if spec not in ("random", "popular", "bias")]
TASK = task_of(*halves(random_ratings()))


@pytest.fixture(autouse=True)
def extras(request):
    for extra in ("lightgbm", "xgboost"):
        if extra in request.node.name:
            pytest.importorskip(extra)


def fitted(spec, seed=0):
    model = parse_spec(spec).build()
    model.fit(TASK.train, seed)
    return model


def checkerboard(spec, users):
    """Users like the items of their own parity. Each has yet to meet one of those, and some others."""
    rates = parse_spec(spec).build().predicts_ratings(TASK.train)
    cells = [(u, i) for u in users for i in range(24) if i != u % 24 and (i - u) % 24 not in (1, 3, 5)]
    rows = [(u, i, 5 if (u + i) % 2 == 0 else 1, i) for u, i in cells]
    return table([row for row in rows if rates or row[2] == 5])


@pytest.mark.parametrize("spec", PERSONAL)
def test_finds_the_missing_square_for_old_and_new_users(spec):
    train, history = checkerboard(spec, range(48)), checkerboard(spec, range(100, 104))
    lists = recommend(train, spec, history=history, users=[0, 1, 2, 100, 101, 102], k=1).to_frame()
    assert list(lists["item"]) == ["0", "1", "4", "5", "6", "2"]


@pytest.mark.parametrize("spec", ALL)
def test_a_batch_scores_as_its_users_do_alone(spec):
    model, users = fitted(spec), TASK.train.take(slice(5))
    users = replace(users, rows=np.array([0, NEW, 2, NEW, NEW]))
    together = model.score(users)
    assert together.shape == (5, TASK.train.item_count) and together.dtype == np.float32
    alone = np.vstack([model.score(users.take(slice(n, n + 1))) for n in range(5)])
    np.testing.assert_allclose(together, alone, atol=2e-4)


@pytest.mark.parametrize("spec", ALL)
def test_a_seed_repeats_and_a_second_fit_forgets_the_first(spec):
    other = task_of(*halves(random_ratings(50, 20, seed=1)))
    model, users = parse_spec(spec).build(), TASK.train.take(slice(3))
    model.fit(other.train, 5)
    model.score(other.train.take(slice(1)))
    model.fit(TASK.train, 0)
    np.testing.assert_array_equal(model.score(users), fitted(spec).score(users))


@pytest.mark.parametrize("spec", ALL)
def test_lists_hold_no_known_item_and_an_empty_history_gets_the_most_popular(spec):
    rows = random_ratings()
    lists = (
        recommend(rows, spec, users=["u1", "stranger"], k=100).to_frame().groupby("user")["item"].agg(list)
    )
    assert sorted(lists["u1"]) == sorted(set(rows["item"]) - set(rows[rows.user == "u1"]["item"]))
    assert rows["item"].value_counts()[lists["stranger"]].is_monotonic_decreasing


@pytest.mark.parametrize("spec", [spec for spec in ALL if "ranker" not in spec])
def test_one_interaction_is_enough(spec):
    assert len(recommend(table([("a", "x", 4, 1)]), spec, users=["a", "b"]).table) == 1


@pytest.mark.parametrize(
    "spec", [s for s in ALL if "ranker" not in s and parse_spec(s).build().predicts_ratings(TASK.train)]
)
def test_predictions_are_the_scores_and_an_unknown_item_gets_a_fallback(spec):
    model, users = fitted(spec), TASK.train
    owners, items = np.divmod(np.arange(len(users) * users.item_count), users.item_count)
    np.testing.assert_allclose(
        model.predict(users, owners, items).ratings, model.score(users).ravel(), atol=1e-4
    )
    ratings, informed = model.predict(users, np.array([0]), np.array([UNKNOWN]))
    assert abs(ratings[0] - users.ratings.mean()) < 1 and not informed[0]


def test_defaults_read_back_as_they_are_listed():
    for spec in default_specs():
        assert parse_spec(str(spec)).build() == MODELS[spec.name]()
