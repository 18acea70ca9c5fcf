"""The command that repeats a run, rebuilt from what the run stored, so that it holds no credentials."""

import shlex
from collections.abc import Iterator

from tuner.defaults import METRIC
from tuner.solr.limits import HANDLER
from tuner.tuning.result import Run


def repeat_command(run: Run) -> str:
    """One option to a line, as a POSIX shell reads it."""
    options = (
        f"--{name}" if value is True else f"--{name} {shlex.quote(str(value))}"
        for name, value in _options(run)
        if value is not None and value is not False
    )
    return " \\\n  ".join(["tuner tune", *options])


def _options(run: Run) -> Iterator[tuple[str, object]]:
    setup, options = run.setup, run.setup.options
    yield "solr", setup.solr_url
    yield "handler", setup.handler != HANDLER and setup.handler
    yield from (("judgements", file) for file in setup.judgement_files)
    yield from (("test-judgements", file) for file in setup.test_judgement_files)
    yield "metric", options.metric != METRIC and options.metric
    yield "convention", options.convention.name != "trec" and options.convention.name
    yield from ((part.replace("_", "-"), value) for part, value in options.convention.overrides.items())
    for name, given in options.params.items():
        yield from (("param", f"{name}={value}") for value in ([given] if isinstance(given, str) else given))
    yield "fields", ",".join(options.fields) if options.fields else None
    yield "knobs", ",".join(options.knobs) if options.knobs else None
    yield "escape", options.escape
    yield "id-field", options.id_field
    yield "optimizer", options.optimizer != "auto" and options.optimizer
    yield "trials", options.trials
    yield "live", options.live
    yield "test-fraction", options.test_fraction
    yield "folds", options.folds
    yield "seed", options.seed
