"""Many queries' pools, packed for the kernel."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tuner.metrics import NO_RESULT, Judged, Metric
from tuner.optimize.space import Floats
from tuner.replay.kernel import ALONE, FIRST, LAST, MIDDLE, rank_pools
from tuner.replay.layout import Layout
from tuner.replay.pool import Pool

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_LANES = 64
# Below this many document scores, starting threads costs more than they save.
_WORTH_THREADS = 500_000
_NO_SCORES = np.empty(0, np.float32)


class Ranker:
    """Ranks every pool at any points. Documents are numbered through all the pools, each pool in tie order."""

    def __init__(self, pools: Sequence[Pool], layout: Layout) -> None:
        self._pools, self._layout = pools, layout

        def joined(part: str) -> NDArray[Any]:
            return np.concatenate([getattr(pool, part) for pool in pools])

        counts = np.array([len(pool) for pool in pools])
        self.pool_starts = np.concatenate(([0], np.cumsum(counts)))
        self._entry_starts = np.concatenate(([0], np.cumsum(joined("sizes"), dtype=np.int64)))
        self._slots, self._values = joined("slots"), joined("values")
        self._roles = _roles(joined("groups"), self._entry_starts)
        self._in_tie_order = np.concatenate(
            [
                start + np.argsort(pool.tie_keys, kind="stable")
                for start, pool in zip(self.pool_starts, pools, strict=False)
            ]
        )
        self._tie_places = np.empty(len(self._in_tie_order), np.int32)
        self._tie_places[self._in_tie_order] = np.arange(len(self._tie_places)) - np.repeat(
            self.pool_starts[:-1], counts
        )
        self._grades = np.append(joined("grades")[self._in_tie_order], np.float32(NO_RESULT))
        # A multiplier seldom depends on the query, so each distinct row is raised to its powers only once.
        logs = joined("logs")
        signatures = np.einsum("ij,j->i", logs, np.pi ** np.arange(logs.shape[1]))
        _, distinct, rows = np.unique(signatures, return_index=True, return_inverse=True)
        self._logs, self._multiplier_rows = logs[distinct], rows.astype(np.uint32)

    def scorer(self, metrics: Sequence[Metric], judged: Judged) -> Callable[[Floats], Floats]:
        """A function from points to scores, metrics × points × queries, which uses every core."""
        # Once glibc has freed a block this large, it keeps smaller ones, and a batch need not fault them in anew.
        np.empty(30 * 2**20, np.uint8)
        queries, depth = len(self._pools), max(metric.k or 0 for metric in metrics)

        @cache
        def parts(count: int) -> list[tuple[slice, Judged]]:
            bounds = np.linspace(0, queries, count + 1).astype(int)
            return [
                (slice(low, high), judged.take(range(low, high)))
                for low, high in pairwise(bounds)
                if low < high
            ]

        def score(points: Floats) -> Floats:
            scores = np.empty((len(metrics), len(points), queries))

            def fill(batch: slice, span: slice, their_grades: Judged) -> None:
                grades = self._grades.take(self._top(points[batch], span, depth))
                scores[:, batch, span] = [metric.score(grades, their_grades) for metric in metrics]

            batches = [slice(start, start + _LANES) for start in range(0, len(points), _LANES)]
            if CORES == 1 or len(points) * self.pool_starts[-1] < _WORTH_THREADS:
                for batch in batches:
                    fill(batch, *parts(1)[0])
                return scores
            tasks = [(batch, *part) for part in parts(-(-CORES // len(batches))) for batch in batches]
            with ThreadPoolExecutor(CORES) as workers:
                for task in [workers.submit(fill, *task) for task in tasks]:
                    task.result()
            return scores

        return score

    def rankings(self, point: Floats, depth: int) -> list[list[str]]:
        """Each query's top ids."""
        top = self._top(point[None], slice(0, len(self._pools)), depth)[0]
        return [
            [pool.ids[document] for document in self._in_tie_order[found[found >= 0]] - start]
            for pool, start, found in zip(self._pools, self.pool_starts, top, strict=False)
        ]

    def document_scores(self, point: Floats) -> list[NDArray[np.float32]]:
        """For each pool, the score of each of its documents, in the pool's own order."""
        scores = np.empty(self.pool_starts[-1], np.float32)
        self._top(point[None], slice(0, len(self._pools)), 1, scores)
        return np.split(scores, self.pool_starts[1:-1])

    def _top(
        self, points: Floats, span: slice, depth: int, scores: NDArray[np.float32] = _NO_SCORES
    ) -> NDArray[np.int32]:
        weights, ties, exponents = self._layout.weights(points)
        multipliers = self._logs @ exponents
        np.exp(multipliers.clip(max=80, out=multipliers), out=multipliers)
        top = np.empty((len(points), span.stop - span.start, depth), np.int32)
        rank_pools(
            self.pool_starts[span.start : span.stop + 1].view(np.uint64),
            self._entry_starts.view(np.uint64),
            self._slots.view(np.uint16),
            self._roles,
            self._values,
            self._tie_places,
            self._multiplier_rows,
            weights,
            ties,
            multipliers,
            top,
            scores,
        )
        return top


def _roles(groups: NDArray[Any], entry_starts: NDArray[np.int64]) -> NDArray[np.int8]:
    continues = np.zeros(len(groups) + 1, bool)
    continues[1:-1] = groups[1:] == groups[:-1]
    continues[entry_starts] = False
    return np.array([ALONE, FIRST, LAST, MIDDLE], np.int8)[continues[1:] + 2 * continues[:-1].view(np.int8)]
