"""Rank queries on Solr, and score the results."""

from collections.abc import Sequence

import numpy as np

from tuner.judgements import Judgements
from tuner.metrics import Metric, ranked_grades
from tuner.metrics.grades import Grades, Scores
from tuner.solr.search import Hits

# How far a metric without a cut-off reads, as in TREC runs.
WHOLE_LIST = 1000


def depth_of(metric: Metric) -> int:
    return metric.k or WHOLE_LIST


def grades_of(rankings: Sequence[Hits], judgements: Judgements) -> Grades:
    depth = max((len(hits.ids) for hits in rankings), default=0)
    return ranked_grades([hits.ids for hits in rankings], judgements.grades, depth)


def score_rankings(rankings: Sequence[Hits | str], judgements: Judgements, metric: Metric) -> Scores:
    """Each query's score. A rejected one gets -inf, so that settings under which it fails never win."""
    answered = [hits if isinstance(hits, Hits) else Hits((), (), 0, 0) for hits in rankings]
    scores = metric.score(grades_of(answered, judgements), judgements.judged())
    return np.where([isinstance(hits, Hits) for hits in rankings], scores, -np.inf)
