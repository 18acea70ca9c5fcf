"""`tuner index` beside Solr's own post tool and a pysolr script, on MSRD's films, as whole processes.

The peers get their collection ready-made, with the same fields. tuner checks the file and creates its own.
"""

import gzip
import json
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

import tuner
from benchmarks.corpora import server
from benchmarks.support import TUNER, print_table, require_data, time_process
from tuner.solr.indexing.collections import Collection
from tuner.solr.local_install import install_solr

_PYSOLR = """
import itertools, json, sys, pysolr
solr, documents = pysolr.Solr(sys.argv[2], timeout=600), map(json.loads, open(sys.argv[1], "rb"))
while batch := list(itertools.islice(documents, 2500)):
    solr.add(batch)
solr.commit()
"""


def _commands(path: Path, url: str) -> dict[str, list[object]]:
    post = [
        install_solr().distribution / "bin" / "solr",
        "post",
        "--solr-url",
        url.removesuffix("/solr/index_race"),
    ]
    return {
        "tuner index": [*TUNER, "index", path, "--solr", url],
        "pysolr script": [sys.executable, "-c", _PYSOLR, path, url],
        "bin/solr post": [*post, "--name", "index_race", path.with_suffix(".json")],
    }


def _race(films: list[dict], size: int, url: str, folder: Path) -> list[list[object]]:
    path = folder / f"films-{size}.jsonl"
    lines = [json.dumps(film | {"id": str(number)}) for number, film in enumerate(islice(cycle(films), size))]
    path.write_text("\n".join(lines))
    path.with_suffix(".json").write_text(f"[{','.join(lines)}]")  # the post tool takes no JSON Lines
    solr, rows = tuner.Solr(url), []
    for name, command in _commands(path, url).items():
        if name != "tuner index":
            tuner.index(films[:200], url)
            solr.post("/update", {"delete": {"query": "*:*"}, "commit": {}})
        timing = time_process(command, {"SOLR_JAVA_HOME": str(install_solr().java_home)})
        held = solr.search({"q": "*:*"})["response"]["numFound"]
        if held != size:
            sys.exit(f"{name} indexed {held} of {size} documents.")
        Collection(solr).delete()
        rows.append([f"{size:,}", name, f"{timing.seconds:.1f}", f"{timing.megabytes:.0f}"])
    return rows


def main(sizes: tuple[int, ...] = (1000, 10_000, 100_000)) -> None:
    source = require_data("search/msrd") / "documents.jsonl.gz"
    with gzip.open(source) as file:
        films = [json.loads(line) for line in file]
    with server() as solr, tempfile.TemporaryDirectory() as folder:
        url = f"{solr}/index_race"
        tuner.index(source, url)  # warms the JVM for all alike
        Collection(tuner.Solr(url)).delete()
        rows = [row for size in sizes for row in _race(films, size, url, Path(folder))]
    print_table("Indexing", ["Documents", "Tool", "Seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
