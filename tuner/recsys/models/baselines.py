"""The baselines that any other model has to beat."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tuner.recsys.histories import Histories
from tuner.recsys.models.base import Model, Predictions, RatingModel, both_known, or_zero, ratings_of, setting


@dataclass
class Random(Model):
    """A seeded shuffle for each user."""

    def fit(self, train: Histories, seed: int) -> None:
        self._seed = seed

    def score(self, users: Histories) -> NDArray:
        scores = np.empty((len(users), users.item_count), np.float32)
        for row, user in zip(scores, users.users, strict=True):
            np.random.default_rng([self._seed, user, 1]).random(dtype=np.float32, out=row)
        return scores


@dataclass
class Popular(Model):
    """The share of training users who have the item."""

    def fit(self, train: Histories, seed: int) -> None:
        self._shares = (train.popularity / len(train)).astype(np.float32)

    def score(self, users: Histories) -> NDArray:
        return np.tile(self._shares, (len(users), 1))


@dataclass
class Bias(RatingModel):
    """μ + b_u + b_i, by alternating damped means of the residuals (Koren 2010)."""

    user_reg: float = setting(5.0, search=(0.1, 100))
    item_reg: float = setting(3.0, search=(0.1, 100))
    epochs: int = setting(10, low=1, high=10_000)

    def fit(self, train: Histories, seed: int) -> None:
        ratings, weights = ratings_of(train), train.confidences
        self._mean = float(np.average(ratings.astype(float), weights=weights))
        confidence, weighted = train.matrix(weights), train.matrix(weights * (ratings - self._mean))
        user_totals, item_totals = weighted.sum(axis=1), weighted.sum(axis=0)
        user_weights, item_weights = confidence.sum(axis=1), confidence.sum(axis=0)
        user_biases = np.zeros(len(train), np.float32)
        for _ in range(self.epochs):
            self._item_biases = _damped(item_totals - user_biases @ confidence, item_weights + self.item_reg)
            user_biases = _damped(user_totals - confidence @ self._item_biases, user_weights + self.user_reg)

    def _user_levels(self, users: Histories) -> NDArray:
        """μ + b_u, which is the same sum for a training user and a new one."""
        residuals = ratings_of(users) - self._mean - self._item_biases[users.items]
        totals = np.bincount(users.owners, users.confidences * residuals, len(users))
        weights = np.bincount(users.owners, users.confidences, len(users))
        return self._mean + _damped(totals, weights + self.user_reg)

    def score(self, users: Histories) -> NDArray:
        return self._user_levels(users)[:, None] + self._item_biases

    def predict(self, users: Histories, owners: NDArray, items: NDArray) -> Predictions:
        ratings = self._user_levels(users)[owners] + or_zero(self._item_biases, items)
        return Predictions(ratings, both_known(users, owners, items))


def _damped(totals: NDArray, weights: NDArray) -> NDArray:
    return (totals / np.where(weights > 0, weights, 1)).astype(np.float32)
