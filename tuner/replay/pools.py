"""Build and grow the pools of many queries, checking every one against Solr's own scores."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tuner.judgements import Query
from tuner.optimize.space import Floats
from tuner.replay.capture import Capture, Capturer
from tuner.replay.parsed import Inexpressible
from tuner.replay.pool import Growth, Pool
from tuner.replay.ranker import Ranker
from tuner.solr.client import QueryRejected

# float32 sums of a few hundred clauses, added in another order.
_TOLERANCE = 2e-5


def grow_pools(
    capturer: Capturer,
    queries: Sequence[Query],
    pools: Sequence[Pool | None],
    point: Floats,
    rows: int,
    depth: int,
    label: str,
) -> list[Growth]:
    """Add the top `rows` documents at `point` to each pool, or start one where it is None.

    A pool that no longer gives Solr's scores belongs to an index that has changed, and is started again.
    """
    settings = capturer.layout.knobs.params(point)

    def fetch(position: int) -> tuple[Capture, Pool] | Growth:
        query, earlier = queries[position], pools[position]
        try:
            capture = capturer.capture(query, point, settings, rows, depth)
            pool = capture.pool if earlier is None else earlier.grown(capture.pool)
            return capture, pool if pool is earlier else capturer.in_tie_order(query, settings, pool)
        except Inexpressible as obstacle:
            return Growth(None, str(obstacle))
        except QueryRejected:
            return Growth(earlier, "a capture that Solr rejects")

    answers = capturer.searcher.solr.map(fetch, range(len(queries)), label)
    fetched = {position: answer for position, answer in enumerate(answers) if isinstance(answer, tuple)}
    growth = {position: answer for position, answer in enumerate(answers) if isinstance(answer, Growth)}
    stale: dict[int, int] = {}
    if fetched:
        replayed = Ranker([pool for _, pool in fetched.values()], capturer.layout).document_scores(point)
        for (position, (capture, pool)), scores in zip(fetched.items(), replayed, strict=True):
            if _gives_solrs_scores(pool, scores, capture):
                growth[position] = Growth(pool)
            elif pools[position] is not None:
                stale[position] = len(pool)
            else:
                growth[position] = Growth(None, "scores that the formula does not reproduce")
    if stale:
        again = [queries[position] for position in stale]
        fresh = grow_pools(
            capturer, again, [None] * len(again), point, max(rows, *stale.values()), depth, label
        )
        growth |= dict(zip(stale, fresh, strict=True))
    return [growth[position] for position in range(len(queries))]


def _gives_solrs_scores(pool: Pool, replayed: NDArray[np.float32], capture: Capture) -> bool:
    """Solr's documents come in order of score, have the replayed scores, and no other in the pool beats them."""
    solrs = capture.scores
    if not len(solrs):
        return not len(pool)
    others = replayed[:0]
    if pool.ids is not capture.pool.ids:
        places = dict(zip(pool.ids, range(len(pool)), strict=True))
        returned = [places[doc_id] for doc_id in capture.pool.ids]
        replayed, others = replayed[returned], np.delete(replayed, returned)
    return bool(
        len(pool) <= capture.found
        and (solrs[1:] <= solrs[:-1]).all()
        and (abs(replayed - solrs) <= _TOLERANCE * solrs).all()
        and (others <= solrs[-1] * (1 + _TOLERANCE)).all()
    )
