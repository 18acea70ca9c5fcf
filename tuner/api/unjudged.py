"""List the documents most worth judging next."""

from pathlib import Path
from typing import TextIO

from tuner.errors import TunerError
from tuner.judgements import QUERY_COLUMNS, query_cells
from tuner.tables import frame_of, write_csv
from tuner.tuning.result import Run
from tuner.tuning.run_folder import load_run
from tuner.tuning.unjudged import UnjudgedPair, rank_unjudged

_FOR_THE_READER = ("query", "title", "grade", "doc_id")
_HEADER = (*_FOR_THE_READER, *(column for column in QUERY_COLUMNS if column not in _FOR_THE_READER))


def unjudged(
    run: Run | str | Path, out: str | Path | TextIO | None = None, limit: int = 200
) -> list[UnjudgedPair]:
    """The `limit` unjudged (query, document) pairs most likely to change the run's conclusion.

    With `out`, they are also written as a CSV with a blank `grade` column. Filled in, it reads back as a further
    judgement file. It leaves out the ranks, so that they cannot sway whoever judges.
    """
    pairs = rank_unjudged(load_run(run))[:limit]
    if isinstance(out, str | Path) and Path(out).exists():
        raise TunerError(
            f"{out} exists, and may hold grades that someone filled in. Name a new file with --out."
        )
    if out is not None:
        rows = [query_cells(pair.query) | {"title": pair.title, "doc_id": pair.doc_id} for pair in pairs]
        header = [name for name in _HEADER if name in _FOR_THE_READER or any(row[name] for row in rows)]
        write_csv(out, frame_of(header, ([row.get(name) for name in header] for row in rows)), bom=True)
    return pairs
