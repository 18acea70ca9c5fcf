"""Matrix factorisation of implicit feedback."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from tuner.progress import progress
from tuner.recsys.histories import NEW, Histories
from tuner.recsys.models.base import Model, setting
from tuner.recsys.models.least_squares import solve_rows
from tuner.recsys.products import transpose

_STEPS = 3
_TYPICAL_WEIGHT = 2.0


@dataclass
class ImplicitALS(Model):
    """Minimises Σ (1 + α·count)(preference − p_u·q_i)² + λ(‖P‖² + ‖Q‖²) over all pairs (Hu et al. 2008).

    `counts=log` puts ln(1 + count) in the place of the count. Without `alpha`, the median count weighs 1 + 2.
    """

    factors: int = setting(64, low=1, high=4096, search=(8, 256))
    reg: float = setting(20.0, low=1e-6, search=(0.1, 300))
    alpha: float | None = setting(None, float, search=(0.01, 50))
    counts: str = setting("linear", choices=("linear", "log"), search=(0, 1))
    epochs: int = setting(15, low=1, high=10_000)

    def memory(self, train: Histories) -> float:
        return 8 * self.factors * (len(train) + train.item_count) + 24 * len(train.items)

    def idle_settings(self, train: Histories) -> set[str]:
        return {"counts"} if np.ptp(train.confidences) == 0 else set()

    def _counts(self, users: Histories) -> NDArray:
        return np.log1p(users.confidences) if self.counts == "log" else users.confidences

    def fit(self, train: Histories, seed: int) -> None:
        counts = self._counts(train)
        self._alpha = _TYPICAL_WEIGHT / (float(np.median(counts)) or 1) if self.alpha is None else self.alpha
        by_user = train.matrix(self._alpha * counts)
        by_item = transpose(by_user)
        items = np.random.default_rng(seed).standard_normal((train.item_count, self.factors), np.float32) / 10
        users = np.zeros((len(train), self.factors), np.float32)
        # Idle BLAS threads spin, and would take the cores from the solver's own.
        with progress("Fitting implicit-als", self.epochs) as advance, threadpool_limits(1, "blas"):
            for _ in range(self.epochs):
                items, users, spectrum = _rotated(items, users)
                self._solve(by_user, items, spectrum, users, _STEPS)
                users, items, spectrum = _rotated(users, items)
                self._solve(by_item, users, spectrum, items, _STEPS)
                advance()
            self._items, self._users, self._spectrum = _rotated(items, users)

    def _solve(
        self, weights: csr_array, fixed: NDArray, spectrum: NDArray, solved: NDArray, steps: int
    ) -> None:
        solve_rows(weights, weights.data + 1, fixed, spectrum, np.full(len(solved), self.reg), solved, steps)

    def score(self, users: Histories) -> NDArray:
        vectors, is_new = self._users[users.rows], users.rows == NEW
        if is_new.any():
            new = users.take(is_new)
            solved = np.zeros((len(new), self.factors), np.float32)
            weights = new.matrix(self._alpha * self._counts(new))
            self._solve(weights, self._items, self._spectrum, solved, steps=2 * self.factors)
            vectors[is_new] = solved
        return vectors @ self._items.T


def _rotated(fixed: NDArray, other: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Both sides, turned so that fixedᵀ·fixed is diagonal, and that diagonal.

    No score changes, and the term for all the pairs that are absent then costs one multiplication a factor.
    """
    spectrum, basis = np.linalg.eigh(fixed.T @ fixed)
    return fixed @ basis, other @ basis, spectrum.clip(min=0)
