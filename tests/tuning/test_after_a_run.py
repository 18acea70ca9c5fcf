"""validate, unjudged, and opening what a release has stored."""

import csv
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

import tuner
from benchmarks.corpora import write_judgements
from tests.support import catalogue
from tuner.cli.main import main
from tuner.judgements import Judgements


def test_validate_leaves_out_what_the_run_trained_on(tune, tmp_path):
    judgements = catalogue.judged(90)
    run = tune(judgements.take(range(40)), knobs="qf")
    respelt = [
        replace(query, id=f"{query.id}!", text=query.text.upper(), group="")
        for query in judgements.queries[:5]
    ]
    file = write_judgements(Judgements([*judgements.queries[30:], *respelt]), tmp_path / "new.csv")
    summary = json.loads(
        CliRunner().invoke(main, ["validate", str(run.path), "--judgements", str(file), "--json"]).stdout
    )
    checked = tuner.load_run(summary["run"])
    alone = tuner.evaluate(
        judgements.take(range(40, 90)), solr=run.setup.solr_url, params=run.params, metrics="ndcg@10"
    )
    assert (checked.trained_on.queries, checked.trained_on.groups) == (15, 15)
    assert (summary["test"]["queries"], summary["verdict"]) == (50, "ship")
    assert summary["test"]["tuned"] == pytest.approx(alone.metrics["ndcg@10"])
    assert (checked.path / "report.html").exists()
    with pytest.raises(tuner.TunerError, match="trained on all"):
        tuner.validate(run, judgements.take(range(10)))


def test_unjudged_pairs_move_the_gain_as_foretold_and_read_back(tune, tmp_path):
    judgements = Judgements(
        replace(query, text=f"{query.text} -wool") for query in catalogue.judged().queries
    )
    judgements = Judgements([replace(judgements.queries[0], text="=lamp"), *judgements.queries[1:]])
    first = write_judgements(judgements, tmp_path / "first.csv")
    run = tune(first, knobs="qf", test_fraction=0.4)
    pairs = tuner.unjudged(run.path, tmp_path / "more.csv", limit=10_000)
    assert all(pair.doc_id not in pair.query.grades and pair.title for pair in pairs)
    assert abs(pairs[0].swing) == max(abs(pair.swing) for pair in pairs if pair.held_out)
    with (tmp_path / "more.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert "'=lamp" in {row["query"] for row in rows}
    rows[0]["grade"] = 2
    with (tmp_path / "more.csv").open("w") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    again = tune([first, tmp_path / "more.csv"], knobs="qf", test_fraction=0.4)
    gains = [one.evidence.comparison.difference.mean for one in (run, again)]
    assert gains[1] - gains[0] == pytest.approx(pairs[0].swing)
    with pytest.raises(tuner.TunerError, match="exists"):
        tuner.unjudged(run.path, tmp_path / "more.csv")


def test_a_run_folder_of_format_1_opens_whole(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "run")
    stored = json.loads((folder / "run.json").read_text())["content"]
    run = tuner.load_run(folder)
    assert json.loads(tuner.export(folder, "json")) == stored["params"]
    assert [one.tuned_score for one in run.test.outcomes] == [
        one["tuned_score"] for one in stored["test"]["outcomes"]
    ]
    assert len(run.folds) == 2
    assert stored["evidence"]["reason"] in tuner.write_report(folder).read_text()


def test_a_later_or_damaged_format_is_named(tmp_path):
    for content, message in [
        ('{"format_version": 99}', "Upgrade tuner"),
        ('{"format_version": 1, "cont', "damaged"),
    ]:
        (tmp_path / "run.json").write_text(content)
        with pytest.raises(tuner.TunerError, match=message):
            tuner.load_run(tmp_path)


def test_validate_after_apply_still_compares_with_the_runs_baseline(tune, make_collection):
    solr = tuner.Solr(make_collection(list(catalogue.documents()), catalogue.MIXED), "/shop")
    judgements = catalogue.judged(90)
    run = tune(judgements.take(range(60)), solr, params={}, test_fraction=0.5)
    before = tuner.validate(run, judgements)
    tuner.apply(run)
    after = tuner.validate(run, judgements)
    assert (after.test.baseline, after.test.tuned) == (before.test.baseline, before.test.tuned)
    assert after.verdict == "ship"
