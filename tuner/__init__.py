"""Tune Solr's ranking on judged queries, and check the gain on held-out ones."""

from importlib import import_module
from typing import Any

# Public names load on first use, so that `tuner --help` pays for no numeric library.
_HOMES = {
    "TunerError": "errors",
    "Solr": "solr.client",
    "read_judgements": "judgements",
    "read_run": "judgements.run_files",
    "TrecRun": "judgements.runs",
    "tune": "api.tuning",
    "validate": "api.tuning",
    "unjudged": "api.unjudged",
    "load_run": "tuning.run_folder",
    "write_report": "api.reporting",
    "export": "api.exporting",
    "apply": "api.shipping",
    "rollback": "api.shipping",
    "check": "api.judgements",
    "convert": "api.judgements",
    "evaluate": "api.evaluation",
    "compare": "api.comparison",
    "index": "api.indexing",
    "demo": "api.demo",
    "LocalSolr": "solr.local",
    "evaluate_recommenders": "api.recsys",
    "tune_recommenders": "api.recsys",
    "recommend": "api.recsys",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tuner' has no attribute {name!r}")
    return getattr(import_module(f"tuner.{_HOMES[name]}"), name)
