"""A whole tuning run: check, split, search, measure, judge."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from tuner.errors import log
from tuner.judgements import Judgements
from tuner.metrics import Metric
from tuner.progress import progress
from tuner.solr.knobs import Knobs
from tuner.solr.rankings import report_rejected
from tuner.solr.search import Hits, Searcher
from tuner.tuning import plan
from tuner.tuning.bench import Bench
from tuner.tuning.generalising import DEFAULT_TRIALS
from tuner.tuning.journal import Journal
from tuner.tuning.measuring import Measured, Meter, measure
from tuner.tuning.responses import knob_results
from tuner.tuning.result import Drift, Method, Options, Outcome, ReplayUse, Run, Search, Setup
from tuner.tuning.run_folder import save_run
from tuner.tuning.searching import Strategy, pilot_queries, search, unlike_points
from tuner.tuning.verdict import judge

# With more live queries than this, thousands of trials without them would answer another question.
_MOST_LIVE_SHARE = 0.1
_REPLAYED_TRIALS = 3000
_TITLED = 10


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
    split, strategy = _plan(bench, judgements, test, setup.options)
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
    run = Run(
        setup=setup,
        method=method,
        params=record.params,
        baseline_params=knobs.baseline_params,
        train=train.side,
        test=tested.side,
        evidence=judge(tested, metric, method, breakage(sides), share_held_out),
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
    save_run(run)
    journal.discard()
    return run


def left_out(sides: Sequence[tuple[Judgements, Measured]]) -> dict[str, str]:
    """Name the queries that Solr rejects at the baseline, and give the reason for each that has no score."""
    queries = {query.id: query for judgements, _ in sides for query in judgements.queries}
    rejected = {asked.ids[at]: reason for asked, found in sides for at, reason in found.rejected.items()}
    report_rejected(
        list(queries.values()), {at: rejected[one] for at, one in enumerate(queries) if one in rejected}
    )
    return rejected | {asked.ids[at]: reason for asked, found in sides for at, reason in found.broken.items()}


def breakage(sides: Sequence[tuple[Judgements, Measured]]) -> str | None:
    broken = {
        asked.queries[at].text or "": reason for asked, found in sides for at, reason in found.broken.items()
    }
    if not broken:
        return None
    text, reason = next(iter(broken.items()))
    return (
        f"Under the tuned settings Solr rejects {len(broken)} of the queries that it answers today, "
        f'such as "{text[:40]}" ({reason[:120]}).'
    )


def titles(searcher: Searcher, outcomes: Iterable[Outcome]) -> dict[str, str]:
    return searcher.titles(
        {doc_id for one in outcomes for hits in (one.baseline, one.tuned) for doc_id in hits.ids[:_TITLED]}
    )


def _plan(
    bench: Bench, judgements: Judgements, test: Judgements | None, options: Options
) -> tuple[plan.Split, Strategy]:
    reason = plan.why_live(bench, options)
    split = plan.split(
        judgements, test, options, not reason and plan.wants_folds(judgements, options, test is not None)
    )
    live_share = 1.0
    if not reason:
        points = unlike_points(bench.knobs, bench.knobs.start)
        sampled = bench.first_pools(pilot_queries(split.train).queries, points)
        live_share = float(np.mean([one.pool is None for one in sampled]))
    optimizer = options.optimizer
    if optimizer == "auto" and live_share > _MOST_LIVE_SHARE:
        optimizer = "gbrt"
        if split.folds and not options.folds:
            split = plan.split(judgements, test, options, cross_validate=False)
    trials = options.trials or _default_trials(optimizer, live_share)
    if optimizer != "auto" and live_share:
        searches = 1 if not split.folds else max(split.folds)
        requests = round(trials * live_share * len(split.train) * searches) + 2 * len(judgements)
        because = f" ({reason})" if reason and not options.live else ""
        share = "Every query goes" if live_share == 1 else f"About {live_share:.0%} of the queries go"
        log.info(f"{share} to Solr on each of {trials:,} trials{because}: about {requests:,} requests.")
    return split, Strategy(optimizer, trials, options.seed, reason, shares_pools=split.folds is not None)


def _default_trials(optimizer: str, live_share: float) -> int:
    if optimizer == "auto":
        return DEFAULT_TRIALS
    if optimizer in ("gbrt", "gp"):
        return plan.LIVE_TRIALS
    # As many as keep the live queries' requests to a fifth of a live run's.
    return int(np.clip(plan.LIVE_TRIALS / 5 / max(live_share, 1e-9), plan.LIVE_TRIALS, _REPLAYED_TRIALS))


def _search_folds(bench: Bench, split: plan.Split, strategy: Strategy) -> tuple[Search, ...]:
    if split.folds is None:
        return ()
    numbers, searches = np.array(split.folds), []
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
