"""One real Solr for all tests. TUNER_TEST_SOLR and TUNER_TEST_CLOUD name running ones to use instead."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

import pytest

import tuner

ROOT = Path(__file__).resolve().parents[1]


def _server(variable, **options):
    if url := os.environ.get(variable):
        yield url.rstrip("/")
        return
    with tuner.LocalSolr(os.environ.get("TUNER_TEST_VERSION", "9"), **options) as server:
        yield server.url


@pytest.fixture(scope="session")
def solr_server():
    """The URL, ending in /solr, of a standalone Solr."""
    yield from _server("TUNER_TEST_SOLR")


@pytest.fixture(scope="session")
def solr_cloud():
    """The same for a one-node SolrCloud."""
    yield from _server("TUNER_TEST_CLOUD", cloud=True)


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    folder = Path(os.environ.get("TUNER_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"needs the public data sets: set TUNER_DATA ({folder} is absent)")
    return folder


@pytest.fixture(scope="session")
def new_collection_url(request):
    """Gives the URL of a collection that does not exist yet. What is made there is deleted at the end."""
    urls = []

    def new(server=None):
        urls.append(f"{server or request.getfixturevalue('solr_server')}/test_{secrets.token_hex(6)}")
        return urls[-1]

    yield new
    from tuner.solr.indexing.collections import Collection

    for url in urls:
        with suppress(tuner.TunerError):  # never made, or its server has stopped
            Collection(tuner.Solr(url)).delete()


@pytest.fixture(scope="session")
def make_collection(new_collection_url):
    """Indexes dictionaries, or a file, into a new collection with a configset of its own, and gives its URL.

    Without `configset` (a folder, or a name in solr/) fields are inferred. Options go to `tuner.index`.
    """

    def make(documents, configset=None, *, server=None, **options):
        return tuner.index(documents, new_collection_url(server), configset=configset, **options).url

    return make


@pytest.fixture(scope="session")
def films(make_collection):
    """The URL of the demo's collection. Tests share it, so none may change it."""
    return make_collection(ROOT / "solr" / "films" / "documents.jsonl", "films")
