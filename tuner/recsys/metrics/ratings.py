"""Metrics of predicted ratings. Each is over all test pairs, with the user as the unit of its interval."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tuner.recsys.metrics.scene import PerUser, Scene, ratio


def _over_pairs(scene: Scene, values: NDArray) -> PerUser:
    given = ~np.isnan(values)
    owners = scene.truth.task.test_owners[given]
    counts = scene.truth.per_user(np.ones(len(owners)), owners)
    return PerUser(ratio(scene.truth.per_user(values[given], owners), counts), counts)


def mae(scene: Scene, k: None) -> PerUser:
    return _over_pairs(scene, np.abs(scene.truth.ratings - scene.output.predictions.ratings))


def mse(scene: Scene, k: None) -> PerUser:
    return _over_pairs(scene, (scene.truth.ratings - scene.output.predictions.ratings) ** 2)


def rmse(scene: Scene, k: None) -> PerUser:
    return replace(mse(scene, k), root=True)


def spread(scene: Scene, k: None) -> PerUser:
    """The standard deviation of the predicted ratings, dividing by their number."""
    ratings, _ = scene.output.predictions
    mean = np.nan if np.isnan(ratings).all() else np.nanmean(ratings)
    return replace(_over_pairs(scene, (ratings - mean) ** 2), root=True)


def prediction_coverage(scene: Scene, k: None) -> PerUser:
    """The share of test pairs that get a real prediction, and not a fallback."""
    return _over_pairs(scene, scene.output.informed.astype(float))
