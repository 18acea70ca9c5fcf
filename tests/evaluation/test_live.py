"""`evaluate` and `compare` on a real Solr."""

import json
from pathlib import Path

import pytest
import pytrec_eval
import requests
from click.testing import CliRunner

import tuner
from tuner.cli.main import main
from tuner.judgements import Judgements, Query

FILMS = Path(__file__).parents[2] / "judgements" / "films.csv"
NAME_FIRST = {"defType": "edismax", "qf": "name^9 genre directed_by"}
LUCENE = {"defType": "lucene", "df": "name"}


@pytest.fixture(scope="module")
def judgements():
    return tuner.read_judgements(FILMS).take(range(0, 150, 5))


def asked_directly(url, judgements, params):
    """nDCG@10 by plain requests and pytrec_eval."""
    run = {}
    for query in judgements.queries:
        answer = requests.get(
            f"{url}/select", {"q": query.text, "fl": "id", "rows": 10, **params}, timeout=30
        )
        run[query.id] = {doc["id"]: -rank for rank, doc in enumerate(answer.json()["response"]["docs"])}
    qrels = {
        query.id: {doc: int(grade) for doc, grade in query.grades.items()} for query in judgements.queries
    }
    scores = pytrec_eval.RelevanceEvaluator(qrels, ["ndcg_cut.10"]).evaluate(run)
    return {query: one["ndcg_cut_10"] for query, one in scores.items()}


def test_live_scores_are_those_of_solrs_own_answers(films, judgements):
    result = tuner.evaluate(judgements, solr=films, params=NAME_FIRST)
    assert result.per_query["ndcg@10"] == pytest.approx(asked_directly(films, judgements, NAME_FIRST))
    assert 0 < result.metrics["ndcg@10"] < 1


def test_a_saved_run_scores_the_same(films, judgements, tmp_path):
    live = tuner.evaluate(judgements, solr=films, metrics="ndcg,err@5", save_run=tmp_path / "run")
    assert live.depth == 1000
    assert tuner.evaluate(judgements, tmp_path / "run", "ndcg,err@5").per_query == live.per_query


def test_a_run_is_not_saved_over_the_judgements_or_into_nowhere(films, tmp_path):
    path = tmp_path / "j.csv"
    path.write_text("query,doc_id,grade\nhat,a,1\n")
    for target in (path, tmp_path / "absent" / "run"):
        with pytest.raises(tuner.TunerError, match=r"already an input|folder that exists"):
            tuner.evaluate(path, solr=films, save_run=target)
    assert path.read_text().startswith("query")


def with_broken(judgements, count):
    return Judgements(
        [*judgements.queries, *(Query(f"bad{n}", "name:(open", {"x": 1}) for n in range(count))]
    )


def test_a_rejected_query_is_named_and_left_out(films, judgements, caplog):
    result = tuner.evaluate(with_broken(judgements, 1), solr=films, params=LUCENE)
    assert result.left_out == ["bad0"]
    assert result.metrics == tuner.evaluate(judgements, solr=films, params=LUCENE).metrics
    assert "name:(open" in caplog.text


def test_many_rejected_queries_stop_the_job(films, judgements):
    with pytest.raises(tuner.TunerError, match="rejects"):
        tuner.evaluate(with_broken(judgements, 20), solr=films, params=LUCENE)


def test_a_query_that_one_system_cannot_run_is_left_out_of_all(films, judgements):
    result = tuner.compare(with_broken(judgements, 1), [NAME_FIRST, LUCENE], solr=films)
    for system, params in zip(result.systems.values(), [NAME_FIRST, LUCENE], strict=True):
        assert system.per_query["ndcg@10"] == pytest.approx(asked_directly(films, judgements, params))


def test_compare_takes_the_baseline_a_file_of_parameters_and_a_run(films, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("j.csv").write_text("".join(FILMS.read_text("utf-8").splitlines(True)[:150]), "utf-8")
    Path("new.json").write_text(json.dumps({**NAME_FIRST, "tie": 0.5}))
    common = ["--judgements", "j.csv", "--solr", films, "--json"]
    saved = CliRunner().invoke(main, ["evaluate", *common, "--save-run", "today.run"])
    compared = CliRunner().invoke(main, ["compare", *common, "baseline", "new.json", "today.run"])
    systems = json.loads(compared.stdout)["systems"]
    means = {name: system["metrics"]["ndcg@10"]["mean"] for name, system in systems.items()}
    assert means["baseline"] == means["today.run"] == json.loads(saved.stdout)["metrics"]["ndcg@10"]
    direct = asked_directly(films, tuner.read_judgements("j.csv"), {**NAME_FIRST, "tie": 0.5})
    assert means["new.json"] == pytest.approx(sum(direct.values()) / len(direct))


@pytest.mark.slow
def test_a_run_folder_brings_its_own_collection(films, judgements, tmp_path, caplog):
    run = tuner.tune(
        solr=films, judgements=judgements, live=True, optimizer="random", trials=3, out=tmp_path / "r"
    )
    result = tuner.compare(judgements, ["baseline", run.path])
    tuned = result.systems[str(run.path)].per_query["ndcg@10"]
    assert tuned == pytest.approx(asked_directly(films, judgements, run.params))
    assert "was tuned on" in caplog.text
