"""A run's tuned parameters, as text to paste."""

from pathlib import Path

from tuner.errors import TunerError, log, suggest
from tuner.solr.export_formats import DEFAULT_FORMAT, DEFAULT_PARAMSET, FOR_THE_SERVER, FORMATS, Exported
from tuner.solr.params import shapes_ranking
from tuner.tuning.result import Run
from tuner.tuning.run_folder import load_run


def export(run: Run | str | Path, format: str = DEFAULT_FORMAT, *, paramset: str = DEFAULT_PARAMSET) -> str:
    """The tuned parameters of a run, or of a run folder, whatever its verdict.

    `format` is "params" (a query string), "json", "xml" (a handler's defaults in solrconfig.xml),
    "paramset" (a command for /config/params, under the name `paramset`) or "pysolr" (Python code).
    """
    if format not in FORMATS:
        raise TunerError(f'There is no export format "{format}". {suggest(format, FORMATS)}')
    loaded = load_run(run)
    if loaded.verdict != "ship":
        log.warning(
            "The verdict is keep: held-out queries do not show that these settings beat the baseline."
        )
    params, setup = loaded.params, loaded.setup
    if format in FOR_THE_SERVER:
        params = {
            name: value
            for name, value in params.items()
            if shapes_ranking(name) or value != setup.baseline.sent.get(name)
        }
    if still_sent := [name for name in setup.baseline.sent if name not in params]:
        log.info(f"The application must go on sending: {', '.join(still_sent)}.")
    return FORMATS[format](Exported(params, setup.solr_url, setup.handler, paramset))
