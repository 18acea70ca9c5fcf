"""Progress as a terminal shows it."""

import subprocess
import sys
from pathlib import Path

import pyte

from tests.support.pages import ROOT
from tests.support.terminal import COLUMNS, ROWS, record

WARNING = "Warning: [bold]17[/bold] queries are odd."
PROGRAM = f"""
import sys
from concurrent.futures import ThreadPoolExecutor
import tuner.api.reporting
from tuner.cli.main import main
from tuner.errors import log
from tuner.progress import progress

def work(run):
    with progress("Folds", 2) as next_fold:
        for fold in range(2):
            with progress("Trials [a]", 4) as next_trial, ThreadPoolExecutor() as threads:
                list(threads.map(next_trial, [1, 1]))
                threads.submit(log.warning, {WARNING.removeprefix("Warning: ")!r}).result()
            next_fold()
    return "Done."

tuner.api.reporting.write_report = work
main(["report", "run"])
"""


def screens(recording):
    """The screen's lines before each carriage return, and at the end."""
    screen = pyte.Screen(COLUMNS, ROWS)
    stream = pyte.ByteStream(screen)
    for piece in recording.written.splitlines(keepends=True):
        stream.feed(piece)
        yield "\n".join(line.rstrip() for line in screen.display).rstrip().splitlines()
    assert not screen.cursor.hidden


def test_bars_nest_below_warnings_and_leave_nothing_behind():
    shown = list(screens(record([sys.executable, "-c", PROGRAM])))
    assert any(
        len(lines) == 4 and lines[:2] == [WARNING] * 2 and "Folds" in lines[2] and "Trials [a]" in lines[3]
        for lines in shown
    )
    assert shown[-1] == [WARNING, WARNING, "Done."]


def test_a_pipe_gets_no_bars():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("Done.\n", f"{WARNING}\n" * 2)


def test_a_real_run_shows_bars_and_ends_with_its_result_alone(films):
    judgements = Path(ROOT, "judgements", "films.csv")
    search = ["--optimizer", "random", "--trials", "3", "--live"]
    recording = record(["tuner", "tune", "--solr", films, "--judgements", judgements, *search])
    assert recording.status == 0
    *during, last = map("\n".join, screens(recording))
    assert any(" 0:00:0" in screen for screen in during)
    assert "report.html" in last
    assert " 0:00:0" not in last
