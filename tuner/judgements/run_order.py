"""trec_eval's order: by falling score, then by falling id as text.

Only the judged results' positions are needed, so ids are compared only where one of those is in a tie.
Query i has `scores[offsets[i]:offsets[i + 1]]`.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]

_BATCH_RESULTS = 2**17


def batches(offsets: Indices) -> Iterable[tuple[int, int]]:
    """Spans of queries with few enough results to stay in the processor's cache through several steps."""
    edges = np.flatnonzero(np.diff(offsets[:-1] // _BATCH_RESULTS)) + 1
    return pairwise([0, *edges.tolist(), len(offsets) - 1])


def offsets_of(lengths: NDArray[np.integer]) -> Indices:
    return np.append(0, np.cumsum(lengths, dtype=np.intp))


def unsorted_queries(scores: Floats, offsets: Indices) -> Indices:
    """The queries whose scores do not fall all the way."""
    rises = np.zeros(len(scores) + 1, bool)
    np.greater(scores[1:], scores[:-1], out=rises[1:-1])
    rises[offsets] = False
    filled = np.flatnonzero(np.diff(offsets))
    return filled[np.logical_or.reduceat(rises, offsets[filled])]


def positions_in_order(
    scores: Floats,
    offsets: Indices,
    queries: Indices,
    wanted: Floats,
    wanted_ids: Callable[[Indices], Iterable[str]],
    top_ids: Callable[[int, int], list[str]],
    depth: int | None,
) -> Indices:
    """The position of each wanted score in its query, whose `scores` fall.

    `wanted_ids` gives the ids of some wanted results, and `top_ids(query, n)` those of its first n scores.
    Ties that begin below `depth` are left unbroken.
    """
    starts, stops = offsets[queries], offsets[queries + 1]
    first = _bisect(scores, starts, stops, wanted, np.greater)
    positions = first - starts
    tied = np.flatnonzero((first + 1 < stops) & (scores.take(first + 1, mode="clip") == wanted))
    tied = tied if depth is None else tied[positions[tied] < depth]
    ends = _bisect(scores, first[tied], stops[tied], wanted[tied], np.greater_equal) - starts[tied]
    ties = zip(queries[tied].tolist(), wanted_ids(tied), positions[tied].tolist(), ends.tolist(), strict=True)
    broken = []
    for query, of_query in groupby(ties, key=lambda tie: tie[0]):
        members = list(of_query)
        ids = top_ids(query, max(end for _, _, _, end in members))
        for start, end in {member[2:] for member in members}:
            ids[start:end] = sorted(ids[start:end])
        broken += [start + end - bisect_right(ids, own, start, end) for _, own, start, end in members]
    positions[tied] = broken
    return positions


def _bisect(scores: Floats, starts: Indices, stops: Indices, wanted: Floats, before: np.ufunc) -> Indices:
    """Binary search in many ranges at once: the first row of each that does not come `before` its score."""
    rows = starts.copy()
    for power in reversed(range(int((stops - starts).max(initial=0)).bit_length())):
        last = rows + (2**power - 1)
        rows += (before(scores.take(last, mode="clip"), wanted) & (last < stops)) * 2**power
    return rows
