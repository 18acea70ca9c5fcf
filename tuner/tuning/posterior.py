"""The mean of the settings that some queries make plausible.

The best-scoring trial fits the queries' noise too. The mean of prior × exp(trust × total score) stays near the
baseline where a few queries disagree, and closes in on the optimum where thousands agree.
"""

from collections.abc import Callable, Sequence

import numpy as np

from tuner.optimize.space import Floats

# How sharply the queries count, in units of how much one query's score varies under the prior.
TRUST = 0.5
# The prior is Student's t, whose tails let one knob go far when the baseline has it badly wrong.
TAILS = 3
_LEARNING_RATE = 0.3
_EFFECTIVE_SHARE = 0.25
_TEMPERATURES = 2.0 ** -np.arange(0, 24, 0.25)


def posterior_mean(
    score: Callable[[Floats], Floats],
    counts: Floats,
    size: int,
    populations: Sequence[int],
    generator: np.random.Generator,
) -> Floats:
    """Adaptive importance sampling with a Gaussian. Points are offsets from the baseline, in the prior's steps.

    `score` maps points to points × queries, and `counts` says how much evidence each query is.
    """
    mean, covariance, means = np.zeros(size), np.eye(size), []
    sharpness = 0.0
    for population in populations:
        half = generator.standard_normal(((population + 1) // 2, size))
        noise = np.vstack([half, -half])[:population]
        offsets = noise @ np.linalg.cholesky(covariance).T
        scores = score(mean + offsets)
        if not sharpness:
            spread = np.sqrt(np.average(scores.var(axis=0), weights=counts))
            sharpness = TRUST / spread if spread > 1e-12 else 0.0
        log_prior = -(TAILS + 1) / 2 * np.log1p((mean + offsets) ** 2 / TAILS).sum(axis=1)
        log_likelihood = sharpness * np.einsum("pq,q->p", scores, counts)
        weights = _tempered(log_likelihood + log_prior + (noise**2).sum(axis=1) / 2)
        covariance += _LEARNING_RATE * ((offsets.T * weights) @ offsets - covariance)
        mean = mean + weights @ offsets
        means.append(mean)
    return np.mean(means[-max(1, len(means) // 3) :], axis=0)


def _tempered(log_weights: Floats) -> Floats:
    """Weights flattened just enough that a quarter of the samples count: one lucky trial cannot steer."""
    weights = np.exp(_TEMPERATURES[:, None] * (log_weights - log_weights.max()))
    weights /= weights.sum(axis=1, keepdims=True)
    enough = 1 / (weights**2).sum(axis=1) >= _EFFECTIVE_SHARE * len(log_weights)
    return weights[np.argmax(enough)]
