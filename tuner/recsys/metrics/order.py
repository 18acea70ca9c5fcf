"""How far a system's order of each user's test items agrees with the user's own.

A user for whom a metric has no value, such as one with a single test item, is left out of its mean.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tuner.metrics.rankings import positions_within
from tuner.recsys.metrics.scene import PerUser, Scene, ratio


class _Pairs(NamedTuple):
    """Counts of each user's pairs of items."""

    ordered_by_user: NDArray
    ordered_by_system: NDArray
    contradicted: NDArray
    tied_by_system: NDArray
    """Among those that the user ordered."""


def _scored(scene: Scene, wanted: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """The owner of each test pair that has a score, and its two values as ranks without gaps."""
    scores = scene.output.pair_scores
    given = ~np.isnan(scores)
    return (
        scene.truth.task.test_owners[given].astype(np.int64),
        _levels(wanted[given]),
        _levels(scores[given]),
    )


def _levels(values: NDArray) -> NDArray:
    return np.unique(values, return_inverse=True)[1]


def _groups(outer: NDArray, inner: NDArray) -> NDArray:
    """Number the distinct pairs of the two, in rising order."""
    return _levels(outer * (inner.max(initial=0) + 1) + inner)


def _count_pairs(scene: Scene, wanted: NDArray) -> _Pairs:
    owners, wanted, scores = _scored(scene, wanted)

    def tied(groups: NDArray) -> NDArray:
        return scene.truth.per_user((np.bincount(groups)[groups] - 1) / 2, owners)

    by_score = _groups(owners, scores)
    by_both = _groups(by_score, wanted)
    # In the system's order, a pair is contradicted where the user's level falls. Two levels first differ at
    # one bit, so the falls are counted a bit at a time among the items that agree on the higher bits.
    order, contradicted = np.argsort(by_both), np.zeros(len(scene.truth.task.served))
    for bit in range(int(wanted.max(initial=0)).bit_length()):
        groups = _groups(owners, wanted >> (bit + 1))
        rows = order[np.argsort(groups[order], kind="stable")]
        ones = (wanted[rows] >> bit) & 1
        before = np.cumsum(ones) - ones
        before -= before[np.arange(len(rows)) - positions_within(groups[rows])]
        contradicted += scene.truth.per_user(before * (1 - ones), owners[rows])
    every, same_score = tied(owners), tied(by_score)
    return _Pairs(
        every - tied(_groups(owners, wanted)), every - same_score, contradicted, same_score - tied(by_both)
    )


def spearman(scene: Scene, k: None) -> PerUser:
    """Pearson's correlation of the ranks, with tied items sharing their mean rank."""
    owners, wanted, scores = _scored(scene, scene.truth.ratings)

    def middles(groups: NDArray) -> NDArray:
        sizes = np.bincount(groups)
        return (np.cumsum(sizes) - sizes / 2)[groups]

    x, y = (middles(_groups(owners, values)) - middles(owners) for values in (wanted, scores))
    xy, xx, yy = (scene.truth.per_user(product, owners) for product in (x * y, x * x, y * y))
    return PerUser(ratio(xy, np.sqrt(xx * yy)))


def kendall(scene: Scene, k: None) -> PerUser:
    """Tau-b."""
    pairs = _count_pairs(scene, scene.truth.ratings)
    balance = pairs.ordered_by_user - pairs.tied_by_system - 2 * pairs.contradicted
    return PerUser(ratio(balance, np.sqrt(pairs.ordered_by_user * pairs.ordered_by_system)))


def _distance(pairs: _Pairs) -> NDArray:
    return ratio(2 * pairs.contradicted + pairs.tied_by_system, 2 * pairs.ordered_by_user)


def ndpm(scene: Scene, k: None) -> PerUser:
    """(2·contradicted + tied by the system) / (2·pairs that the user ordered) (Yao 1995)."""
    return PerUser(_distance(_count_pairs(scene, scene.truth.ratings)))


def auc(scene: Scene, k: None) -> PerUser:
    """The chance that a relevant test item comes before an irrelevant item.

    The irrelevant ones are the test items below the threshold. Where the test has none, they are all the
    user's other candidates, and a relevant item that training lacks comes after every one of them.
    """
    truth, task = scene.truth, scene.truth.task
    if not truth.relevant.all():
        return PerUser(1 - _distance(_count_pairs(scene, truth.relevant)))
    places = scene.output.places
    ranked = ~np.isnan(places)
    found = truth.per_user(ranked, task.test_owners)
    others = len(task.catalogue) - task.users.lengths - found
    others_ahead = truth.per_user(places[ranked], task.test_owners[ranked]) - found * (found - 1) / 2
    return PerUser(ratio(found * others - others_ahead, np.diff(task.test_starts) * others))
