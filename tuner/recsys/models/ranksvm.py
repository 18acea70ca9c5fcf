"""Learning to rank with one small model for each user."""

from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from tuner.errors import TunerError
from tuner.recsys.histories import Histories
from tuner.recsys.machine import CORES
from tuner.recsys.models.base import Model, setting
from tuner.recsys.products import sparse_times_dense, transpose

_NEWTON_STEPS = 100
_LIGHTGBM_GROUP_LIMIT = 10_000


@dataclass
class RankSVM(Model):
    """Learns to tell a user's items from the rest, by their similarity to each item that the user has.

    w_v = |I(u) ∩ I(v)| · |I(v)|^(−2α) weighs each training user v. Item j's feature for the user's item i
    is (0.1 + |U(i)|)^(−β) · (0.1 + |U(j)|)^(β−1) · Σ w_v over the users who have both.
    """

    ranker: str = setting("svm", choices=("svm", "lightgbm", "xgboost"))
    alpha: float = setting(0.6, high=2, search=(0.2, 1))
    beta: float = setting(0.3, high=1, search=(0.05, 0.9))
    c: float = setting(1.0, low=1e-6, high=1e6, search=(0.01, 100))
    trees: int = setting(30, low=1, high=10_000, search=(5, 100))

    def __post_init__(self) -> None:
        if self.ranker != "svm":
            _extra(self.ranker)

    def memory(self, train: Histories) -> float:
        longest = float(train.lengths.max())
        return CORES * longest * (20 * train.item_count + 8 * len(train) + 24 * longest)

    def idle_settings(self, train: Histories) -> set[str]:
        return {"trees"} if self.ranker == "svm" else {"c"}

    def fit(self, train: Histories, seed: int) -> None:
        self._seed = seed % 2**31
        self._by_item = transpose(train.matrix())
        self._user_weights = train.lengths ** (-2.0 * self.alpha)
        self._own_scales = (0.1 + train.popularity) ** -self.beta
        self._other_scales = (0.1 + train.popularity) ** (self.beta - 1)

    def features(self, items: NDArray) -> NDArray:
        """A row for each item of the catalogue, and a column for each of the user's `items`."""
        holders = self._by_item[items]
        columns = np.repeat(np.arange(len(items)), np.diff(holders.indptr))
        weights = np.bincount(holders.indices, minlength=holders.shape[1]) * self._user_weights
        # Columns are padded to whole vector registers.
        votes = np.zeros((holders.shape[1], -(-len(items) // 8) * 8), np.float32)
        votes[holders.indices, columns] = weights[holders.indices] * self._own_scales[items][columns]
        return sparse_times_dense(self._by_item, votes)[:, : len(items)] * self._other_scales[:, None]

    def score(self, users: Histories) -> NDArray:
        rank = {"svm": self._svm, "lightgbm": self._lightgbm, "xgboost": self._xgboost}[self.ranker]
        scores = np.zeros((len(users), users.item_count), np.float32)
        for user in np.flatnonzero(users.lengths):
            items = users.items[users.starts[user] : users.starts[user + 1]]
            labels = np.zeros(users.item_count)
            labels[items] = 1
            scores[user] = rank(self.features(items), labels)
        return scores

    def _svm(self, features: NDArray, labels: NDArray) -> NDArray:
        return _svm_decisions(np.column_stack([features, np.ones(len(labels))]), 2 * labels - 1, self.c)

    def _lightgbm(self, features: NDArray, labels: NDArray) -> NDArray:
        lightgbm = _extra("lightgbm")
        # A catalogue too large for one of LightGBM's groups is dealt into as few as will hold it.
        groups = np.arange(len(labels)) % -(-len(labels) // _LIGHTGBM_GROUP_LIMIT)
        order = np.argsort(groups, kind="stable")
        options = {"objective": "lambdarank", "num_leaves": 8, "min_data_in_leaf": 5, "max_bin": 63}
        options |= {"num_threads": 1, "verbosity": -1, "seed": self._seed, "force_col_wise": True}
        data = lightgbm.Dataset(features[order], labels[order], group=np.bincount(groups), params=options)
        return lightgbm.train(options, data, self.trees).predict(features, num_threads=1)

    def _xgboost(self, features: NDArray, labels: NDArray) -> NDArray:
        xgboost = _extra("xgboost")
        options = {"objective": "rank:pairwise", "lambdarank_pair_method": "mean", "max_depth": 3, "eta": 0.1}
        options |= {"min_child_weight": 0, "max_bin": 64, "nthread": 1, "seed": self._seed}
        data = xgboost.DMatrix(features, labels, group=[len(labels)], nthread=1)
        return xgboost.train(options, data, self.trees).predict(data)


def _extra(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise TunerError(
            f'ranker={name} needs an optional extra. In a clone of tuner, run: pip install ".[{name}]"'
        ) from error


def _svm_decisions(features: NDArray, signs: NDArray, c: float) -> NDArray:
    """Decision values at the minimum of ‖w‖²/2 + c·Σ max(0, 1 − sign·x·w)², by Newton's method.

    The loss is quadratic while the same rows lie inside the margin, so a full step that keeps them is exact
    (Keerthi and DeCoste 2005).
    """

    def loss(weights: NDArray, decisions: NDArray) -> float:
        shortfall = (1 - signs * decisions).clip(min=0)
        return weights @ weights / 2 + c * (shortfall @ shortfall)

    weights, decisions = np.zeros(features.shape[1]), np.zeros(len(signs))
    inside = np.ones(len(signs), bool)
    hessian = features.T @ features + np.eye(len(weights)) / (2 * c)
    for _ in range(_NEWTON_STEPS):
        goal = np.linalg.solve(hessian, (signs * inside) @ features)
        reached = features @ goal
        if np.array_equal(signs * reached < 1, inside):
            return reached
        before = loss(weights, decisions)
        while loss(goal, reached) > before and np.abs(goal - weights).max() > 1e-12:
            goal, reached = (goal + weights) / 2, (reached + decisions) / 2
        weights, decisions, was_inside, inside = goal, reached, inside, signs * reached < 1
        entered, left = features[inside & ~was_inside], features[was_inside & ~inside]
        hessian += entered.T @ entered - left.T @ left
    return decisions
