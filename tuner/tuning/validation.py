"""Repeat a run's held-out check on other queries."""

from dataclasses import replace
from pathlib import Path

from tuner.errors import TunerError, log
from tuner.judgements import Judgements
from tuner.solr.params import differing
from tuner.solr.search import Searcher
from tuner.tuning.measuring import Meter, measure
from tuner.tuning.plan import overlap
from tuner.tuning.preflight import check_ids
from tuner.tuning.procedure import breakage, left_out, titles
from tuner.tuning.result import Drift, Run, Seen
from tuner.tuning.run_folder import new_folder, save_run
from tuner.tuning.verdict import judge


def validate_run(run: Run, searcher: Searcher, judgements: Judgements, out: str | Path | None) -> Run:
    """A run of its own, with the search of `run` and a new held-out side."""
    meter = Meter(searcher.solr)
    judgements.require_text()
    run.metric.check(judgements.judged())
    trained_on = overlap(judgements, Judgements(one.query for one in run.train.outcomes))
    seen = Seen(int(trained_on.sum()), len(set(judgements.take(trained_on).groups)))
    if trained_on.all():
        raise TunerError(
            f"The run trained on all {len(judgements):,} of these queries, or on their groups. Give new ones."
        )
    if seen.queries:
        log.info(f"Left out {seen.queries:,} queries in {seen.groups:,} groups that the run trained on.")
    if changed := differing(run.setup.baseline.effective, searcher.baseline.effective):
        log.warning(
            f"The handler's {', '.join(changed)} changed since the run. The baseline is the handler as it is now."
        )
    unseen = judgements.take(~trained_on)
    check_ids(searcher, unseen)
    fingerprint = searcher.fingerprint()
    tested = measure(searcher, unseen, [run.params] * len(unseen), run.metric, held_out=True)
    sides = [(unseen, tested)]
    result = replace(
        run,
        setup=replace(
            run.setup,
            test_judgement_files=judgements.reading.files,
            judgement_options=judgements.reading.options,
            judgement_digest=judgements.digest(),
        ),
        method="validation",
        test=tested.side,
        evidence=judge(tested, run.metric, "validation", breakage(sides), 1.0),
        folds=(),
        drift=Drift(searcher.fingerprint() != fingerprint, 0.0),
        left_out=left_out(sides),
        titles=run.titles | titles(searcher, tested.side.outcomes),
        trained_on=seen,
        solr_requests=meter.requests,
        seconds=meter.seconds,
        folder=str(new_folder(out, run.path / "validation")),
    )
    save_run(result)
    return result
