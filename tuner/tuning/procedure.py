"""A whole tuning run: check, split, search, measure, judge."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from tuner.judgements import Judgements
from tuner.metrics import Metric
from tuner.progress import progress
from tuner.solr.knobs import Knobs
from tuner.solr.search import Hits, Searcher
from tuner.tuning.bench import Bench
from tuner.tuning.journal import Journal
from tuner.tuning.measuring import Meter, breakage, left_out, measure, titles
from tuner.tuning.plan import Split, plan_run
from tuner.tuning.responses import knob_results
from tuner.tuning.result import Drift, Method, Outcome, ReplayUse, Run, Search, Setup
from tuner.tuning.run_folder import save_run
from tuner.tuning.searching import Strategy, search
from tuner.tuning.verdict import judge


def run_tuning(
    searcher: Searcher,
    knobs: Knobs,
    metric: Metric,
    judgements: Judgements,
    test: Judgements | None,
    setup: Setup,
    folder: Path,
    first_baseline: Mapping[str, Hits],
    meter: Meter,
) -> Run:
    """Run, or go on with, the run in `folder`. `first_baseline` holds some queries' results at the start."""
    fingerprint = searcher.fingerprint()
    journal = Journal(folder, f"{version('tuner')} {fingerprint}")
    bench = Bench(searcher, knobs, metric, journal)
    split, strategy = plan_run(bench, judgements, test, setup.options)
    # The matrices are tiny, and BLAS's own threads would only spin against the kernel's.
    with threadpool_limits(1, "blas"):
        folds = _search_folds(bench, split, strategy)
        found, record = search(bench, split.train, strategy)

    method: Method = "holdout" if split.test is not None else "cross-validation"
    held_out = split.train if split.test is None else split.test
    winners = (
        [folds[fold - 1].params for fold in split.folds] if split.folds else [record.params] * len(held_out)
    )
    # Held-out queries go first: their times are reported, and a search just made would come from Solr's cache.
    tested = measure(searcher, held_out, winners, metric, held_out=True, folds=split.folds)
    train = measure(searcher, split.train, [record.params] * len(split.train), metric, held_out=False)
    sides = [(split.train, train), (held_out, tested)]
    outcomes = (*train.side.outcomes, *tested.side.outcomes)
    training = found.training
    share_held_out = 1.0 if test is not None or split.folds else len(held_out) / len(judgements)
    obstacle = breakage(sides)
    if split.folds and record.params == knobs.baseline_params and not obstacle:
        obstacle = (
            "No real difference: whatever the folds chose, on all the queries nothing beats the baseline."
        )
    run = Run(
        setup=setup,
        method=method,
        params=record.params,
        baseline_params=knobs.baseline_params,
        train=train.side,
        test=tested.side,
        evidence=judge(tested, metric, method, obstacle, share_held_out),
        knobs=knob_results(found),
        search=record,
        folds=folds,
        replay=ReplayUse(
            len(training.replayed),
            sum(training.live_reasons.values()),
            training.agreement,
            training.live_reasons,
        ),
        drift=Drift(
            searcher.fingerprint() != fingerprint, _share_changed(first_baseline, outcomes, bench.depth)
        ),
        left_out=left_out(sides),
        titles=titles(searcher, outcomes),
        solr_requests=meter.requests,
        seconds=meter.seconds,
        folder=str(folder),
    )
    with progress("Writing the run folder"):
        save_run(run)
    journal.discard()
    return run


def _search_folds(bench: Bench, split: Split, strategy: Strategy) -> tuple[Search, ...]:
    if split.folds is None:
        return ()
    numbers, searches, strategy = np.array(split.folds), [], replace(strategy, in_fold=True)
    with progress("Cross-validating", numbers.max()) as advance:
        for fold in range(1, numbers.max() + 1):
            searches.append(search(bench, split.train.take(numbers != fold), strategy)[1])
            advance()
    return tuple(searches)


def _share_changed(first: Mapping[str, Hits], outcomes: Iterable[Outcome], depth: int) -> float:
    changed = {
        one.query.id: one.baseline.ids[:depth] != first[one.query.id].ids
        for one in reversed([*outcomes])
        if one.query.id in first
    }
    return float(np.mean([*changed.values()] or [False]))
