"""Many linear SVMs at once, one to a row, whose features are never written out."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

_MOST_STEPS = 2000
_LINE_STEPS = 3
_TOLERANCE = 3e-5
_ROUNDING = 2e-7


class Features(Protocol):
    """A matrix X for each SVM, known only by its products."""

    def times(self, weights: NDArray) -> NDArray: ...

    def transposed_times(self, values: NDArray) -> NDArray: ...

    def take(self, rows: NDArray) -> "Features": ...


def _dots(left: NDArray, right: NDArray) -> NDArray:
    return np.vecdot(left, right)[:, None]


def _sums(values: NDArray) -> NDArray:
    return values.sum(axis=1, keepdims=True, dtype=np.float32)


def svm_decisions(features: Features, signs: NDArray, c: float) -> NDArray:
    """X·w + b at the minimum of (‖w‖² + b²)/2 + c·Σ max(0, 1 − sign·(x·w + b))², the loss of LinearSVC.

    Nonlinear conjugate gradients (Polak and Ribière). With the features centred by the preconditioner, the
    problem is so well conditioned that solving it takes fewer products with X than forming X would.
    """
    ridge, examples = 1 / (2 * c), signs.shape[1]
    result, unsolved = np.empty(signs.shape, np.float32), np.arange(len(signs))
    means = features.transposed_times(np.ones_like(signs)) / examples
    # The intercept is the last of the weights.
    weights = np.hstack([np.zeros_like(means), _sums(signs) / (examples + ridge)])
    decisions = np.tile(weights[:, -1:], examples)
    direction, last_gradient, last_size = np.zeros_like(weights), np.zeros_like(weights), _sums(signs**2)
    for _ in range(_MOST_STEPS):
        inside = signs * decisions < 1
        errors = (decisions - signs) * inside
        gradient = ridge * weights + np.hstack([features.transposed_times(errors), _sums(errors)])
        centred = (gradient[:, :-1] - means * gradient[:, -1:]) / ridge
        scaled = np.hstack([centred, gradient[:, -1:] / (ridge + _sums(inside)) - _dots(means, centred)])
        size = _dots(scaled, gradient)
        direction = (size - _dots(scaled, last_gradient)).clip(min=0) / last_size * direction - scaled
        change = features.times(direction[:, :-1]) + direction[:, -1:]
        slope, curvature = ridge * _dots(weights, direction), ridge * _dots(direction, direction)
        length = _line_minimum(decisions, change, signs, slope, curvature)
        weights += length * direction
        change *= length
        decisions += change
        result[unsolved] = decisions
        moving = (np.abs(change).max(axis=1) > _TOLERANCE * decisions.std(axis=1) + _ROUNDING) & (
            size[:, 0] > 0
        )
        if not moving.any():
            break
        features, state = features.take(moving), (signs, means, weights, decisions, direction, gradient, size)
        signs, means, weights, decisions, direction, last_gradient, last_size = (
            part[moving] for part in state
        )
        unsolved = unsolved[moving]
    return result


def _line_minimum(
    decisions: NDArray, change: NDArray, signs: NDArray, slope: NDArray, curvature: NDArray
) -> NDArray:
    """How far to go: Newton's steps on a convex, piecewise quadratic loss, kept within a bracket."""
    length = np.zeros_like(slope)
    low, high = np.full_like(slope, -1e30), np.full_like(slope, 1e30)
    for _ in range(_LINE_STEPS):
        reached = decisions + length * change
        counted = change * (signs * reached < 1)
        first = slope + length * curvature + _dots(counted, reached - signs)
        low, high = np.where(first < 0, length, low), np.where(first > 0, length, high)
        newton = length - first / (curvature + _dots(counted, change) + np.float32(1e-30))
        length = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
    return length
