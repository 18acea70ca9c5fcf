"""The loops of the nearest-neighbour models on ratings."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tuner.recsys.products import Sparse, arrays_of, kernel


def correlations(left: csr_array, right: csr_array, shrinkage: float) -> NDArray:
    """Each row of `left` against each column of `right`, over the n entries that both have.

    The correlation of the residuals is multiplied by (n − 1) / (n − 1 + shrinkage) (Koren 2010).
    """
    found = np.zeros((left.shape[0], right.shape[1]), np.float32)
    sums = np.zeros((right.shape[1], 4), np.float32)
    _correlate(arrays_of(left), arrays_of(right), np.float32(shrinkage), sums, found)
    return found


def pair_means(similarities: NDArray, rows: NDArray, known: csr_array, lists: NDArray, k: int) -> NDArray:
    """For each pair, the weighted mean of a row of `known` over its k nearest columns; NaN with none."""
    means = np.full(len(rows), np.nan, np.float32)
    weights, values = np.empty((2, k), np.float32)
    _pair_means(
        similarities,
        rows.astype(np.uint32),
        lists.astype(np.uint32),
        arrays_of(known),
        weights,
        values,
        means,
    )
    return means


def nearest_first(similarities: NDArray) -> NDArray:
    return np.argsort(-similarities, axis=1, kind="stable").astype(np.uint32)


def grid_means(similarities: NDArray, order: NDArray, known: csr_array, k: int) -> NDArray:
    """As `pair_means`, for every row of `similarities` with every column of `known`; 0 with no neighbour."""
    means = np.zeros((len(similarities), known.shape[1]), np.float32)
    _grid_means(similarities, order, arrays_of(known), k, np.zeros((known.shape[1], 3), np.float32), means)
    return means


@kernel
def _correlate(left: Sparse, right: Sparse, shrinkage: np.float32, sums: NDArray, found: NDArray) -> None:
    starts, middles, residuals = left
    right_starts, columns, right_residuals = right
    one = np.float32(1)
    for row in range(len(found)):
        for entry in range(starts[row], starts[row + 1]):
            middle, own = middles[entry], residuals[entry]
            for other in range(right_starts[middle], right_starts[middle + 1]):
                column, theirs = columns[other], right_residuals[other]
                sums[column, 0] += own * theirs
                sums[column, 1] += own * own
                sums[column, 2] += theirs * theirs
                sums[column, 3] += one
        for column in range(len(sums)):
            norm, support = (sums[column, 1] * sums[column, 2]) ** 0.5, sums[column, 3] - one
            if support > 0 and norm > 0:
                found[row, column] = sums[column, 0] / norm * support / (support + shrinkage)
            sums[column, 0] = sums[column, 1] = sums[column, 2] = sums[column, 3] = 0


@kernel
def _pair_means(
    similarities: NDArray,
    rows: NDArray,
    lists: NDArray,
    known: Sparse,
    weights: NDArray,
    values: NDArray,
    means: NDArray,
) -> None:
    starts, columns, residuals = known
    k = len(weights)
    for pair in range(len(rows)):
        row, filled, floor = rows[pair], 0, np.float32(0)
        for entry in range(starts[lists[pair]], starts[lists[pair] + 1]):
            weight = similarities[row, columns[entry]]
            if weight > floor:
                filled += filled < k
                place = filled - 1
                while place > 0 and weights[place - 1] < weight:
                    weights[place], values[place] = weights[place - 1], values[place - 1]
                    place -= 1
                weights[place], values[place] = weight, residuals[entry]
                if filled == k:
                    floor = weights[k - 1]
        total = weighted = 0.0
        for place in range(filled):
            total += weights[place]
            weighted += weights[place] * values[place]
        if filled:
            means[pair] = weighted / total


@kernel
def _grid_means(
    similarities: NDArray, order: NDArray, known: Sparse, k: int, sums: NDArray, means: NDArray
) -> None:
    starts, columns, residuals = known
    for row in range(len(means)):
        for place in range(order.shape[1]):
            neighbour = order[row, place]
            similarity = similarities[row, neighbour]
            if similarity <= 0:
                break
            for entry in range(starts[neighbour], starts[neighbour + 1]):
                column = columns[entry]
                weight = similarity * np.float32(sums[column, 2] < k)
                sums[column, 0] += weight * residuals[entry]
                sums[column, 1] += weight
                sums[column, 2] += np.float32(1)
        for column in range(len(sums)):
            if sums[column, 2]:
                means[row, column] = sums[column, 0] / sums[column, 1]
            sums[column, 0] = sums[column, 1] = sums[column, 2] = 0
