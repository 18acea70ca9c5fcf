"""How long the help and completion take, and the longest that each command leaves a terminal silent."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import tuner
from benchmarks import corpora
from benchmarks.support import TUNER, print_row, require_data, series
from tests.support.terminal import record
from tuner.solr.indexing.collections import Collection

REPEATS = 15


def _median_seconds(command: Sequence[object], env: Mapping[str, str]) -> float:
    def once() -> float:
        started = time.perf_counter()
        subprocess.run(list(map(str, command)), env={**os.environ, **env}, capture_output=True, check=True)
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(REPEATS))


def time_help() -> None:
    program = Path(sys.executable).with_name("tuner")
    tab = {"_TUNER_COMPLETE": "bash_complete", "COMP_WORDS": "tuner tune --", "COMP_CWORD": "2"}
    cases = {
        "`--help`": ([program, "--help"], {}),
        "`tune --help`": ([program, "tune", "--help"], {}),
        "completion": ([program], tab),
    }
    print_row(" / ".join(cases), "", series([_median_seconds(*case) for case in cases.values()], " s"))


def _commands(url: str, folder: Path) -> Iterator[tuple[str, list[object]]]:
    queries = corpora.judged("msrd")
    tuned_on, further = (
        [
            "--judgements",
            corpora.write_judgements(corpora.sample(queries, 2000, seed), folder / f"{seed}.csv"),
        ]
        for seed in (0, 1)
    )
    every = ["--judgements", require_data("search/msrd") / "judgements.csv.gz"]
    ratings = ["--ratings", require_data("ratings/ml-1m") / "ratings.csv.gz"]
    yield "demo", []
    yield "index", [corpora.documents_file("msrd"), "--solr", url]
    yield "check", [*every, "--solr", url]
    yield "convert", [*every, "--to", "trec", "--out", "qrels"]
    yield "evaluate", [*tuned_on, "--solr", url, "--depth", 1000, "--save-run", "today.run"]
    yield "tune", [*tuned_on, "--solr", url, "--out", "run"]
    yield "tune --optimizer gp", [*tuned_on, "--solr", url, "--trials", 20]
    yield "compare", [*tuned_on, "today.run", "run"]
    yield "validate", ["run", *further]
    yield "report", ["run"]
    yield "unjudged", ["run", "--out", "to-judge.csv"]
    yield "export", ["run"]
    yield "apply", ["run", "--yes", "--force"]
    yield "rollback", ["run", "--yes"]
    yield "recsys evaluate", [*ratings, "--report", "recsys.html"]
    yield "recsys tune", [*ratings, "--model", "ease", "--trials", 3]
    yield "recsys recommend", [*ratings, "--model", "implicit-als", "--out", "lists.csv"]


def time_silences() -> None:
    silences, seconds = {}, {}
    with corpora.server() as solr, tempfile.TemporaryDirectory() as folder:
        url = f"{solr}/benchmark_{os.urandom(4).hex()}"
        first_run = {"NUMBA_CACHE_DIR": str(Path(folder, "compiled"))}
        try:
            for name, arguments in _commands(url, Path(folder)):
                shown = record([*TUNER, *name.split(), *arguments], folder, first_run)
                if shown.status:
                    sys.exit(f"tuner {name} failed: {shown.written[-500:].decode(errors='replace')}")
                moments = [0, *(moment for moment, _ in shown.chunks), shown.seconds]
                silences[name] = max(end - start for start, end in pairwise(moments))
                seconds[name] = shown.seconds
        finally:
            with suppress(tuner.TunerError):  # never made, if a command failed before `index`
                Collection(tuner.Solr(url)).delete()
    print_row("`demo`", "With Solr installed", series([seconds["demo"]], " s"))
    longest = max(silences, key=silences.__getitem__)
    on = f"{len(silences)} commands, on MSRD and MovieLens 1M"
    print_row("The longest silence on a terminal", on, f"{silences[longest]:.1f} s, in `{longest}`")


def main() -> None:
    time_help()
    time_silences()


if __name__ == "__main__":
    main()
