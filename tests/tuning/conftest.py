import pytest

import tuner
from benchmarks.corpora import write_judgements
from tests.support import catalogue


@pytest.fixture(scope="package")
def shop(make_collection):
    return make_collection(list(catalogue.documents()), catalogue.MIXED)


@pytest.fixture
def tune(shop, tmp_path, monkeypatch):
    """`tuner.tune` from the poor baseline, with run folders under the test's own."""
    monkeypatch.chdir(tmp_path)

    def run(judgements=None, solr=shop, **options):
        return tuner.tune(solr, judgements or catalogue.judged(), **{"params": catalogue.POOR, **options})

    return run


@pytest.fixture
def judgement_file(tmp_path):
    return write_judgements(catalogue.judged(), tmp_path / "judgements.csv")
