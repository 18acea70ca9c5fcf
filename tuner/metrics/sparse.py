"""Long rankings, of which only the judged results are held."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tuner.metrics.grades import NO_RESULT, UNJUDGED, Scores
from tuner.metrics.judged import Judged
from tuner.metrics.metric import Metric
from tuner.metrics.rankings import positions_within

_BLOCK_CELLS = 2**20


def depth_needed(metrics: Sequence[Metric]) -> int | None:
    """The deepest cut-off, or None where a metric covers the whole list."""
    return None if any(metric.k is None for metric in metrics) else max(metric.k or 0 for metric in metrics)


@dataclass(frozen=True)
class SparseGrades:
    """Each query's number of results; and each judged result's query (rising), position and grade."""

    lengths: NDArray[np.intp]
    queries: NDArray[np.intp]
    positions: NDArray[np.intp]
    grades: Scores

    def cut(self, depth: int) -> "SparseGrades":
        kept = self.positions < depth
        return SparseGrades(
            np.minimum(self.lengths, depth), self.queries[kept], self.positions[kept], self.grades[kept]
        )

    def without_unjudged(self) -> "SparseGrades":
        """Only the results with a grade of 0 or more, moved up, as with trec_eval's -J."""
        order = np.lexsort((self.positions, self.queries))
        order = order[self.grades[order] >= 0]
        queries = self.queries[order]
        lengths = np.bincount(queries, minlength=len(self.lengths))
        return SparseGrades(lengths, queries, positions_within(queries), self.grades[order])

    def score(self, metrics: Sequence[Metric], judged: Judged) -> dict[str, Scores]:
        """Every query's score, by metric. A block of queries at a time is laid out, to bound the memory."""
        lengths = np.minimum(self.lengths, depth_needed(metrics) or self.lengths)
        narrow = np.float32 if (self.grades.astype(np.float32) == self.grades).all() else np.float64
        scores = {str(metric): np.empty(len(judged)) for metric in metrics}
        for start, stop in _blocks(lengths):
            block = np.full((stop - start, lengths[start:stop].max()), UNJUDGED, narrow)
            short = np.flatnonzero(lengths[start:stop] < block.shape[1])
            filled = np.arange(block.shape[1]) < lengths[start + short, None]
            block[short] = np.where(filled, UNJUDGED, NO_RESULT)
            entries = np.arange(*np.searchsorted(self.queries, [start, stop]))
            entries = entries[self.positions[entries] < block.shape[1]]
            block[self.queries[entries] - start, self.positions[entries]] = self.grades[entries]
            part = judged.take(np.arange(start, stop))
            for metric in metrics:
                scores[str(metric)][start:stop] = metric.score(block, part)
        return scores


def _blocks(lengths: NDArray[np.intp], start: int = 0) -> Iterator[tuple[int, int]]:
    """Halve the queries until each part, padded to its longest list, is small."""
    if len(lengths) > 1 and len(lengths) * lengths.max() > _BLOCK_CELLS:
        half = len(lengths) // 2
        yield from _blocks(lengths[:half], start)
        yield from _blocks(lengths[half:], start + half)
    elif len(lengths):
        yield start, start + len(lengths)
