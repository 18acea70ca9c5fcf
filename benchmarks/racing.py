"""Time one job at several sizes: as a command, as a Python call, and as the script of a peer's user."""

import json
import logging
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.support import TUNER, Timing, cost, print_row, series, time_process

_MOST_RUNS = 5
_SECONDS_TO_REPEAT = 3


@dataclass(frozen=True)
class Case:
    """One size of a job. The resets run, untimed, before each run."""

    command: Sequence[object]
    call: Callable[[], Any]
    peer: Sequence[object] = ()
    reset: Callable[[], object] = lambda: None
    reset_for_peer: Callable[[], object] = lambda: None


def command(name: str, *arguments: object, **options: object) -> list[object]:
    flags = [part for flag, value in options.items() for part in (f"--{flag.replace('_', '-')}", value)]
    return [*TUNER, *name.split(), *arguments, *flags]


def script(name: str, *arguments: object) -> list[object]:
    return [sys.executable, Path(__file__).with_name("peers.py"), name, *arguments]


def race(
    name: str,
    on: str,
    cases: Sequence[Case],
    peer: str = "",
    answer: Callable[[Any], Any] | None = None,
    tolerance: float | None = 1e-6,
    compiles: bool = False,
) -> None:
    """Print a row for the command and one for the call, and one for a first run where the job `compiles`.

    `answer` takes from the call's result what the peer's script prints. The two agree within `tolerance`;
    without one, they are both shown.
    """
    logging.getLogger("tuner").setLevel(logging.ERROR)
    cases[0].reset()
    cases[0].call()  # imports and kernels count in the command's time, not the call's
    commands, first_runs, calls, scripts, answers = [], [], [], [], []
    for case in cases:
        with tempfile.TemporaryDirectory() as cache:
            compiled = {"NUMBA_CACHE_DIR": cache}
            if compiles:
                case.reset()
                first_runs.append(time_process(case.command, compiled))
            commands.append(_typical(case.reset, time_process, case.command, compiled))
        calls.append(_typical(case.reset, _time_call, case.call, answer))
        if case.peer:
            scripts.append(_typical(case.reset_for_peer, time_process, case.peer))
            answers.append((json.loads(calls[-1].output), json.loads(scripts[-1].output)["answer"]))
            if answer and tolerance is not None:
                np.testing.assert_allclose(*answers[-1], atol=tolerance, rtol=0, err_msg=name)
    shown = ["", ""]
    if tolerance is None:
        shown = [
            f"; scores {' / '.join(f'{one:.3f}' for one in side)}" for side in zip(*answers, strict=True)
        ]
    theirs, after_imports = _seconds(scripts), [json.loads(one.output)["seconds"] for one in scripts]
    against = f"{peer}: {cost(scripts)}{shown[1]}" if scripts else ""
    print_row(name, on, cost(commands) + shown[0], against, _leads(theirs, commands))
    if compiles:
        print_row("↳ first run", "", series(_seconds(first_runs), " s"), "", _leads(theirs, first_runs))
    against = series(after_imports, " s") if scripts else ""
    print_row("↳ in Python", "", series(_seconds(calls), " s"), against, _leads(after_imports, calls))


def _typical(reset: Callable[[], object], run: Callable[..., Timing], *arguments: Any) -> Timing:
    """The median run. Short ones are repeated."""
    timings: list[Timing] = []
    while len(timings) < _MOST_RUNS and sum(_seconds(timings)) < _SECONDS_TO_REPEAT:
        reset()
        timings.append(run(*arguments))
    return sorted(timings, key=attrgetter("seconds"))[len(timings) // 2]


def _time_call(call: Callable[[], Any], answer: Callable[[Any], Any] | None) -> Timing:
    started = time.perf_counter()
    result = call()
    return Timing(time.perf_counter() - started, 0, json.dumps(answer and answer(result)))


def _seconds(timings: Sequence[Timing]) -> list[float]:
    return [one.seconds for one in timings]


def _leads(theirs: Sequence[float], ours: Sequence[Timing]) -> str:
    return series(np.divide(theirs, _seconds(ours[: len(theirs)])), "×") if theirs else ""


def sizes(counts: Sequence[int], unit: str) -> str:
    return f"{series(counts)} {unit}"


def run_parts(parts: Mapping[str, Callable[[Path], None]]) -> None:
    """Run the parts that the command line names, or all, each with a scratch folder."""
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"There is no part {min(unknown)}. Choose from: {', '.join(parts)}.")
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
