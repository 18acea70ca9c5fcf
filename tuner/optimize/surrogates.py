"""scikit-optimize's model-based searches, for trials that are dear."""

import warnings

import numpy as np
import skopt
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.utils import Tags
from skopt.learning import GradientBoostingQuantileRegressor
from skopt.utils import cook_estimator

from tuner.optimize.space import Floats

_RANDOM_TRIALS = 10


class QuantileTrees(GradientBoostingQuantileRegressor):
    """The `gbrt` model, mended: scikit-optimize's own lacks the regressor tag and calls the removed `np.in1d`."""

    def __sklearn_tags__(self) -> Tags:
        return self.base_estimator.__sklearn_tags__()

    def predict(self, X: Floats, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        low, median, high = (regressor.predict(X) for regressor in self.regressors_)
        return (median, (high - low) / 2) if return_std else median


def quantile_trees(seed: int) -> QuantileTrees:
    trees = GradientBoostingRegressor(n_estimators=30, loss="quantile")
    return QuantileTrees(base_estimator=trees, random_state=seed)


class Surrogate:
    """Fits a model of the score, and asks for the point with the best optimistic bound."""

    def __init__(self, model: str, size: int, seed: int) -> None:
        cube = [(0.0, 1.0)] * size
        # Given only the name "GP", the optimiser sets an n_jobs that scikit-learn 1.10 refuses.
        estimator = quantile_trees(seed) if model == "gbrt" else cook_estimator("GP", cube, random_state=seed)
        self._search = skopt.Optimizer(
            cube,
            base_estimator=estimator,
            n_initial_points=_RANDOM_TRIALS,
            acq_func="LCB",
            acq_optimizer="sampling",
            acq_optimizer_kwargs={"n_points": 3000},
            model_queue_size=1,
            random_state=seed,
        )

    def ask(self) -> Floats:
        return np.array([self._search.ask()])

    def tell(self, unit: Floats, scores: Floats) -> None:
        # The model needs a number, so a trial that could not be scored counts as the worst so far.
        worst = max(self._search.yi, default=0.0)
        with warnings.catch_warnings(action="ignore"):
            self._search.tell(unit.tolist(), np.where(np.isfinite(scores), -scores, worst).tolist())
