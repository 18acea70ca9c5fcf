"""Name the problems of judgements, alone and against a collection."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tuner.judgements import Judgements, JudgementsLike, as_judgements
from tuner.judgements.checking import Check, find_problems
from tuner.judgements.problems import Problem
from tuner.progress import progress
from tuner.solr.query_text import has_syntax

if TYPE_CHECKING:
    from tuner.solr.client import Solr
    from tuner.solr.search import Searcher


def check(
    judgements: JudgementsLike,
    solr: "Solr | str | None" = None,
    *,
    params: Mapping[str, Any] | None = None,
    escape: bool = False,
    id_field: str | None = None,
) -> Check:
    """Read judgements and name their problems.

    With `solr`, also look up every judged id and send every query once, with the application's `params`.
    """
    read = as_judgements(judgements)
    with progress("Checking judgements"):
        problems = find_problems(read)
    if not escape:
        problems += Problem.among(
            "solr_syntax",
            [query.text for query in read.searches if query.text and has_syntax(query.text)],
            "Queries with Solr syntax. They go as written; if your application escapes it, give --escape.",
        )
    if solr is None:
        return Check(read, tuple(problems))
    from tuner.solr.search import open_searcher

    searcher = open_searcher(solr, params, id_field, escape)
    problems += [*_missing_documents(read, searcher), *_failing_queries(read, searcher)]
    return Check(read, tuple(problems), searcher.solr.url)


def _missing_documents(read: Judgements, searcher: "Searcher") -> list[Problem]:
    doc_ids = read.pairs["doc_id"].unique(maintain_order=True).to_list()
    missing = searcher.missing(doc_ids)
    cure = (
        "Check the collection, its uniqueKey, and whether a spreadsheet dropped leading zeros."
        if 2 * len(missing) > len(doc_ids)
        else "No setting can return them: index them, or remove their rows."
    )
    relevant = [(query, {doc for doc, grade in query.grades.items() if grade > 0}) for query in read.queries]
    return [
        *Problem.among(
            "missing_documents",
            [doc_id for doc_id in doc_ids if doc_id in missing],
            f"Judged ids that the index lacks, of {len(doc_ids):,}. {cure}",
        ),
        *Problem.among(
            "unreachable_queries",
            [query.label for query, docs in relevant if docs and docs <= missing],
            "Queries whose relevant documents are all missing. They score 0 whatever the settings.",
        ),
    ]


def _failing_queries(read: Judgements, searcher: "Searcher") -> list[Problem]:
    worded = [query for query in read.searches if query.text is not None]
    answers = searcher.solr.map(
        lambda query: searcher.rank_or_reason(query, {}, 0), worded, "Sending each query"
    )
    outcomes = list(zip(worded, answers, strict=True))
    rejected = [(query, reason) for query, reason in outcomes if isinstance(reason, str)]
    return [
        *Problem.among(
            "no_results",
            [query.label for query, hits in outcomes if not isinstance(hits, str) and not hits.found],
            "Queries that find nothing. They score 0; give your application's defType and qf as --param.",
        ),
        *Problem.among(
            "rejected_queries",
            [query.label for query, _ in rejected],
            f"Queries that Solr refuses. The first: {rejected and rejected[0][1]}.",
        ),
    ]
