"""How long reading takes: qrels beside pytrec_eval and ranx, and tables beside pandas.

Every figure is a whole process, with its start-up. Run `python -m benchmarks.judgements`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.support import DATA, print_table, time_process

_JUDGEMENTS = "import tuner; print(len(tuner.read_judgements(path).judged()))"
_QRELS_PEERS = {
    "pytrec_eval": "import pytrec_eval; print(len(pytrec_eval.parse_qrel(open(path))))",
    "ranx": "import ranx; print(len(ranx.Qrels.from_file(path, kind='trec')))",
}
_CSV_PEER = {
    "pandas": "import pandas as pd; t = pd.read_csv(path, dtype={'query_id': str, 'doc_id': str},"
    " keep_default_na=False); print(t.groupby(['query_id', 'doc_id']).grade.median().index.levshape[0])"
}
_TABLE = "from tuner.tables import read_table; t = read_table(path, header=None); t.times(t.columns[3]); "
_TABLE += "print(len(t.numbers(t.columns[2])))"
_TABLE_PEER = {
    "pandas": "import pandas as pd; print(len(pd.read_csv(path, dtype={'user': str, 'item': str})))"
}


def _write_qrels(path: Path, queries: int, depth: int) -> Path:
    random = np.random.default_rng(0)
    rows = {
        "query": np.repeat(np.arange(queries), depth),
        "round": 0,
        "doc": random.permutation(10 * queries * depth)[: queries * depth],
        "grade": random.integers(0, 4, queries * depth),
    }
    pl.DataFrame(rows).write_csv(path, separator=" ", include_header=False)
    return path


def _write_interactions(path: Path, rows: int) -> Path:
    random = np.random.default_rng(0)
    ranges = {"user": (0, 100_000), "item": (0, 20_000), "rating": (1, 6), "time": (10**9, 2 * 10**9)}
    pl.DataFrame({name: random.integers(*span, rows) for name, span in ranges.items()}).write_csv(path)
    return path


def _race(label: str, path: Path, ours: str, peers: dict[str, str]) -> list[list[str]]:
    rows, counts = [], set()
    for reader, code in {"tuner": ours, **peers}.items():
        timing = time_process([sys.executable, "-c", f"import sys; path = sys.argv[1]; {code}", path])
        counts.add(timing.output)
        rows.append([label, reader, f"{timing.seconds:.2f}", f"{timing.megabytes:.0f}"])
    if len(counts) > 1:
        sys.exit(f"The readers disagree on {label}: {counts}")
    return rows


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for queries, depth in ((50, 600), (7_000, 100), (7_000, 1_000)):
            qrels = _write_qrels(folder / "qrels", queries, depth)
            # ranx takes long enough on the smaller files.
            peers = {name: code for name, code in _QRELS_PEERS.items() if name != "ranx" or depth < 1_000}
            rows += _race(f"qrels, {queries * depth:,} lines", qrels, _JUDGEMENTS, peers)
        if (msrd := DATA / "search" / "msrd" / "judgements.csv.gz").exists():
            rows += _race("MSRD's judgements", msrd, _JUDGEMENTS, _CSV_PEER)
        ratings = _write_interactions(folder / "ratings.csv", 10_000_000)
        rows += _race("10,000,000 interactions", ratings, _TABLE, _TABLE_PEER)
    print_table("Reading files", ["File", "Reader", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
