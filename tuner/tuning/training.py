"""Score trials on one search's queries: by replay where a query has a pool, and on Solr where it has none."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tuner.judgements import Judgements
from tuner.optimize.space import Floats
from tuner.replay.pool import Growth, Pool
from tuner.solr.search import Hits
from tuner.tuning.bench import Bench
from tuner.tuning.live import score_rankings

if TYPE_CHECKING:
    from tuner.replay.ranker import Ranker


class Training:
    """Pools start from the top documents at `first_points`. Without any, every query is live.

    A query that Solr rejects at the baseline is left out.
    """

    def __init__(
        self, bench: Bench, judgements: Judgements, first_points: Floats | None, reason: str = ""
    ) -> None:
        self.bench = bench
        queries = judgements.queries
        growth = [Growth(None, reason)] * len(queries)
        if first_points is not None:
            growth = bench.first_pools(queries, first_points)
        live = [position for position, one in enumerate(growth) if one.pool is None]
        at_baseline = bench.baseline([queries[position] for position in live])
        rejected = {
            position for position, hits in zip(live, at_baseline, strict=True) if isinstance(hits, str)
        }
        kept = [position for position in range(len(queries)) if position not in rejected]
        self.judgements = judgements.take(kept)
        self.agreement: float | None = None
        self._live_scores: dict[bytes, Floats] = {}
        self._hold([growth[position] for position in kept])

    @property
    def live_reasons(self) -> dict[str, int]:
        return dict(Counter(one.reason for one in self._growth if one.pool is None))

    @property
    def pools(self) -> list[Pool]:
        return [one.pool for one in self._growth if one.pool is not None]

    def scores(self, points: Floats) -> Floats:
        """Points × queries. The live queries go to Solr for each point."""
        scores = np.empty((len(points), len(self.judgements)))
        if len(self.replayed):
            scores[:, self._is_replayed] = self.replay(points)
        if len(self._live):
            scores[:, ~self._is_replayed] = [self._score_live(point) for point in points]
        return scores

    def means(self, points: Floats) -> Floats:
        return _weighted_means(self.scores(points), self.judgements.weights)

    def replayed_means(self, points: Floats) -> Floats:
        return _weighted_means(self.replay(points), self.replayed.weights)

    @cached_property
    def replay(self) -> Callable[[Floats], Floats]:
        """From points to points × replayed queries."""
        score = self.ranker.scorer([self.bench.metric], self.replayed.judged())
        return lambda points: score(points)[0]

    def confirm(self, point: Floats, deep: bool) -> bool:
        """Rank at `point` on Solr, note the agreement, and add what pools lack. False if Solr rejects a query.

        Reading `deep`, well past the cut-off, makes the pools right for the settings near `point` too.
        """
        bench, depth = self.bench, self.bench.depth
        if not len(self.replayed):
            return True
        queries, pools = self.replayed.queries, self.pools
        rows = bench.pool_depth if deep else depth
        live = bench.rank(queries, bench.knobs.params(point), rows, "Confirming on Solr")
        failed = [query for query, hits in zip(queries, live, strict=True) if isinstance(hits, str)]
        if any(isinstance(hits, Hits) for hits in bench.baseline(failed)):
            return False
        ranked = zip(live, self.ranker.rankings(point, depth), strict=True)
        answers = {at: (hits.ids, ours) for at, (hits, ours) in enumerate(ranked) if isinstance(hits, Hits)}
        differing = {at for at, (solrs, ours) in answers.items() if list(solrs[:depth]) != ours}
        self.agreement = 1 - len(differing) / len(queries)
        lacking = [
            at
            for at, (solrs, _) in answers.items()
            if at in differing or not set(solrs) <= set(pools[at].ids)
        ]
        grown = bench.grow([queries[at] for at in lacking], [pools[at] for at in lacking], point)
        growth = list(self._growth)
        for position, one in zip(np.flatnonzero(self._is_replayed)[lacking], grown, strict=True):
            growth[position] = one
        self._hold(growth)
        return True

    @cached_property
    def ranker(self) -> "Ranker":
        from tuner.replay.ranker import Ranker

        return Ranker(self.pools, self.bench.capturer.layout)

    def _hold(self, growth: list[Growth]) -> None:
        self._growth = growth
        self._is_replayed = np.array([one.pool is not None for one in growth], dtype=bool)
        self.replayed = self.judgements.take(self._is_replayed)
        self._live = self.judgements.take(~self._is_replayed)
        for stale in ("ranker", "replay"):
            self.__dict__.pop(stale, None)

    def _score_live(self, point: Floats) -> Floats:
        key = point.tobytes() + self._is_replayed.tobytes()
        if key not in self._live_scores:
            bench, queries = self.bench, self._live.queries
            settings = bench.knobs.params(point)
            is_baseline = settings == bench.knobs.baseline_params
            ranked = (
                bench.baseline(queries)
                if is_baseline
                else bench.rank(queries, settings, bench.depth, "Trial")
            )
            self._live_scores[key] = score_rankings(ranked, self._live, bench.metric)
        return self._live_scores[key]


def _weighted_means(scores: Floats, weights: Floats) -> Floats:
    failed = np.isinf(scores).any(axis=1)
    return np.where(failed, -np.inf, np.average(np.nan_to_num(scores, neginf=0), axis=1, weights=weights))
