"""Rank many queries, setting aside the few that Solr rejects."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from tuner.errors import TunerError, log
from tuner.quoting import shown
from tuner.solr.params import Params
from tuner.solr.search import Hits, Searcher

if TYPE_CHECKING:
    from tuner.judgements import Query

MOST_REJECTED = 0.2
_NAMED = 10


def rank_queries(
    searcher: Searcher, queries: Sequence["Query"], settings: Params, depth: int, label: str = "Searching"
) -> dict[int, Hits]:
    """The results of each query that Solr answers, by its position in `queries`, in order.

    A query that Solr rejects is named in a warning and left out, so that it never scores 0.
    """
    rejected: dict[int, str] = {}

    def rank(position: int) -> Hits | str:
        hits = searcher.rank_or_reason(queries[position], settings, depth)
        if isinstance(hits, str):
            rejected[position] = hits
            stop_if_many_rejected(queries, dict(rejected))
        return hits

    ranked = searcher.solr.map(rank, range(len(queries)), label)
    report_rejected(queries, rejected)
    return {position: hits for position, hits in enumerate(ranked) if isinstance(hits, Hits)}


def report_rejected(queries: Sequence["Query"], reasons: Mapping[int, str]) -> None:
    """Name the rejected queries, given by position with Solr's reason; stop the job if they are many."""
    stop_if_many_rejected(queries, reasons)
    for position in sorted(reasons)[:_NAMED]:
        log.warning(
            f"Solr rejects the query {_name(queries[position])}, so it is left out: {reasons[position]}."
        )
    if others := sorted(reasons)[_NAMED:]:
        names = ", ".join(_name(queries[position]) for position in others)
        log.warning(f"Solr rejects {len(others)} more, which are left out too: {names}.")


def stop_if_many_rejected(queries: Sequence["Query"], reasons: Mapping[int, str]) -> None:
    if len(reasons) > max(1, MOST_REJECTED * len(queries)) or len(reasons) == len(queries) > 0:
        position = min(reasons)
        raise TunerError(
            f"Solr rejects over {MOST_REJECTED:.0%} of the {len(queries)} queries, such as "
            f"{_name(queries[position])}: {reasons[position]}. Correct the parameters or the filters, "
            "or use --escape if the queries are plain text."
        )


def _name(query: "Query") -> str:
    text = shown(query.text or "")
    return text if query.id == query.text else f"{text} (id {shown(query.id)})"
