"""The metrics. To add one, write its formula here and name it in `FORMULAS`.

k is the cut-off, n the results returned within it, h the relevant ones among those, and R the relevant
documents judged. An unjudged result is not relevant. Wherever a divisor is 0, the score is 0.
"""

from collections.abc import Callable
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from tuner.errors import TunerError
from tuner.metrics.grades import Scores
from tuner.metrics.rankings import Rankings, positions_within

_SHORT = 32


def _running(operation: np.ufunc, values: np.ndarray) -> np.ndarray:
    """Accumulate down each ranking, in place. numpy's own way is slow on many short rows."""
    if values.shape[-1] > _SHORT:
        return operation.accumulate(values, axis=-1, out=values)
    for position in range(1, values.shape[-1]):
        operation(values[..., position - 1], values[..., position], out=values[..., position])
    return values


def _ratio(top: Scores, bottom: ArrayLike) -> Scores:
    return top / np.where(np.greater(bottom, 0), bottom, np.inf)


def _attainable(rankings: Rankings, divisor: str) -> ArrayLike:
    """R, min(R, k) or min(R, n)."""
    if divisor == "relevant" or (divisor == "capped" and rankings.k is None):
        return rankings.relevant_judged
    return np.minimum(
        rankings.relevant_judged, rankings.cut_off if divisor == "capped" else rankings.returned
    )


def _weighted_sum(values: Scores, weights: Scores) -> Scores:
    # Not a matrix product: on a busy machine BLAS spends longer waiting for its threads than adding.
    return np.einsum("...i,i->...", values, weights)


def precision(rankings: Rankings) -> Scores:
    """h / k, or h / n where the convention says so or there is no k."""
    by_k = rankings.rules.precision_divisor == "k"
    return _ratio(rankings.hits, rankings.cut_off if by_k else rankings.returned)


def recall(rankings: Rankings) -> Scores:
    """h / R, or h / min(R, k) where capped."""
    return _ratio(rankings.hits, _attainable(rankings, rankings.rules.recall_divisor))


def f1(rankings: Rankings) -> Scores:
    """The harmonic mean of precision and recall."""
    precise, recalled = precision(rankings), recall(rankings)
    return _ratio(2 * precise * recalled, precise + recalled)


def hit(rankings: Rankings) -> Scores:
    """1 where any result is relevant."""
    return np.minimum(rankings.hits, 1)


def average_precision(rankings: Rankings) -> Scores:
    """The sum of the precision at each relevant rank, over R, min(R, k) or min(R, n)."""
    if rankings.depth <= _SHORT:
        hits_so_far = _running(np.add, rankings.relevant.astype(np.uint8)) * rankings.relevant
        total = _weighted_sum(hits_so_far.astype(np.float64), 1 / np.arange(1, rankings.depth + 1))
    else:  # most of a long list is not relevant, so visit only what is
        lists, positions = np.divmod(np.flatnonzero(rankings.relevant), rankings.depth)
        precisions = (positions_within(lists) + 1) / (positions + 1)
        shape = rankings.grades.shape[:-1]
        total = np.bincount(lists, precisions, prod(shape)).reshape(shape).astype(np.float64)
    return _ratio(total, _attainable(rankings, rankings.rules.ap_divisor))


def reciprocal_rank(rankings: Rankings) -> Scores:
    """One over the rank of the first relevant result."""
    first = rankings.relevant.argmax(axis=-1)
    return ((first > 0) | rankings.relevant[..., 0]) / (first + 1)


def r_precision(rankings: Rankings) -> Scores:
    """The relevant results among the first R, over R."""
    within = np.arange(rankings.depth) < rankings.relevant_judged[:, None]
    return _ratio(rankings.count(rankings.relevant & within), rankings.relevant_judged)


def cumulative_gain(rankings: Rankings) -> Scores:
    """The sum of the gains."""
    return _weighted_sum(rankings.gains(rankings.grades), np.ones(rankings.depth))


def dcg(rankings: Rankings) -> Scores:
    """The sum of each gain times its rank's discount (Järvelin and Kekäläinen 2002)."""
    return _weighted_sum(rankings.gains(rankings.grades), rankings.discounts(np.arange(rankings.depth)))


def ndcg(rankings: Rankings) -> Scores:
    """DCG over that of the ideal list: the best k judged documents, all of them, or the best n."""
    return _ratio(dcg(rankings), _ideal_dcg(rankings))


