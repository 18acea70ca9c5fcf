"""What models see: each user's items, as a sparse matrix over the catalogue."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

NEW = -1


@dataclass(frozen=True)
class Histories:
    """User `u` has the entries `starts[u]:starts[u + 1]` of the parallel arrays, in rising item order.

    Items are numbered from the most popular in training to the least.
    """

    starts: NDArray
    items: NDArray
    item_count: int
    confidences: NDArray
    ratings: NDArray | None
    times: NDArray | None
    users: NDArray
    """Each user's number in the whole data set."""
    rows: NDArray
    """Each user's row in training, or NEW for one whom a model must serve from this history."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def lengths(self) -> NDArray:
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> NDArray:
        """The user of each entry."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @cached_property
    def popularity(self) -> NDArray:
        """The number of users who have each item."""
        return np.bincount(self.items, minlength=self.item_count)

    def matrix(self, values: NDArray | None = None) -> csr_array:
        """Users by items, holding one value for each entry; 1 by default."""
        cells = (
            np.ones(len(self.items), np.float32) if values is None else values.astype(np.float32, copy=False)
        )
        return csr_array((cells, self.items, self.starts), shape=(len(self), self.item_count))

    def take(self, chosen: slice | NDArray) -> "Histories":
        lengths = self.lengths[chosen]
        starts = starts_of(lengths)
        entries = np.repeat(self.starts[:-1][chosen] - starts[:-1], lengths) + np.arange(starts[-1])
        return Histories(
            starts,
            self.items[entries],
            self.item_count,
            self.confidences[entries],
            None if self.ratings is None else self.ratings[entries],
            None if self.times is None else self.times[entries],
            self.users[chosen],
            self.rows[chosen],
        )


def starts_of(lengths: NDArray) -> NDArray:
    """Where each run begins, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
