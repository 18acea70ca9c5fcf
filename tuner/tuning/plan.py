"""How a run is checked, and whether its trials can be replayed."""

from dataclasses import dataclass

import numpy as np

from tuner.errors import TunerError, log, suggest
from tuner.judgements import Judgements
from tuner.judgements.query import spelling_key
from tuner.optimize import OPTIMIZERS
from tuner.replay.obstacles import obstacle
from tuner.stats import assign_folds, hold_out
from tuner.tuning.bench import Bench
from tuner.tuning.result import Options

HOLD_OUT_FROM_GROUPS = 400
TEST_FRACTION = 0.25
FOLDS = 5
LIVE_TRIALS = 100
MOST_TRIALS = 100_000
_DEEPEST_REPLAY = 100
# Capturing and confirming a query takes about as long as this many live trials of it.
_CAPTURE_COST = 8


@dataclass(frozen=True)
class Split:
    """Either `test` is held out, or each query of `train` has a fold, counted from 1."""

    train: Judgements
    test: Judgements | None = None
    folds: list[int] | None = None


def check_options(options: Options, has_test_file: bool) -> None:
    known = ("auto", *OPTIMIZERS)
    if options.optimizer not in known:
        raise TunerError(f'There is no optimizer "{options.optimizer}". {suggest(options.optimizer, known)}')
    if has_test_file + (options.test_fraction is not None) + (options.folds is not None) > 1:
        raise TunerError("Give only one of --test-fraction, --test-judgements and --folds.")
    if options.test_fraction is not None and not 0 < options.test_fraction < 1:
        raise TunerError(
            f"--test-fraction is {options.test_fraction:g}. Give a share between 0 and 1, such as 0.25."
        )
    if options.folds is not None and options.folds < 2:
        raise TunerError(f"--folds is {options.folds}. Give 2 or more.")
    if options.trials is not None and not 1 <= options.trials <= MOST_TRIALS:
        raise TunerError(f"--trials is {options.trials:,}. Give a number from 1 to {MOST_TRIALS:,}.")


def why_live(bench: Bench, options: Options) -> str | None:
    """Why no trial is replayed, if none is."""
    knobs, baseline = bench.knobs, bench.searcher.baseline
    if options.live:
        return "--live"
    if any(knob.declared for knob in knobs.tuned):
        return "a knob declared in tuner.toml"
    if bench.depth > _DEEPEST_REPLAY:
        return f"a metric that reads past {_DEEPEST_REPLAY} results"
    if (
        options.optimizer == "auto"
        and options.trials is not None
        and options.trials < _CAPTURE_COST * knobs.variants
    ):
        return "too few trials to repay a capture"
    return obstacle(baseline, knobs.params(knobs.start))


def wants_folds(judgements: Judgements, options: Options, has_test_file: bool) -> bool:
    """Whether the default check is cross-validation, provided that the trials are replayed."""
    chosen = has_test_file or options.test_fraction is not None or options.optimizer != "auto"
    return not chosen and len(set(judgements.groups)) < HOLD_OUT_FROM_GROUPS


def split(judgements: Judgements, test: Judgements | None, options: Options, cross_validate: bool) -> Split:
    if test is not None:
        shared = overlap(judgements, test)
        if shared.all():
            raise TunerError("Every judged query is in --test-judgements too. Give other queries there.")
        if shared.any():
            log.warning(
                f"{shared.sum():,} queries share a group with --test-judgements, and are not trained on."
            )
        return Split(judgements.take(~shared), test)
    if options.folds or cross_validate:
        count, groups = options.folds or FOLDS, len(set(judgements.groups))
        if count > groups:
            raise TunerError(
                f"--folds is {count}, but there are only {groups} groups of queries. Give fewer."
            )
        return Split(judgements, folds=(assign_folds(judgements.groups, count, options.seed) + 1).tolist())
    held_out = hold_out(judgements.groups, options.test_fraction or TEST_FRACTION, options.seed)
    return Split(judgements.take(~held_out), judgements.take(held_out))


def overlap(judgements: Judgements, others: Judgements) -> np.ndarray:
    """Marks the groups of `judgements` that `others` has too: by name, or by the words of any query."""
    texts = {spelling_key(query.text or "") for query in others.queries}
    shared = set(others.groups) | {
        one.group for one in judgements.queries if spelling_key(one.text or "") in texts
    }
    return np.array([group in shared for group in judgements.groups])
