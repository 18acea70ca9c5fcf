"""The commands that need no Solr, beside pytrec_eval, ranx and pandas. Both sides' answers must agree."""

import sys
import timeit
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import tuner
from benchmarks import invented, peers
from benchmarks.racing import Case, command, race, run_parts, script, sizes
from benchmarks.support import print_row, series

METRICS = "ndcg@10,map,mrr,p@10,recall@100"
RANX_METRICS = ["ndcg@10", "map", "mrr", "precision@10", "recall@100"]
RUN_QUERIES = (50, 700, 7000)
JUDGED_QUERIES = (50, 5000, 50_000)
QRELS_SHAPES = ((50, 600), (7000, 100), (7000, 1000))
ON_RUNS = sizes(RUN_QUERIES, f"queries × {invented.RUN_DEPTH:,} results")


def evaluate(scratch: Path) -> None:
    cases = [
        Case(
            command("evaluate", judgements=qrels, run=run, metric=METRICS),
            partial(tuner.evaluate, qrels, run, METRICS),
            script("evaluate", qrels, run),
        )
        for qrels, run, _ in (invented.write_trec_files(scratch, queries) for queries in RUN_QUERIES)
    ]
    race(
        "`evaluate --run`, five metrics",
        ON_RUNS,
        cases,
        "pytrec_eval",
        lambda found: [*found.metrics.values()],
    )


def in_memory(scratch: Path) -> None:
    import pytrec_eval
    import ranx

    warnings.simplefilter("ignore")
    times = []
    for queries in RUN_QUERIES:
        qrels_file, run_file, _ = invented.write_trec_files(scratch, queries)
        with qrels_file.open() as qrels_lines, run_file.open() as run_lines:
            dictionaries = pytrec_eval.parse_qrel(qrels_lines), pytrec_eval.parse_run(run_lines)
        ours = tuner.read_judgements(qrels_file), tuner.read_run(run_file)
        ranxs = ranx.Qrels(dictionaries[0]), ranx.Run(dictionaries[1])
        calls = [
            lambda given=dictionaries: [*tuner.evaluate(*given, METRICS).metrics.values()],
            lambda given=dictionaries: peers.means(peers.trec_scores(*given)),
            lambda given=ours: [*tuner.evaluate(*given, METRICS).metrics.values()],
            lambda given=ranxs: [*ranx.evaluate(*given, RANX_METRICS).values()],
        ]
        # ranx orders tied results its own way.
        for call, tolerance in zip(calls, (1e-9, 1e-9, 1e-9, 1e-3), strict=True):
            np.testing.assert_allclose(call(), calls[1](), atol=tolerance)
        times.append([np.median(timeit.repeat(call, number=1, repeat=3)) for call in calls])
    forms = {"from dictionaries": "pytrec_eval", "from each one's own objects": "ranx"}
    for (form, peer), (ours, theirs) in zip(
        forms.items(), np.transpose(times).reshape(2, 2, -1), strict=True
    ):
        print_row(
            f"↳ {form}", "", series(ours, " s"), f"{peer}: {series(theirs, ' s')}", series(theirs / ours, "×")
        )


def compare(scratch: Path) -> None:
    def lower_ends(found) -> list[float]:
        (second,) = found.comparisons.values()
        return [one.difference.interval[0] for one in second.values()]

    cases = [
        Case(
            command("compare", *runs, judgements=qrels, metric=METRICS),
            partial(tuner.compare, qrels, runs, METRICS),
            script("compare", qrels, *runs),
        )
        for qrels, *runs in (invented.write_trec_files(scratch, queries) for queries in RUN_QUERIES)
    ]
    race("`compare`, two runs", ON_RUNS, cases, "pytrec_eval and SciPy", lower_ends)


def qrels(scratch: Path) -> None:
    reading = "import sys, tuner; tuner.read_judgements(sys.argv[1])"
    files = [invented.write_deep_qrels(scratch / f"{shape}.qrels", *shape) for shape in QRELS_SHAPES]
    cases = [
        Case(
            [sys.executable, "-c", reading, path],
            partial(tuner.read_judgements, path),
            script("read_qrels", path),
        )
        for path in files
    ]
    on = sizes([queries * depth for queries, depth in QRELS_SHAPES], "lines")
    race("A script that reads qrels", on, cases, "pytrec_eval", len)


def judgements(scratch: Path) -> None:
    def counts(found) -> list[int]:
        problems = {problem.kind: problem.count for problem in found.problems}
        faults = (problems.get(kind, 0) for kind in ("conflicts", "no_relevant_document"))
        return [len(found.judgements), len(found.judgements.pairs), *faults]

    catalogue, out = invented.products(20_000), scratch / "out.qrels"
    files = [invented.write_shop_judgements(scratch / f"{n}.csv", catalogue, n) for n in JUDGED_QUERIES]
    on = sizes(JUDGED_QUERIES, "queries")
    cases = [
        Case(command("check", judgements=path), partial(tuner.check, path), script("check", path))
        for path in files
    ]
    race("`check`", on, cases, "pandas", counts)
    cases = [
        Case(
            command("convert", judgements=path, to="trec", out=out),
            partial(tuner.convert, path, "trec", out),
            script("convert", path, out),
        )
        for path in files
    ]
    race("`convert --to trec`", on, cases, "pandas", lambda text: text.count("\n"))


if __name__ == "__main__":
    run_parts({part.__name__: part for part in (evaluate, in_memory, compare, qrels, judgements)})
