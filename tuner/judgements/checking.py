"""What will hurt an evaluation, as far as the judgements alone can show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tuner.judgements.judgements import Judgements
from tuner.judgements.problems import Problem
from tuner.judgements.query import Query, spelling_key

_HIGHEST_FOR_EXPONENTIAL_GAIN = 10


@dataclass(frozen=True)
class Check:
    """What was read, and its problems. `solr` is the URL that was asked, if any was."""

    judgements: Judgements
    problems: tuple[Problem, ...]
    solr: str | None = None

    @property
    def grade_counts(self) -> dict[float, int]:
        grades, counts = np.unique(self.judgements.pairs["grade"].to_numpy(), return_counts=True)
        return dict(zip(grades.tolist(), counts.tolist(), strict=True))


def find_problems(judgements: Judgements) -> list[Problem]:
    queries, judged = judgements.searches, judgements.judged()
    return [
        *judgements.reading.problems,
        *Problem.among(
            "no_relevant_document",
            [queries[at].label for at in np.flatnonzero(judged.count(judged.grades > 0) == 0).tolist()],
            "Queries without a relevant document. They always score 0: judge more, or remove them.",
        ),
        *Problem.among(
            "duplicate_queries",
            _duplicates(queries),
            "Queries that repeat another, case and spacing aside. Each counts: merge any that are one.",
        ),
        *Problem.among(
            "no_text",
            [query.id for query in queries if query.text is None],
            "Queries without text. A run file can be scored, but Solr can be searched only with --queries.",
        ),
        *_scale_problems(judgements),
    ]


def _duplicates(queries: Sequence[Query]) -> list[str]:
    seen, repeats = set(), []
    for query in queries:
        search = (query.text and spelling_key(query.text), query.filters, query.params)
        if query.text and search in seen:
            repeats.append(query.text)
        seen.add(search)
    return repeats


def _scale_problems(judgements: Judgements) -> list[Problem]:
    judged = judgements.judged()
    scale, grades = judged.scale, judged.grades[~judged.repeated]
    findings = {
        "no_zero_grade": (
            (grades == scale.lowest) & (0 < scale.lowest < scale.top),
            f"Pairs with the lowest grade, {scale.lowest:g}, on a scale that has no 0. "
            "nDCG rewards them, and metrics such as map need --relevant-from.",
        ),
        "fractional_grades": (
            grades % 1 != 0,
            "Pairs whose grade is a fraction. Metrics such as map need --relevant-from.",
        ),
        "negative_grades": (
            grades < 0,
            "Pairs with a negative grade. They count as unjudged, as in trec_eval.",
        ),
        "large_grades": (
            grades > _HIGHEST_FOR_EXPONENTIAL_GAIN,
            f"Pairs with a grade above {_HIGHEST_FOR_EXPONENTIAL_GAIN}. "
            "Use a linear gain: with 2^grade, and in err, only the top grade counts.",
        ),
    }
    return [
        Problem(kind, int(cases.sum()), message) for kind, (cases, message) in findings.items() if cases.any()
    ]
