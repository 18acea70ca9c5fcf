"""Values that other tools and textbooks publish, or that follow from their source by hand."""

import numpy as np
import pytest

from tuner.metrics import Judged, parse_metric, ranked_grades, resolve_convention


def score(metric, returned, judged, convention="trec", **overrides):
    grades = ranked_grades([returned], [judged], depth=20)
    parsed = parse_metric(metric, resolve_convention(convention, **overrides))
    return parsed.score(grades, Judged.from_grades([judged.values()]))[0]


def score_grades(metric, returned, unreturned=(), **overrides):
    judged = {str(place): grade for place, grade in enumerate([*returned, *unreturned])}
    return score(metric, list(judged)[: len(returned)], judged, **overrides)


def close_to(value):
    return pytest.approx(value, abs=5e-7)


@pytest.mark.parametrize(
    ("metric", "notebook_discount", "usual_discount"),
    [
        ("dcg@1", 3.0, 3.0),
        ("dcg@2", 5.0, 4.261860),
        ("dcg@10", 9.605118, 8.318753),
        ("dcg@11", 9.605118, 8.318753),
        ("ndcg@10", 0.882494, 0.916809),
    ],
)
def test_both_discounts_of_the_dice_notebook(metric, notebook_discount, usual_discount):
    gains = [3, 2, 3, 0, 0, 1, 2, 2, 3, 0]
    assert score_grades(metric, gains, discount="log2-rank") == close_to(notebook_discount)
    assert score_grades(metric, gains, convention="dice", gain="linear") == close_to(notebook_discount)
    assert score_grades(metric, gains) == close_to(usual_discount)


def test_dice_gives_ten_misses_some_credit():
    assert score("ndcg@10", list("0123456789"), {"a": 1}, "dice") == close_to(0.368620)


def test_dice_with_nothing_relevant_or_nothing_returned():
    assert score("ndcg@10", ["x"], {"a": 0}, "dice") == 1
    assert score("map@10", ["x"], {"a": 0}, "dice") == 0
    assert score("ndcg@10", [], {"a": 1}, "dice") == 0


def test_only_dice_counts_an_id_listed_twice():
    judged = Judged([1, 1], [0, 2], repeated=[False, True])
    grades = np.array([[1.0, np.nan]])
    assert parse_metric("map@5", "dice").score(grades, judged) == 0.5
    assert parse_metric("ndcg@5", "dice").score(grades, judged) == close_to(11 / 20)
    assert parse_metric("map@5").score(grades, judged) == 1
    assert parse_metric("recall@5", "dice").score(grades, judged) == 1


def test_reciprocal_ranks():
    def at(rank):
        return score_grades("mrr", [0] * (rank - 1) + [1])

    assert np.mean([at(3), at(2), at(1)]) == close_to(0.611111)
    assert at(1) - at(2) == close_to(0.5)
    assert at(3) - at(4) == close_to(0.083333)
    assert np.mean([at(2), at(4)]) == close_to(0.375)


@pytest.mark.parametrize(
    ("metric", "unreturned", "overrides", "expected"),
    [
        ("cg", [], {}, 11),
        ("dcg", [], {}, 6.861127),
        ("ndcg@6", [], {}, 0.960808),
        ("ndcg@6", [3, 2], {}, 0.785002),
        ("ndcg", [3, 2], {}, 0.756164),
        ("ndcg@6", [3, 2], {"ideal": "all"}, 0.756164),
        ("dcg@6", [3, 2], {"gain": "exponential"}, 13.848264),
        ("ndcg@6", [3, 2], {"gain": "exponential"}, 0.751083),
        ("err@6", [3, 2], {}, 0.922002),
        ("err@6", [3, 2], {"top_grade": 4}, 0.567630),
    ],
)
def test_the_textbook_list(metric, unreturned, overrides, expected):
    assert score_grades(metric, [3, 2, 3, 0, 1, 2], unreturned, **overrides) == close_to(expected)


def test_the_textbook_ideal_lists():
    assert score_grades("dcg", [3, 3, 3, 2, 2, 2]) == close_to(8.740262)
    assert score_grades("dcg", [3, 3, 2, 2, 1, 0]) == close_to(7.140995)


@pytest.mark.parametrize(
    ("metric", "convention", "overrides", "expected"),
    [
        ("p@4", "trec", {"relevant_from": 1}, 0.5),
        ("p@4", "quepid", {}, 0.666667),
        ("p@4", "elastic", {}, 0.666667),
        ("map@4", "trec", {"relevant_from": 1}, 0.333333),
        ("map@4", "quepid", {}, 0.333333),
        ("map@4", "capped", {"relevant_from": 1}, 0.416667),
        ("map@4", "dice", {}, 0.416667),
        ("map@4", "trec", {"relevant_from": 1, "ap_divisor": "returned"}, 0.555556),
        ("recall@4", "trec", {"relevant_from": 1}, 0.4),
        ("recall@4", "elastic", {}, 0.4),
        ("recall@4", "capped", {"relevant_from": 1}, 0.5),
        ("mrr", "trec", {"relevant_from": 1}, 1.0),
        ("mrr@4", "trec", {"relevant_from": 3}, 0.333333),
        ("ndcg@4", "trec", {}, 0.481460),
        ("ndcg@4", "capped", {}, 0.481460),
        ("ndcg@4", "quepid", {"ideal": "cut"}, 0.458087),
        ("ndcg@4", "quepid", {}, 0.440731),
        ("ndcg@4", "elastic", {}, 0.479091),
        ("ndcg@4", "trec", {"discount": "log2-rank"}, 0.471835),
        ("ndcg@4", "dice", {}, 0.552848),
        ("err@4", "trec", {}, 0.380208),
        ("err@4", "quepid", {}, 0.380208),
        ("err@4", "elastic", {}, 0.380208),
    ],
)
def test_the_case_that_separates_the_conventions(metric, convention, overrides, expected):
    judged = {"a": 3, "b": 2, "c": 1, "d": 1, "e": 1}
    assert score(metric, ["c", "x", "a"], judged, convention, **overrides) == close_to(expected)


def test_quepid_cuts_fractional_grades_for_the_ideal_list_and_the_relevant_count():
    judged = {"a": 1.5, "b": 0.5}
    assert score("ndcg@10", ["a"], judged, "quepid") == close_to(2**1.5 - 1)
    assert score("map@10", ["b", "a"], judged, "quepid") == 2
    assert score("map@10", ["b", "a"], judged, "quepid", relevant_from=0.5) == 1


def test_rank_biased_precision():
    assert score_grades("rbp", [1, 0, 1], persistence=0.5) == 0.5 + 0.125
    assert score_grades("rbp", [1, 0, 4], persistence=0.5) == 0.5 / 4 + 0.125


def test_gain_and_discount_overrides():
    assert score_grades("dcg", [3, 1, 2], gain="binary", relevant_from=2, discount="rank") == close_to(4 / 3)
