"""The HTML report: how long it takes to write, how large it is, and how soon Chromium shows its queries."""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.support import TUNER, print_table, time_process
from tests.support.browser import NO_BROWSER, chromium, find_chromium
from tests.support.made_up_runs import made_up_run
from tuner.tuning.run_folder import save_run

# Queries, the documents that their results are drawn from, and the words in a title.
SIZES = [(150, 1000, 5), (2000, 10_000, 5), (10_000, 10_000, 5), (10_000, 300_000, 25)]
TRIALS = 3000

# What the report adds to a tuning run, which has the result in memory: its imports and one call.
_WRITE = """
import sys, time, tuner
run = tuner.load_run(sys.argv[1])
started = time.perf_counter()
tuner.write_report(run)
print(time.perf_counter() - started)
"""


def main() -> None:
    if not find_chromium():
        sys.exit(f"Skipped: this {NO_BROWSER}.")
    rows = []
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.html")
        for queries, documents, title_words in SIZES:
            save_run(made_up_run(folder, queries, documents, TRIALS, title_words))
            call = float(time_process([sys.executable, "-c", _WRITE, folder]).output)
            command = time_process([*TUNER, "report", folder])
            with browser.new_page() as page:
                started = time.perf_counter()
                page.goto(report.as_uri())
                page.wait_for_selector(".query")
                page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
                opening = time.perf_counter() - started
            seconds = [f"{each:.2f} s" for each in (call, command.seconds, opening)]
            sizes = [f"{command.megabytes:.0f} MB", f"{report.stat().st_size / 1e6:.1f} MB"]
            rows.append([f"{queries:,}", f"{documents:,}", *seconds, *sizes])
    header = ["Queries", "Documents", "`write_report`", "`tuner report`", "Opening", "Peak memory", "Page"]
    print_table(f"The report of a made-up run with {TRIALS:,} trials", header, rows)


if __name__ == "__main__":
    main()
