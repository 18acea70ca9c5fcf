"""Judgements as plain CSV, or as TREC qrels and topics."""

import re
from collections.abc import Iterable
from typing import TextIO

from tuner.errors import TunerError, log
from tuner.judgements.judgements import Judgements
from tuner.judgements.query import QUERY_COLUMNS, Query, query_cells, trec_word
from tuner.quoting import shown
from tuner.tables import write_csv


def write_plain(judgements: Judgements, stream: TextIO) -> None:
    """A row for each pair. An optional column is there only if reading the file back needs it."""
    cells = [query_cells(query) for query in judgements.queries]
    implied = [
        query_cells(Query(query.id, query.text)) | {"query_id": query.text, "query": None}
        for query in judgements.queries
    ]
    needed = [
        column
        for column in QUERY_COLUMNS
        if any(own[column] != usual[column] for own, usual in zip(cells, implied, strict=True))
    ]
    before = [column for column in needed if column in ("query_id", "query")]
    after = needed[len(before) :]

    def rows() -> Iterable[list[object]]:
        for own, grades in zip(cells, judgements.grades, strict=True):
            head, tail = [own[column] for column in before], [own[column] for column in after]
            for doc_id, grade in grades.items():
                yield [*head, doc_id, _short(grade), *tail]

    write_csv(stream, [*before, "doc_id", "grade", *after], rows())
    _warn_of_repeats(judgements)


def qrels_lines(judgements: Judgements) -> list[str]:
    lines = []
    for query in judgements.queries:
        if re.search(r"\s", "".join(query.grades)):
            doc_id = next(doc_id for doc_id in query.grades if re.search(r"\s", doc_id))
            raise TunerError(
                f"The document id {shown(doc_id)} holds a space, which qrels cannot. Use --to csv."
            )
        query_id = trec_word(query.id)
        lines += [f"{query_id} 0 {doc_id} {_short(grade)}\n" for doc_id, grade in query.grades.items()]
    if judgements.judged().scale.fractional:
        log.warning("Some grades are fractions, which trec_eval cuts to whole numbers. tuner keeps them.")
    if lost := sum(
        query != Query(query.id, query.text, query.grades, repeated=query.repeated)
        for query in judgements.queries
    ):
        log.warning(
            "TREC files cannot hold the filter, weight or group of %d queries. --to csv keeps them.", lost
        )
    _warn_of_repeats(judgements)
    return lines


def topics_lines(judgements: Judgements) -> list[str]:
    return [
        f"{trec_word(query.id)}\t{' '.join(query.text.splitlines())}\n"
        for query in judgements.queries
        if query.text
    ]


def _short(grade: float) -> float:
    return int(grade) if grade % 1 == 0 else grade


def _warn_of_repeats(judgements: Judgements) -> None:
    if repeats := sum(len(query.repeated) for query in judgements.queries):
        log.warning(
            "Ids listed again: %d. Each is written once, which changes --convention dice scores.", repeats
        )
