import numpy as np
import pytest
from scipy import stats as scipy_stats

from tuner.stats import assign_folds, compare_paired, estimate_mean, hold_out, holm


def test_ungrouped_comparison_is_students_paired_test():
    before, after = np.random.default_rng(0).random((2, 40))
    expected = scipy_stats.ttest_rel(after, before)
    found = compare_paired(before, after)
    assert found.difference.p == pytest.approx(expected.pvalue)
    assert found.difference.interval == pytest.approx(tuple(expected.confidence_interval()))
    assert (found.wins, found.ties, found.losses) == (sum(after > before), 0, sum(after < before))


def test_copies_within_a_group_add_no_certainty():
    values = np.random.default_rng(1).random(25)
    copied = estimate_mean(np.repeat(values, 8), groups=np.repeat(np.arange(25), 8))
    assert copied.interval == pytest.approx(estimate_mean(values).interval)


def test_intervals_cover_the_truth_under_skewed_traffic():
    generator = np.random.default_rng(2)
    weights = 1 / np.arange(1, 61)
    intervals = [estimate_mean(generator.normal(size=60), weights=weights).interval for _ in range(1000)]
    assert 0.93 <= np.mean([low < 0 < high for low, high in intervals]) <= 0.99


def test_one_group_gives_no_interval():
    assert estimate_mean([0.1, 0.3], groups=["a", "a"]).interval is None


def test_holm_on_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_adding_groups_moves_none():
    groups = [f"need {number}" for number in range(2000)]
    assert np.array_equal(hold_out(groups, 0.25, 0)[:100], hold_out(groups[:100], 0.25, 0))
    assert np.array_equal(assign_folds(groups, 5, 0)[:100], assign_folds(groups[:100], 5, 0))
    assert hold_out(groups, 0.25, 0).mean() == pytest.approx(0.25, abs=0.03)
    assert not np.array_equal(hold_out(groups, 0.25, 0), hold_out(groups, 0.25, 1))


@pytest.mark.parametrize("seed", range(20))
def test_no_side_is_empty(seed):
    assert sorted(hold_out(["a", "b"], 0.25, seed)) == [False, True]
    assert sorted(assign_folds(list("abcde"), 5, seed)) == [0, 1, 2, 3, 4]
