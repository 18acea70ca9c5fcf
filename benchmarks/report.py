"""How large the report of a very large run is, and how soon Chromium shows its queries."""

import sys
import tempfile
import time

import tuner
from benchmarks.racing import sizes
from benchmarks.support import print_row, series
from tests.support.browser import NO_BROWSER, chromium, find_chromium
from tests.support.made_up_runs import made_up_run

# Queries, the documents that their results are drawn from, and the words in a title.
SIZES = [(150, 1000, 5), (1000, 10_000, 5), (10_000, 300_000, 25)]
TRIALS = 3000


def main() -> None:
    if not find_chromium():
        sys.exit(f"Skipped: this {NO_BROWSER}.")
    seconds, megabytes = [], []
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        for queries, documents, title_words in SIZES:
            report = tuner.write_report(made_up_run(folder, queries, documents, TRIALS, title_words))
            megabytes.append(report.stat().st_size / 1e6)
            with browser.new_page() as page:
                started = time.perf_counter()
                page.goto(report.as_uri())
                page.wait_for_selector(".query")
                page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
                seconds.append(time.perf_counter() - started)
    on = sizes([queries for queries, _, _ in SIZES], "queries")
    print_row(
        "Opening the report in Chromium", on, f"{series(seconds, ' s')}; a page of {series(megabytes, ' MB')}"
    )


if __name__ == "__main__":
    main()
