"""Run every benchmark, or those named, each in a process of its own."""

import subprocess
import sys

BENCHMARKS = (
    "startup",
    "tuning",
    "fidelity",
    "gains",
    "ideas",
    "verdict",
    "evaluate",
    "judgements",
    "index",
    "report",
    "recsys",
)

failed = [
    name
    for name in sys.argv[1:] or BENCHMARKS
    if subprocess.call([sys.executable, "-m", f"benchmarks.{name}"])
]
if failed:
    sys.exit(f"Did not finish: {', '.join(failed)}.")