def _ideal_dcg(rankings: Rankings) -> Scores:
    def accumulate() -> tuple[np.ndarray, np.ndarray, Scores]:
        owners, positions, gains = rankings.ideal_list
        sizes = np.bincount(owners, minlength=len(rankings.judged))
        # One running sum for all queries would let a huge gain swamp the queries after it.
        sums = np.append(gains * rankings.discounts(positions), 0)
        reach = 1
        while reach < sizes.max(initial=0):
            later = np.flatnonzero(positions >= reach)
            sums[later] += sums[later - reach]
            reach *= 2
        return np.cumsum(sizes) - sizes, sizes, sums

    starts, sizes, sums = rankings.judged.remember(("ideal dcg", rankings.rules), accumulate)
    ideal, miss_gain = rankings.rules.ideal, rankings.miss_gain
    listed = sizes if ideal == "all" or rankings.k is None else np.minimum(sizes, rankings.k)
    if ideal == "returned":
        listed = np.minimum(listed, rankings.returned.astype(np.intp))
    best = np.where(listed > 0, sums[starts + listed - 1], 0)
    if miss_gain:
        # Where a miss has a gain too, misses fill the ideal list to the length of the real one.
        filled = np.maximum(listed, rankings.returned.astype(np.intp))
        tail = np.append(0, np.cumsum(rankings.discounts(np.arange(filled.max(initial=0)))))
        best = best + miss_gain * (tail[filled] - tail[listed])
    return best


def expected_reciprocal_rank(rankings: Rankings) -> Scores:
    """The expected 1 / rank at which a user stops, who does so with chance (2^grade - 1) / 2^top.

    Chapelle et al. 2009. The top grade is the file's highest, unless it is given.
    """
    highest = rankings.judged.scale.top
    top = rankings.rules.top_grade or max(highest, 0)
    if top < highest:
        raise TunerError(f"--top-grade is {top:g}, but a document has the grade {highest:g}. Raise it.")
    passes = np.fmax(rankings.grades, 0).astype(np.float64, copy=False)
    passes -= top
    np.exp2(passes, out=passes)
    passes -= np.exp2(-top)
    np.subtract(1, passes, out=passes)
    stopped_by = np.subtract(1, _running(np.multiply, passes), out=passes)
    # Summed by parts: the chance of having stopped by a rank, times what 1 / rank loses at the next one.
    return _weighted_sum(stopped_by, -np.diff(1 / np.arange(1, rankings.depth + 1), append=0))


def rank_biased_precision(rankings: Rankings) -> Scores:
    """(1 - p) times the sum of gain * p^(rank - 1) (Moffat and Zobel 2008).

    As in trec_eval, gains above 1 are scaled by the query's highest.
    """
    owners, positions, gains = rankings.ideal_list
    first = positions == 0
    highest = np.bincount(owners[first], gains[first], len(rankings.judged))
    persistence = rankings.rules.persistence
    weights = (1 - persistence) * persistence ** np.arange(rankings.depth)
    return _weighted_sum(rankings.gains(rankings.grades), weights) / np.maximum(highest, 1)


def bpref(rankings: Rankings) -> Scores:
    """The mean over relevant documents of 1 - min(judged irrelevant above it, R) / min(all such, R).

    Buckley and Voorhees 2004, as trec_eval has it. Unjudged results and negative grades are passed over.
    """
    relevant_judged = rankings.relevant_judged
    irrelevant = (rankings.grades >= 0) & ~rankings.relevant
    above = _running(np.add, irrelevant.astype(np.int32))
    np.minimum(above, relevant_judged.astype(np.int32)[:, None], out=above)
    above *= rankings.relevant
    penalty = _ratio(
        np.einsum("...i->...", above, dtype=float), np.minimum(rankings.irrelevant_judged, relevant_judged)
    )
    return _ratio(rankings.hits - penalty, relevant_judged)


def judged_share(rankings: Rankings) -> Scores:
    """The results with a grade, over n. As in trec_eval, a negative grade means pooled but not judged."""
    return _ratio(rankings.count(rankings.grades >= 0), rankings.returned)


FORMULAS: dict[str, Callable[[Rankings], Scores]] = {
    "p": precision,
    "recall": recall,
    "f1": f1,
    "hit": hit,
    "map": average_precision,
    "mrr": reciprocal_rank,
    "rprec": r_precision,
    "cg": cumulative_gain,
    "dcg": dcg,
    "ndcg": ndcg,
    "err": expected_reciprocal_rank,
    "rbp": rank_biased_precision,
    "bpref": bpref,
    "judged": judged_share,
}

# Other tools' spellings, in lower case and without separators.
ALIASES = {
    "precision": "p",
    "setp": "p",
    "r": "recall",
    "setrecall": "recall",
    "setf": "f1",
    "hitrate": "hit",
    "hr": "hit",
    "success": "hit",
    "ap": "map",
    "mapcut": "map",
    "rr": "mrr",
    "reciprank": "mrr",
    "rprecision": "rprec",
    "ndcgcut": "ndcg",
}
