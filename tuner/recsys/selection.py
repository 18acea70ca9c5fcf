"""Picking the highest scores. Of two equal scores, the earlier column comes first."""

import numpy as np
from numpy.typing import NDArray

from tuner.recsys.products import kernel

EMPTY = -1
_SORT_FROM = 400
_STRIDE = 64


def best_columns(scores: NDArray, depth: int) -> tuple[NDArray, NDArray]:
    """Each row's `depth` best columns and their scores. A score of -inf leaves its place EMPTY."""
    columns = np.full((len(scores), depth), EMPTY, np.int32)
    best = np.full((len(scores), depth), -np.inf, np.float32)
    if depth < _SORT_FROM:
        _scan(scores, columns, best)
    else:
        order = np.argsort(-scores, axis=1, kind="stable")[:, :depth]
        best[:, : order.shape[1]] = np.take_along_axis(scores, order, axis=1)
        columns[:, : order.shape[1]] = order
        columns[best == -np.inf] = EMPTY
    return columns, best


def places_of(scores: NDArray, rows: NDArray, columns: NDArray) -> NDArray:
    """How many columns come before each given cell, in its row's full ranking."""
    places = np.zeros(len(rows))
    _count_ahead(scores, rows.astype(np.int32), columns.astype(np.int32), places)
    return places


@kernel
def _scan(scores: NDArray, columns: NDArray, best: NDArray) -> None:
    last, width = best.shape[1] - 1, scores.shape[1]
    for row in range(len(scores)):
        for start in range(0, width, _STRIDE):
            # Most stretches hold nothing better, and a count finds that out with vector instructions.
            stretch, floor, better = scores[row, start : start + _STRIDE], best[row, last], 0
            for offset in range(len(stretch)):
                better += stretch[offset] > floor
            if better == 0:
                continue
            for offset in range(len(stretch)):
                score, place = stretch[offset], last
                if score > best[row, last]:
                    while place > 0 and best[row, place - 1] < score:
                        best[row, place], columns[row, place] = best[row, place - 1], columns[row, place - 1]
                        place -= 1
                    best[row, place], columns[row, place] = score, start + offset


@kernel
def _count_ahead(scores: NDArray, rows: NDArray, columns: NDArray, places: NDArray) -> None:
    for cell in range(len(rows)):
        row, column, ahead = rows[cell], columns[cell], 0
        own = scores[row, column]
        for other in range(scores.shape[1]):
            ahead += (scores[row, other] > own) | ((scores[row, other] == own) & (other < column))
        places[cell] = ahead
