"""Whole `tuner tune` processes raced against the notebook method, live, on the same split.

Give any of `msrd`, `cranfield`, `large` and `scale` to run only those.
"""

import json
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks import corpora
from benchmarks.replayed import Captured, open_bench
from benchmarks.support import TUNER, Timing, print_table, time_process
from tests.support.catalogue import MIXED
from tuner.defaults import SEED
from tuner.judgements import Judgements
from tuner.stats import hold_out

QF_AND_TIE = ("--knobs", "qf,tie")


def time_tuner(url: str, judgements: Judgements, options: Sequence[str]) -> tuple[Timing, dict]:
    """Each run compiles the kernel afresh, as a first run does."""
    with tempfile.TemporaryDirectory() as folder:
        file = corpora.write_judgements(judgements, Path(folder, "judgements.csv"))
        command = [
            *TUNER,
            "tune",
            "--solr",
            url,
            "--judgements",
            file,
            "--out",
            Path(folder, "run"),
            "--json",
        ]
        timing = time_process([*command, *options], {"NUMBA_CACHE_DIR": folder})
    return timing, json.loads(timing.output)


def time_notebook(url: str, judgements: Judgements, key: str, fields: Sequence[str]) -> tuple[Timing, dict]:
    held_out = hold_out(judgements.groups, 0.25, SEED)
    with tempfile.TemporaryDirectory() as folder:
        files = [
            corpora.write_judgements(judgements.take(side), Path(folder, f"{name}.csv"))
            for name, side in (("train", ~held_out), ("test", held_out))
        ]
        timing = time_process(
            [sys.executable, "-m", "benchmarks.notebook", url, *files, key, ",".join(fields)]
        )
    return timing, json.loads(timing.output)


def seconds_per_replayed_trial(url: str, judgements: Judgements) -> float:
    train = judgements.take(~hold_out(judgements.groups, 0.25, SEED))
    with open_bench(url, knobs=["qf", "tie", "pf", "bf"]) as bench:
        score, space = Captured.of(bench, train).scorer(), bench.knobs.space
    points = space.from_unit(np.random.default_rng(0).random((1024, len(space))))
    started = time.perf_counter()
    score(points).mean(axis=1)
    return (time.perf_counter() - started) / len(points)


def race(
    name: str, url: str, judgements: Judgements, runs: Sequence[Sequence[str]], qf: str = ""
) -> Iterator[list[object]]:
    """tuner goes first, so that the notebook method meets the warmer Solr."""
    ours = [
        time_tuner(url, judgements, [*options, *(("--param", f"qf={qf}") if qf else ())]) for options in runs
    ]
    fields = ours[0][1]["baseline_params"]["qf"].split()
    theirs, found = time_notebook(url, judgements, "sku" if qf else "id", fields)
    yield [
        name,
        "notebook method",
        f"{theirs.seconds:.1f}",
        "",
        f"{found['requests']:,}",
        f"{theirs.megabytes:.0f}",
        f"{found['held_out']:.3f}",
    ]
    for options, (timing, run) in zip(runs, ours, strict=True):
        same_split = run["test"]["method"] == "holdout"
        yield [
            name,
            f"`tuner tune {' '.join(options)}`".replace(" `", "`"),
            f"{timing.seconds:.1f}",
            f"{theirs.seconds / timing.seconds:.1f}×",
            f"{run['solr_requests']:,}",
            f"{timing.megabytes:.0f}",
            f"{run['test']['tuned']:.3f}" if same_split else "cross-validated",
        ]
    if name == "MSRD-2000":
        seconds = seconds_per_replayed_trial(url, judgements)
        yield [
            name,
            "one replayed trial of qf, tie, pf and bf",
            f"{seconds:.5f}",
            f"{found['trial_seconds'] / seconds:,.0f}× one live",
            "",
            "",
            "",
        ]


def rows_of(solr: str, part: str) -> Iterator[list[object]]:
    held_out = (*QF_AND_TIE, "--test-fraction", "0.25")
    if part == "cranfield":
        with corpora.indexed(solr, part) as url:
            yield from race("Cranfield", url, corpora.judged(part), [QF_AND_TIE, held_out])
        return
    msrd = corpora.judged("msrd")
    if part == "large":
        with corpora.indexed(solr, corpora.large_collection(), configset=MIXED) as url:
            qf = "title_en overview_syn director_en"
            yield from race("500,000 documents", url, corpora.sample(msrd, 200), [QF_AND_TIE, held_out], qf)
        return
    with corpora.indexed(solr, "msrd") as url:
        if part == "msrd":
            yield from race("MSRD-2000", url, corpora.sample(msrd, 2000), [(), QF_AND_TIE])
            return
        for judgements in (corpora.sample(msrd, len(msrd) // 10), msrd):
            timing, run = time_tuner(url, judgements, ())
            name = f"MSRD, {len(judgements):,} queries"
            yield [
                name,
                "`tuner tune`",
                f"{timing.seconds:.1f}",
                "",
                f"{run['solr_requests']:,}",
                f"{timing.megabytes:.0f}",
                f"{run['test']['tuned']:.3f}",
            ]


def main(parts: list[str] | None = None) -> None:
    header = ["Queries", "Method", "Seconds", "Faster", "Requests", "Peak MB", "Held-out nDCG@10"]
    with corpora.server() as solr:
        rows = (
            row for part in parts or ("cranfield", "msrd", "scale", "large") for row in rows_of(solr, part)
        )
        print_table("A whole tuning run", header, rows)


if __name__ == "__main__":
    main(sys.argv[1:])
