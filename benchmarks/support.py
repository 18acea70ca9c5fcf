"""What every benchmark needs: the public data, whole-process timing and a table."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("TUNER_DATA", ROOT.parent / "shared" / "data"))
TUNER = [sys.executable, "-m", "tuner"]


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    output: str


# A child's peak memory starts from its parent's, so a small go-between starts the command and reports on it.
_MEASURE = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[2:])
open(sys.argv[1], "w").write(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
sys.exit(status)
"""


def time_process(command: Sequence[object], env: Mapping[str, str] | None = None) -> Timing:
    """Run a command to its end, and return its wall time, peak memory and standard output."""
    with tempfile.NamedTemporaryFile("r") as peak:
        started = time.perf_counter()
        finished = subprocess.run(
            [sys.executable, "-S", "-c", _MEASURE, peak.name, *map(str, command)],
            stdout=subprocess.PIPE,
            text=True,
            check=True,
            env={**os.environ, **(env or {})},
        )
        seconds = time.perf_counter() - started
        per_megabyte = 2**20 if sys.platform == "darwin" else 2**10
        return Timing(seconds, int(peak.read()) / per_megabyte, finished.stdout)


def require_data(name: str) -> Path:
    if not (DATA / name).exists():
        sys.exit(
            f"Skipped: {DATA / name} is absent. Set TUNER_DATA; docs/benchmarks.md says where to get it."
        )
    return DATA / name


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, as docs/benchmarks.md holds them, each row as it comes."""
    print(f"\n{title}\n")
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
