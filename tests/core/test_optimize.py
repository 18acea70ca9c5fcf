import numpy as np
import pytest

from tuner.errors import TunerError
from tuner.optimize import OPTIMIZERS, Choice, Integer, Real, Space, maximise

SPACE = Space([Real("x", 0, 100, log=True, offset=1), Integer("n", 1, 9), Choice("c", ("a", "b"))])


def hill(points):
    return -((np.log1p(points[:, 0]) - np.log(10)) ** 2) - 0.05 * (points[:, 1] - 6) ** 2 + points[:, 2]


@pytest.mark.parametrize(("name", "trials"), [("gbrt", 25), ("gp", 18), ("cma", 200), ("random", 200)])
def test_each_optimizer_climbs_a_hill_whose_top_is_one(name, trials):
    start = SPACE.point({"x": 0, "n": 1, "c": "a"})
    found = maximise(hill, SPACE, name, trials, seed=1, start=start)
    assert name in OPTIMIZERS
    assert len(found.scores) == trials
    assert found.points[0].tolist() == start.tolist()
    assert found.scores.max() > 0.7
    assert SPACE.settings(found.best)["c"] == "b"


@pytest.mark.parametrize("name", ["gbrt", "cma", "random"])
def test_a_seed_repeats_and_unscored_trials_never_win(name):
    def with_a_cliff(points):
        return np.where(points[:, 0] > 9, -np.inf, hill(points))

    first, second = (maximise(with_a_cliff, SPACE, name, 13, seed=3) for _ in range(2))
    assert np.array_equal(first.points, second.points)
    assert np.isinf(first.scores).any()
    assert first.best[0] <= 9


def test_points_survive_the_unit_cube():
    points = SPACE.from_unit(np.random.default_rng(0).random((50, 3)))
    assert SPACE.from_unit(SPACE.to_unit(points)) == pytest.approx(points)
    assert SPACE.settings(SPACE.from_unit(np.zeros(3))) == {"x": 0.0, "n": 1, "c": "a"}


def test_a_misspelt_optimizer_names_the_nearest():
    with pytest.raises(TunerError, match='"gbrt"'):
        maximise(hill, SPACE, "gbdt", 5, seed=0)
