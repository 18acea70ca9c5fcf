"""One deep capture that many repeated searches share, and the pieces of a run without its folder."""

import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tuner.judgements import Judgements
from tuner.metrics import parse_metric
from tuner.optimize.space import Floats
from tuner.replay import ranker
from tuner.replay.layout import Layout
from tuner.replay.pool import Pool
from tuner.replay.ranker import Ranker
from tuner.solr.knobs import choose_knobs
from tuner.solr.search import open_searcher
from tuner.tuning.bench import Bench
from tuner.tuning.generalising import DEFAULT_TRIALS, generalise
from tuner.tuning.journal import Journal
from tuner.tuning.searching import Strategy, unlike_points

METRIC = parse_metric("ndcg@10")
DEFAULT = Strategy("auto", DEFAULT_TRIALS, seed=0)


@contextmanager
def open_bench(
    url: str, params: dict[str, Any] | None = None, knobs: Sequence[str] | None = None
) -> Iterator[Bench]:
    searcher = open_searcher(url, params)
    with tempfile.TemporaryDirectory() as folder:
        yield Bench(searcher, choose_knobs(searcher, names=knobs), METRIC, Journal(Path(folder), ""))


@dataclass(frozen=True)
class Captured:
    judgements: Judgements
    pools: Sequence[Pool]
    layout: Layout

    @classmethod
    def of(cls, bench: Bench, judgements: Judgements, further_points: Floats | None = None) -> "Captured":
        """Pools from the points that a run starts with, and any further ones. Live queries are left out."""
        points = unlike_points(bench.knobs, bench.knobs.start)
        if further_points is not None:
            points = np.vstack([points, bench.knobs.rounded(further_points)])
        growth = bench.first_pools(judgements.queries, points)
        replayed = judgements.take([one.pool is not None for one in growth])
        return cls(replayed, [one.pool for one in growth if one.pool is not None], bench.capturer.layout)

    def take(self, chosen: Any) -> "Captured":
        positions = np.arange(len(self.pools))[chosen]
        return Captured(self.judgements.take(positions), [self.pools[at] for at in positions], self.layout)

    def scorer(self) -> Callable[[Floats], Floats]:
        """From points to points × queries."""
        score = Ranker(self.pools, self.layout).scorer([METRIC], self.judgements.judged())
        return lambda points: score(np.asarray(points))[0]

    def fit(self, baseline: Floats, seed: int = 0) -> Floats:
        """What the default search proposes from these queries."""
        knobs, ranking = self.layout.knobs, Ranker(self.pools, self.layout)
        return generalise(
            ranking, self.judgements, METRIC, knobs, baseline, ~knobs.choices, DEFAULT_TRIALS, seed
        )[0]


_shared: Any = None


def _share(shared: Any) -> None:
    global _shared
    _shared = shared
    ranker.CORES = 1


def _call(function: Callable[[Any, Any], Any], item: Any) -> Any:
    return function(_shared, item)


def on_every_core(function: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any]) -> list[Any]:
    """`function(shared, item)` for each item, in processes that get `shared` once."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(mp_context=spawn, initializer=_share, initargs=(shared,)) as processes:
        return list(processes.map(partial(_call, function), items))
