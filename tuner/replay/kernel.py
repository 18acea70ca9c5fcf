"""The compiled ranking loop. It scores LANES settings at once, so that every inner loop is a few SIMD steps."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

LANES = 32
# An entry's place among a document's entries in one dismax.
ALONE, FIRST, MIDDLE, LAST = range(4)
_PLACES = 2**20


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def rank_pools(
    pool_starts: NDArray[np.int64],
    entry_starts: NDArray[np.int64],
    slots: NDArray[np.int16],
    roles: NDArray[np.int8],
    values: NDArray[np.float32],
    tie_places: NDArray[np.int32],
    multiplier_rows: NDArray[np.int32],
    weights: NDArray[np.float32],
    ties: NDArray[np.float32],
    multipliers: NDArray[np.float32],
    top: NDArray[np.int32],
    scores: NDArray[np.float32],
) -> None:
    """Fill top[lane, query, rank] with the pool's start plus the document's tie place, or -1 past the end.

    `scores`, unless it is empty, gets each document's score in the first lane.
    """
    depth = top.shape[2]
    scratch = np.empty((3, LANES), np.float32)
    bits = scratch.view(np.int32)
    # A key is the score's bits and then the tie place, so one comparison orders both. Row `depth` is the newcomer.
    keys = np.empty((depth + 1, LANES), np.float64)
    for query in range(len(pool_starts) - 1):
        for rank in range(depth):
            for lane in range(LANES):
                keys[rank, lane] = -1.0
        for document in range(pool_starts[query], pool_starts[query + 1]):
            for lane in range(LANES):
                scratch[0, lane] = 0.0
            for entry in range(entry_starts[document], entry_starts[document + 1]):
                slot, role, value = slots[entry], roles[entry], values[entry]
                if role == ALONE:
                    for lane in range(LANES):
                        scratch[0, lane] += weights[slot, lane] * value
                elif role == FIRST:
                    for lane in range(LANES):
                        scratch[1, lane] = scratch[2, lane] = weights[slot, lane] * value
                else:
                    for lane in range(LANES):
                        clause, best = weights[slot, lane] * value, scratch[1, lane]
                        scratch[1, lane] = clause if clause > best else best
                        scratch[2, lane] += clause
                    if role == LAST:
                        for lane in range(LANES):
                            best = scratch[1, lane]
                            scratch[0, lane] += best + ties[lane] * (scratch[2, lane] - best)
            row, place = multiplier_rows[document], _PLACES - 1.0 - tie_places[document]
            for lane in range(LANES):
                scratch[0, lane] *= multipliers[row, lane]
            if len(scores):
                scores[document] = scratch[0, 0]
            entering = 0
            for lane in range(LANES):
                keys[depth, lane] = bits[0, lane] * float(_PLACES) + place
                entering += keys[depth, lane] > keys[depth - 1, lane]
            if entering:
                for rank in range(depth):
                    for lane in range(LANES):
                        held, new = keys[rank, lane], keys[depth, lane]
                        keys[rank, lane] = held if held > new else new
                        keys[depth, lane] = new if held > new else held
        for lane in range(top.shape[0]):
            for rank in range(depth):
                key = np.int64(keys[rank, lane])
                top[lane, query, rank] = -1 if key < 0 else pool_starts[query] + (~key & (_PLACES - 1))
