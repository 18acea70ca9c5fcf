"""Who did what with which item. Ids are text at the edges, and numbers inside."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

_VALUES = ("ratings", "confidences", "times")


@dataclass(frozen=True)
class Interactions:
    """Rows in the file's order. `users` and `items` are positions in the sorted `user_ids` and `item_ids`."""

    user_ids: pl.Series
    item_ids: pl.Series
    users: NDArray
    items: NDArray
    ratings: NDArray | None = None
    confidences: NDArray | None = None
    times: NDArray | None = None
    """Seconds since 1970, and NaN where a row has none."""

    @classmethod
    def of(cls, users: pl.Series, items: pl.Series, **values: NDArray | None) -> "Interactions":
        user_ids, item_ids = users.unique().sort(), items.unique().sort()
        return cls(user_ids, item_ids, numbers_of(users, user_ids), numbers_of(items, item_ids), **values)

    def __len__(self) -> int:
        return len(self.users)

    def pairs(self) -> NDArray:
        """One number for each row's user and item."""
        return self.users.astype(np.int64) * len(self.item_ids) + self.items

    @property
    def untimed(self) -> int:
        return len(self) if self.times is None else int(np.isnan(self.times).sum())

    def take(self, rows: NDArray | slice) -> "Interactions":
        names = ("users", "items", *_VALUES)
        return replace(
            self, **{name: part[rows] for name in names if (part := getattr(self, name)) is not None}
        )

    def without(self, other: "Interactions") -> "Interactions":
        """The rows whose pair is not in `other`."""
        return self.take(~is_among(self.pairs(), other.pairs())) if len(other) else self

    def plus(self, other: "Interactions") -> "Interactions":
        """With the rows of `other`, which replace any of the same pair. A missing rating is the mean."""
        if not len(other):
            return self
        kept = self.without(other)

        def joined(name: str, filler: float) -> NDArray | None:
            parts = [(len(part), getattr(part, name)) for part in (kept, other)]
            if all(values is None for _, values in parts):
                return None
            return np.concatenate([np.full(n, filler, np.float32) if v is None else v for n, v in parts])

        return replace(
            self,
            users=np.concatenate([kept.users, other.users]),
            items=np.concatenate([kept.items, other.items]),
            ratings=None
            if self.ratings is None
            else joined("ratings", self.ratings.mean() if len(self) else 0),
            confidences=joined("confidences", 1),
            times=joined("times", np.nan),
        )

    def combined(self) -> "Interactions":
        """One row for each pair: its latest. Without ratings, its confidence is the sum over its rows."""
        pairs = self.pairs()
        if np.diff(np.sort(pairs)).all():
            return self
        times = np.zeros(len(self)) if self.times is None else np.nan_to_num(self.times, nan=-np.inf)
        order = np.lexsort((times, pairs))
        ends = np.flatnonzero(np.append(np.diff(pairs[order]), 1))
        counted = self
        if self.ratings is None:
            counts = np.ones(len(self)) if self.confidences is None else self.confidences.astype(float)
            counts[order[ends]] = np.add.reduceat(counts[order], np.append(0, ends[:-1] + 1))
            counted = replace(self, confidences=counts.astype(np.float32))
        return counted.take(np.sort(order[ends]))

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        ids = {"user": self.user_ids.to_numpy()[self.users], "item": self.item_ids.to_numpy()[self.items]}
        values = {"rating": self.ratings, "confidence": self.confidences, "time": self.times}
        return pd.DataFrame(ids | {name: column for name, column in values.items() if column is not None})


def numbers_of(ids: pl.Series, known: pl.Series) -> NDArray:
    """Each id's position in `known`, or -1."""
    return (
        ids.cast(pl.Enum(known), strict=False)
        .to_physical()
        .cast(pl.Int32)
        .fill_null(-1)
        .to_numpy(writable=True)
    )


def with_shared_ids(parts: Sequence[Interactions]) -> list[Interactions]:
    """The same rows, numbered alike."""
    if len(parts) == 1:
        return list(parts)
    user_ids = pl.concat([part.user_ids for part in parts]).unique().sort()
    item_ids = pl.concat([part.item_ids for part in parts]).unique().sort()
    return [
        replace(
            part,
            user_ids=user_ids,
            item_ids=item_ids,
            users=numbers_of(part.user_ids, user_ids)[part.users],
            items=numbers_of(part.item_ids, item_ids)[part.items],
        )
        for part in parts
    ]


def find(keys: NDArray, ordered: NDArray) -> NDArray:
    """Each key's position in the sorted array `ordered`, or -1."""
    if not len(ordered):
        return np.full(keys.shape, -1)
    places = np.searchsorted(ordered, keys).clip(max=len(ordered) - 1)
    return np.where(ordered[places] == keys, places, -1)


def is_among(keys: NDArray, others: NDArray) -> NDArray:
    return find(keys, np.sort(others)) >= 0
