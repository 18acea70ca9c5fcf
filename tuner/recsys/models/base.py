"""The interface that every model shares."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tuner.recsys.histories import Histories

UNKNOWN = -1


@dataclass(frozen=True)
class Setting:
    """The values that a setting takes, and those that `tune` tries: a range, or all the choices."""

    kind: type
    low: float = 0
    high: float = 1e9
    choices: tuple[str, ...] = ()
    search: tuple[float, float] | None = None


def setting(default: Any, kind: type | None = None, **limits: Any) -> Any:
    """Declare a model's dataclass field as a setting. `kind` is needed where the default is None."""
    return field(default=default, metadata={"setting": Setting(kind or type(default), **limits)})


class Predictions(NamedTuple):
    ratings: NDArray
    informed: NDArray
    """False where the rating is only a fallback."""


class Model(ABC):
    """A recommender. Subclasses are dataclasses whose fields are their settings."""

    @abstractmethod
    def fit(self, train: Histories, seed: int) -> None:
        """Learn from `train`, forgetting any earlier fit."""

    @abstractmethod
    def score(self, users: Histories) -> NDArray:
        """A new float32 array of users by items, higher for better. Several threads call this at once."""

    def memory(self, train: Histories) -> float:
        """Roughly the bytes that fitting and scoring need, beyond the data."""
        return 0

    def objection(self, train: Histories) -> str | None:
        """Why the model cannot learn from this data, if it cannot."""
        return None

    def predicts_ratings(self, train: Histories) -> bool:
        return False

    def predict(self, users: Histories, owners: NDArray, items: NDArray) -> Predictions:
        """A rating for each pair of a user and an item, which may be UNKNOWN. `owners` is sorted."""
        raise NotImplementedError

    def idle_settings(self, train: Histories) -> set[str]:
        """Settings that change nothing on this data, which `tune` therefore leaves alone."""
        return set()


class RatingModel(Model):
    """A model whose scores are predicted ratings."""

    def objection(self, train: Histories) -> str | None:
        return "it learns from ratings, and the training data has none" if train.ratings is None else None

    def predicts_ratings(self, train: Histories) -> bool:
        return True


def ratings_of(users: Histories) -> NDArray:
    if users.ratings is None:
        raise ValueError("These histories hold no ratings.")
    return users.ratings


def both_known(users: Histories, owners: NDArray, items: NDArray) -> NDArray:
    return (items != UNKNOWN) & (users.lengths[owners] > 0)


def or_zero(per_item: NDArray, items: NDArray) -> NDArray:
    """Look the items up, with 0 for an UNKNOWN one."""
    return np.where(items == UNKNOWN, 0, per_item[items])
