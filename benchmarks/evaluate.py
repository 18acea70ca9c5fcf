"""`tuner evaluate` against pytrec_eval and ranx: as a whole process, and on data in memory.

The runs are generated from a seed. Every contender's means must agree before its time counts.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import tuner
from benchmarks.support import TUNER, print_table, time_process
from tuner.judgements import as_judgements
from tuner.judgements.runs.files import read_run
from tuner.judgements.runs.trec_run import TrecRun

METRICS = ["ndcg@10", "map", "mrr", "p@10", "recall@100"]
PYTREC_METRICS = ["ndcg_cut.10", "map", "recip_rank", "P.10", "recall.100"]
RANX_METRICS = ["ndcg@10", "map", "mrr", "precision@10", "recall@100"]
DEPTH = 1000

PYTREC_SCRIPT = f"""
import json, sys, pytrec_eval
qrels, run = pytrec_eval.parse_qrel(open(sys.argv[1])), pytrec_eval.parse_run(open(sys.argv[2]))
scores = pytrec_eval.RelevanceEvaluator(qrels, {PYTREC_METRICS}).evaluate(run).values()
means = {{m: sum(one[m.replace(".", "_")] for one in scores) / len(scores) for m in {PYTREC_METRICS}}}
print(json.dumps({{"metrics": means}}))
"""
RANX_SCRIPT = f"""
import json, sys, warnings, ranx
warnings.simplefilter("ignore")
qrels, run = ranx.Qrels.from_file(sys.argv[1], kind="trec"), ranx.Run.from_file(sys.argv[2], kind="trec")
print(json.dumps({{"metrics": ranx.evaluate(qrels, run, {RANX_METRICS})}}))
"""


def write_inputs(folder: Path, queries: int) -> tuple[Path, Path]:
    """About 30 graded documents a query, two thirds of them returned. Scores have 4 decimals, so some tie."""
    random = np.random.default_rng(0)
    documents = random.permuted(random.integers(0, 8000, (queries, DEPTH)) + 8000 * np.arange(DEPTH), axis=1)
    scores = np.sort(random.gamma(2, 3, (queries, DEPTH)))[:, ::-1].round(4)
    returned = np.take_along_axis(documents, (random.random((queries, 20)) ** 3 * DEPTH).astype(int), axis=1)
    judged = np.hstack([returned, random.integers(0, 8000 * DEPTH, (queries, 10))])

    def lines(doc_numbers: np.ndarray, **columns: Any) -> pl.DataFrame:
        numbers = np.repeat(np.arange(queries), doc_numbers.shape[1])
        ids = "D" + pl.Series(doc_numbers.ravel()).cast(pl.String)
        return pl.DataFrame({"query_id": numbers, "Q0": "Q0", "doc_id": ids, **columns})

    qrels, run = folder / f"{queries}.qrels", folder / f"{queries}.run"
    graded = lines(judged, grade=random.integers(0, 4, judged.size))
    graded.unique(["query_id", "doc_id"], keep="first", maintain_order=True).write_csv(
        qrels, separator=" ", include_header=False
    )
    ranked = lines(
        documents, rank=np.tile(np.arange(1, DEPTH + 1), queries), score=scores.ravel(), name="bm25"
    )
    ranked.write_csv(run, separator=" ", include_header=False)
    return qrels, run


def check_agreement(name: str, means: Mapping[str, float], expected: Mapping[str, float]) -> None:
    # ranx orders tied results its own way.
    np.testing.assert_allclose(
        list(means.values()), list(expected.values()), atol=1e-3 if "ranx" in name else 1e-9, err_msg=name
    )


def race_processes(qrels: Path, run: Path, with_ranx: bool) -> list[list[str]]:
    commands: dict[str, list[Any]] = {
        "tuner evaluate": [
            *TUNER,
            "evaluate",
            "--judgements",
            qrels,
            "--run",
            run,
            "--json",
            "--metric",
            ",".join(METRICS),
        ],
        "pytrec_eval": [sys.executable, "-c", PYTREC_SCRIPT, qrels, run],
    }
    if with_ranx:
        commands["ranx, warm"] = [sys.executable, "-c", RANX_SCRIPT, qrels, run]
    timings = {name: time_process(command) for name, command in commands.items()}
    ours = timings["tuner evaluate"]
    for name, timing in timings.items():
        check_agreement(name, json.loads(timing.output)["metrics"], json.loads(ours.output)["metrics"])
    return [
        [name, f"{timing.seconds:.2f}", f"{timing.megabytes:.0f}", f"{timing.seconds / ours.seconds:.1f}"]
        for name, timing in timings.items()
    ]


def race_calls(qrels_file: Path, run_file: Path, with_ranx: bool) -> list[list[str]]:
    import pytrec_eval

    with qrels_file.open() as qrels_lines, run_file.open() as run_lines:
        qrels, run = pytrec_eval.parse_qrel(qrels_lines), pytrec_eval.parse_run(run_lines)
    judgements, columns = tuner.read_judgements(qrels_file), read_run(run_file)
    names = ["query_id", "Q0", "doc_id", "rank", "score", "name"]
    frame = pl.read_csv(run_file, separator=" ", has_header=False, new_columns=names)
    numbers = frame["doc_id"].str.slice(1).cast(pl.Int64).to_numpy().reshape(-1, DEPTH)
    scores = frame["score"].to_numpy().reshape(-1, DEPTH)
    numbered = as_judgements(
        {query: {doc[1:]: grade for doc, grade in grades.items()} for query, grades in qrels.items()}
    )

    def pytrec_means() -> dict[str, float]:
        scored = pytrec_eval.RelevanceEvaluator(qrels, PYTREC_METRICS).evaluate(run).values()
        return {
            name: sum(one[name.replace(".", "_")] for one in scored) / len(scored) for name in PYTREC_METRICS
        }

    calls: dict[str, Callable[[], Mapping[str, float]]] = {
        "pytrec_eval, dictionaries": pytrec_means,
        "tuner, dictionaries": lambda: tuner.evaluate(qrels, run, METRICS).metrics,
        "tuner, DataFrame": lambda: tuner.evaluate(judgements, frame, METRICS).metrics,
        "tuner, arrays": lambda: (
            tuner.evaluate(numbered, TrecRun.from_arrays(list(run), numbers, scores), METRICS).metrics
        ),
        "tuner, its own objects": lambda: tuner.evaluate(judgements, columns, METRICS).metrics,
    }
    rows = []
    if with_ranx:
        import ranx

        ranx.evaluate(ranx.Qrels({"q": {"d": 1}}), ranx.Run({"q": {"d": 1.0}}), RANX_METRICS)
        started = time.perf_counter()
        own = ranx.Qrels(qrels), ranx.Run(run)
        rows.append(
            ["ranx, making its own objects from dictionaries", f"{time.perf_counter() - started:.4f}", ""]
        )
        calls["ranx, its own objects"] = lambda: ranx.evaluate(*own, RANX_METRICS)
    expected = pytrec_means()
    seconds = {name: best_time(name, call, expected) for name, call in calls.items()}
    peer = seconds["pytrec_eval, dictionaries"]
    return [[name, f"{taken:.4f}", f"{peer / taken:.1f}"] for name, taken in seconds.items()] + rows


def best_time(name: str, call: Callable[[], Mapping[str, float]], expected: Mapping[str, float]) -> float:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        means = call()
        times.append(time.perf_counter() - started)
        check_agreement(name, means, expected)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, nargs="+", default=[50, 7000])
    parser.add_argument("--only", choices=["process", "memory"])
    parser.add_argument("--without-ranx", action="store_true", help="it takes most of the time")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if not options.without_ranx and options.only != "memory":
            time_process(
                [sys.executable, "-c", RANX_SCRIPT, *write_inputs(Path(folder), 2)]
            )  # fills its cache
        for queries in options.queries:
            files = write_inputs(Path(folder), queries)
            size = f"{queries:,} queries x {DEPTH:,} results, five metrics"
            if options.only != "memory":
                rows = race_processes(*files, not options.without_ranx)
                print_table(f"Whole process: {size}", ["tool", "seconds", "peak MB", "time / tuner's"], rows)
            if options.only != "process":
                rows = race_calls(*files, not options.without_ranx)
                print_table(
                    f"In memory, best of 3: {size}", ["call", "seconds", "speed / pytrec_eval's"], rows
                )


if __name__ == "__main__":
    main()
