"""Ship or keep, from the held-out queries alone."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from tuner.errors import TunerError
from tuner.judgements import Judgements
from tuner.metrics import Metric, without_unjudged
from tuner.metrics.grades import Grades
from tuner.stats import Comparison, Estimate, compare_paired
from tuner.tuning.live import grades_of
from tuner.tuning.measuring import Measured
from tuner.tuning.result import Method, Shift, Verdict

FEWEST_GROUPS = 20
# Folds share training queries, so their errors are not independent. benchmarks/verdict.py calibrates this.
_FOLD_VARIANCE_FACTOR = 1.5
_OTHER_METRICS = ("ndcg", "map", "mrr", "p", "recall", "err")
_HURT_SHOWN = 5
# A gain this many standard errors above 0 is found four times in five.
_DECISIVE = 2.8


def compare_held_out(before: ArrayLike, after: ArrayLike, queries: Judgements, method: Method) -> Comparison:
    factor = _FOLD_VARIANCE_FACTOR if method == "cross-validation" else 1.0
    return compare_paired(before, after, queries.groups, queries.weights, factor)


def is_clear_gain(gain: Estimate) -> bool:
    return gain.groups >= FEWEST_GROUPS and gain.interval is not None and gain.interval[0] > 0


def judge(
    test: Measured, metric: Metric, method: Method, obstacle: str | None, share_held_out: float
) -> Verdict:
    """`obstacle` is a sentence that forbids shipping whatever the scores. `share_held_out` is of all queries."""
    outcomes, queries = test.side.outcomes, test.scored
    before = grades_of([one.baseline for one in outcomes], queries)
    after = grades_of([one.tuned for one in outcomes], queries)

    def compared(measure: Metric, old: Grades = before, new: Grades = after) -> Comparison:
        return compare_held_out(
            measure.score(old, queries.judged()), measure.score(new, queries.judged()), queries, method
        )

    def shift(name: str) -> Shift:
        found = compared(replace(metric, name=name, k=metric.k or 10))
        return Shift(found.baseline, found.candidate)

    others = {}
    for name in _OTHER_METRICS:
        # A yes-or-no metric may lack its threshold.
        with suppress(TunerError):
            others[f"{name}@{metric.k or 10}"] = shift(name)
    others.pop(str(metric), None)

    comparison = compared(metric)
    judged_only = compared(metric, without_unjudged(before), without_unjudged(after))
    reason, more = _reason(comparison, metric, len(outcomes) / share_held_out)
    hurt = sorted(outcomes, key=lambda one: one.query.weight * (one.tuned_score - one.baseline_score))
    return Verdict(
        decision="ship" if is_clear_gain(comparison.difference) and not obstacle else "keep",
        reason=obstacle or reason,
        caveat=None if obstacle else _caveat(comparison.difference, judged_only.difference, queries),
        comparison=comparison,
        judged_only=judged_only,
        more_queries=None if obstacle else more,
        hurt_most=tuple(one.query.id for one in hurt[:_HURT_SHOWN] if one.tuned_score < one.baseline_score),
        other_metrics=others,
        judged_share=shift("judged"),
        no_results=_totals([(not one.baseline.found, not one.tuned.found) for one in outcomes], 1),
        milliseconds=_totals(
            [(one.baseline.milliseconds, one.tuned.milliseconds) for one in outcomes], len(outcomes)
        ),
    )


def _reason(comparison: Comparison, metric: Metric, queries: float) -> tuple[str, int | None]:
    """One sentence, and how many more judged queries would decide it, where more would."""
    gain = comparison.difference
    if is_clear_gain(gain):
        return f"The tuned settings clearly raise {metric} on queries that they were not tuned on.", None
    if gain.groups < FEWEST_GROUPS or gain.interval is None:
        needed = max(FEWEST_GROUPS / gain.groups, min(_times_as_many(gain), 20) if gain.mean > 0 else 0)
        more = _about(queries * (needed - 1))
        return (
            f"Too few queries: a verdict needs {FEWEST_GROUPS} held-out groups and there were {gain.groups}; "
            f"about {more:,} more judged queries would give one."
        ), more
    if gain.interval[1] < 0:
        return f"The tuned settings are worse: they clearly lower {metric} on held-out queries.", None
    # Under a hundredth of the baseline's score, a gain is not worth more judging.
    if gain.mean > 0.01 * comparison.baseline and _times_as_many(gain) <= 20:
        more = _about(queries * (_times_as_many(gain) - 1))
        return f"Too few queries to tell this gain from chance: about {more:,} more should decide it.", more
    return f"No real difference: the change in {metric} on held-out queries is within chance.", None


def _times_as_many(gain: Estimate) -> float:
    return (_DECISIVE * gain.standard_error / gain.mean) ** 2


def _about(count: float) -> int:
    return max(1, int(float(f"{np.ceil(count):.2g}")))


def _caveat(gain: Estimate, judged_only: Estimate, queries: Judgements) -> str | None:
    ships = is_clear_gain(gain)
    if ships == is_clear_gain(judged_only):
        return None
    if ships and queries.judged().scale.lowest > 0:
        return "The judgements list only relevant documents, so this takes every unlisted one as irrelevant."
    change = "is no longer clear" if ships else "would be clear"
    return f"This depends on unjudged documents: with them left out the gain is {judged_only.mean:+.3f}, and {change}."


def _totals(pairs: Sequence[tuple[int, int]], divisor: int) -> Shift:
    before, after = np.sum(pairs, axis=0) / divisor
    return Shift(float(before), float(after))
