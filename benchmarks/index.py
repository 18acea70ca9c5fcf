"""`tuner index` beside a pysolr script, into a new collection. The script is given its configset ready-made."""

import json
import os
import tempfile
from contextlib import suppress
from functools import partial
from pathlib import Path

import tuner
from benchmarks import corpora, invented
from benchmarks.racing import Case, command, race, script, sizes
from tuner.solr.indexing.collections import Collection

SIZES = (1000, 10_000, 100_000)


def main() -> None:
    catalogue = invented.products(max(SIZES))
    # The first collection lends the script its configset, and warms the JVM for both sides.
    with corpora.server() as solr, corpora.indexed(solr, catalogue[:20_000]) as model:
        client = tuner.Solr(model)
        status = client.request("GET", f"{solr}/admin/cores", {"core": client.collection})["status"]
        properties = Path(status[client.collection]["instanceDir"], "core.properties").read_text()
        configset = properties.partition("configSet=")[2].split()[0]
        url = f"{solr}/benchmark_{os.urandom(4).hex()}"

        def delete() -> None:
            with suppress(tuner.TunerError):  # not there yet
                Collection(tuner.Solr(url)).delete()

        with tempfile.TemporaryDirectory() as folder:
            cases = []
            for size in SIZES:
                path = Path(folder, f"{size}.jsonl")
                path.write_text("\n".join(map(json.dumps, catalogue[:size])))
                ours, theirs = command("index", path, solr=url), script("index", path, url, configset)
                cases.append(Case(ours, partial(tuner.index, path, url), theirs, delete, delete))
            race("`index`", sizes(SIZES, "documents"), cases, "pysolr", lambda found: found.documents)
        delete()


if __name__ == "__main__":
    main()
