import json
from urllib.parse import parse_qs

import pytest
import requests
from click.testing import CliRunner

import tuner
from tests.support.handlers import handler, plain_search
from tuner.cli.main import main

AWKWARD = {
    "defType": "edismax",
    "qf": "title^5 body^0.5",
    "pf": "",
    "bq": ['title:"red & <hat>"^2', "body:(${q})", "{!edismax qf=title bq='' v=$note}"],
    "note": 'wool\'s "é" \\ ]]> $$ 100% + 😀',
    "q.op": "OR",
}


@pytest.fixture
def shop(tuned):
    return tuned.setup.solr_url


@pytest.fixture
def run(shop, make_run):
    return make_run(shop, AWKWARD)


@pytest.fixture
def wanted(shop):
    ranking = plain_search(f"{shop}/select", "red hat", **AWKWARD)
    assert ranking != plain_search(f"{shop}/select", "red hat")
    return ranking


def test_query_string_and_json(shop, run, wanted):
    assert plain_search(f"{shop}/select?{tuner.export(run)}", "red hat") == wanted
    assert parse_qs(tuner.export(run), keep_blank_values=True)["pf"] == [""]
    assert json.loads(tuner.export(run, "json")) == AWKWARD


def test_xml_loads_in_solrconfig(make_shop, run, wanted):
    url = make_shop(handler("/select", "", more=tuner.export(run, "xml")))
    assert plain_search(f"{url}/select", "red hat") == wanted
    echo = requests.get(f"{url}/select?q=red&echoParams=all", timeout=30).json()["responseHeader"]["params"]
    assert echo["note"] == AWKWARD["note"]


def test_the_paramset_can_be_posted(shop, run, wanted):
    command = tuner.export(run, "paramset", paramset="exported").encode()
    headers = {"Content-Type": "application/json"}
    requests.post(f"{shop}/config/params", command, headers=headers, timeout=30).raise_for_status()
    assert plain_search(f"{shop}/select", "red hat", useParams="exported") == wanted


def test_the_pysolr_call_runs(run, wanted):
    names = {}
    exec(tuner.export(run, "pysolr").replace("your query", "red hat"), names)
    assert names["params"] == AWKWARD
    assert [found["sku"] for found in names["results"]] == [sku for sku, _ in wanted]


@pytest.mark.parametrize("verdict", ["ship", "keep"])
def test_a_keep_verdict_warns_on_standard_error(shop, make_run, verdict):
    run = make_run(shop, AWKWARD, verdict=verdict)
    result = CliRunner().invoke(main, ["export", str(run), "--format", "json"])
    assert json.loads(result.stdout) == AWKWARD
    assert ("verdict is keep" in result.stderr) == (verdict == "keep")
