"""The verdict on rankings whose worth is plain."""

import numpy as np
import pytest

from tuner.judgements import Judgements, Query
from tuner.metrics import parse_metric
from tuner.solr.search import Hits
from tuner.tuning.live import score_rankings
from tuner.tuning.measuring import Measured
from tuner.tuning.posterior import posterior_mean
from tuner.tuning.result import Outcome, Side
from tuner.tuning.verdict import judge

METRIC = parse_metric("ndcg@10")
GOOD, BAD, HIDDEN, EMPTY = ("good", "bad"), ("bad", "good"), ("new", "good", "bad"), ()


def verdict_on(*cases):
    """Each case is a count, and the baseline's and the tuned ranking."""
    pairs = [
        [Hits(ids, (), len(ids), 1) for ids in rankings] for count, *rankings in cases for _ in range(count)
    ]
    queries = Judgements(Query(str(at), f"query {at}", {"good": 1.0, "bad": 0.0}) for at in range(len(pairs)))
    scores = [score_rankings(ranked, queries, METRIC) for ranked in zip(*pairs, strict=True)]
    outcomes = tuple(
        Outcome(query, *pair, *both)
        for query, pair, *both in zip(queries.queries, pairs, *scores, strict=True)
    )
    return judge(Measured(Side(0, 0, outcomes), queries, {}, {}), METRIC, "holdout", None, 1.0)


@pytest.mark.parametrize(
    ("cases", "decision", "reason"),
    [
        ([(20, BAD, GOOD)], "ship", "clearly raise"),
        ([(19, BAD, GOOD)], "keep", "Too few queries"),
        ([(25, GOOD, BAD), (5, BAD, GOOD)], "keep", "worse"),
        ([(20, GOOD, BAD), (20, BAD, GOOD)], "keep", "No real difference"),
        ([(40, GOOD, GOOD)], "keep", "No real difference"),
        ([(12, GOOD, BAD), (18, BAD, GOOD)], "keep", "more should decide"),
    ],
)
def test_each_reason(cases, decision, reason):
    found = verdict_on(*cases)
    assert found.decision == decision
    assert reason in found.reason


def test_the_queries_asked_for_do_decide_it():
    times = 1 + verdict_on((12, GOOD, BAD), (18, BAD, GOOD)).more_queries // 30
    assert 4 <= times <= 8
    assert verdict_on((12 * times, GOOD, BAD), (18 * times, BAD, GOOD)).decision == "ship"


def test_a_conclusion_that_rests_on_unjudged_documents_says_so():
    found = verdict_on((30, BAD, HIDDEN))
    assert (found.decision, found.judged_share.baseline, found.judged_share.tuned) == (
        "keep",
        1,
        pytest.approx(2 / 3),
    )
    assert found.judged_only.difference.mean == pytest.approx(1 - 1 / np.log2(3))
    assert "depends on unjudged" in found.caveat
    assert verdict_on((30, BAD, GOOD)).caveat is None


def test_the_evidence():
    found = verdict_on((1, GOOD, BAD), (2, GOOD, EMPTY), (3, GOOD, GOOD), (4, BAD, GOOD))
    assert (found.comparison.wins, found.comparison.ties, found.comparison.losses) == (4, 3, 3)
    assert found.hurt_most == ("1", "2", "0")
    assert (found.no_results.baseline, found.no_results.tuned) == (0, 2)
    assert found.other_metrics["mrr@10"].tuned == pytest.approx(0.75)


def test_the_proposal_nears_the_optimum_only_as_evidence_grows():
    def proposal(queries):
        def hill(points):
            return -((points[:, :1] - 2) ** 2)

        return posterior_mean(hill, np.array([queries]), 3, [128] * 12, np.random.default_rng(0))

    assert 0 < proposal(0.5)[0] < 1 < proposal(5)[0] < 1.9
    assert proposal(1000)[0] == pytest.approx(2, abs=0.05)
