"""The `recsys` commands and the HTML report."""

import json

import polars as pl
import pytest
from click.testing import CliRunner

from tests.support.recsys import halves, pairs, random_ratings
from tuner import TunerError, evaluate_recommenders, recommend
from tuner.cli.main import main
from tuner.cli.recsys import recsys
from tuner.optimize import OPTIMIZERS
from tuner.recsys.splits import SPLITS


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = random_ratings()
    for name, part in zip(("ratings", "train", "test"), (rows, *halves(rows)), strict=True):
        part.to_csv(f"{name}.csv", index=False)

    def invoke(line, status=0):
        result = CliRunner().invoke(main, ["recsys", *line.split()], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return (
            json.loads(result.stdout) if "--json" in line else result.stdout if not status else result.stderr
        )

    return invoke


def test_json_is_keyed_by_the_model_as_written(run):
    found = run(
        "evaluate --ratings ratings.csv --model EASE:reg=5 --model bias --metric NDCG@10 --metric rmse --json"
    )
    ease = found["models"]["EASE:reg=5"]
    assert 0 < ease["metrics"]["ndcg@10"] < 1 and ease["metrics"]["rmse"] is None and ease["seconds"] >= 0
    assert found["convention"] == "trec" and found["models"]["bias"]["metrics"]["rmse"] > 0


def test_the_table_explains_an_empty_cell(run):
    text = run("evaluate --ratings ratings.csv --model ranksvm --model bias --metric rmse")
    assert text.splitlines()[1].split()[:2] == ["ranksvm", "n/a"] and "±" in text.splitlines()[2]
    assert "No rmse for ranksvm: it ranks items and predicts no ratings." in text


def test_written_lists_score_as_their_model_does(run):
    run("recommend --ratings train.csv --model ease -k 10 --out ease.csv")
    models = run("evaluate --train train.csv --test test.csv --model ease --recommendations ease.csv --json")[
        "models"
    ]
    assert models["ease.csv"]["metrics"] == models["ease"]["metrics"]


def test_recommend_prints_csv_or_json_and_guards_formulas(run):
    pairs("a:p b:p= c:p=r").to_csv("small.csv", index=False)
    line = "recommend --ratings small.csv --model popular --user a -k 1"
    assert run(line).splitlines() == ["user,item,rank,score", "a,'=,1,0.6666667"]
    assert run(f"{line} --json")["recommendations"] == {"a": [{"item": "=", "rank": 1, "score": 0.6666667}]}


def test_tune_names_its_pick(run):
    line = "tune --ratings ratings.csv --model ease --trials 3 --optimizer random --report tuned.html"
    assert f"Picked on validation ndcg@10: {run(line + ' --json')['best_model']}" in run(line)


def test_wrong_usage_and_failure_have_their_own_status(run):
    assert "Give --ratings, or --train and --test" in run("evaluate --model ease", status=2)
    assert len(run("evaluate --ratings absent.csv", status=1).splitlines()) == 1
    assert "folder that exists" in run("evaluate --ratings ratings.csv --report no/such.html", status=1)


def test_the_report_plots_three_trade_offs_and_keeps_names_as_text(tmp_path):
    models = {"<script>alert(1)</script>": "ease", "popular": "popular"}
    evaluate_recommenders(
        random_ratings(), models=models, metrics="rmse,map@5", report=tmp_path / "page.html"
    )
    page = (tmp_path / "page.html").read_text()
    assert all(f"map@5 against {name}@5" in page for name in ("coverage", "novelty", "diversity"))
    assert page.count("<svg") == 4 and "<script" not in page and "predicts no ratings" in page


def test_help_offers_every_split_optimizer_and_model(run):
    choices = {
        option.name: set(option.type.choices)
        for option in recsys.commands["tune"].params
        if hasattr(option.type, "choices")
    }
    assert choices["split"] == set(SPLITS) and choices["optimizer"] == {"auto", *OPTIMIZERS}
    assert "ease:reg=300.0,decay=0.0" in run("models").splitlines()


@pytest.mark.parametrize(
    "line",
    [
        "recommend --ratings ratings.csv --model popular --out ./ratings.csv",
        "evaluate --ratings ratings.csv --report ratings.csv",
        "tune --train train.csv --test ratings.csv --report ratings.csv",
    ],
)
def test_an_output_never_overwrites_an_input(run, tmp_path, line):
    before = (tmp_path / "ratings.csv").read_bytes()
    assert "already an input" in run(line, status=1)
    assert (tmp_path / "ratings.csv").read_bytes() == before


class _Everything:
    def recommend(self, user, history, k):
        return list("abcde")[:k]


@pytest.mark.parametrize("model", ["popular", "ease", _Everything()])
def test_an_item_rated_low_is_not_recommended_and_its_user_is_served(model):
    rows = [("fan", item, 5) for item in "abcd"] + [("picky", "a", 5), ("picky", "b", 2), ("sour", "a", 1)]
    ratings = pl.DataFrame([*rows, ("other", "e", 4)], ["user", "item", "rating"], orient="row")
    lists = recommend(ratings, model, min_rating=4).table
    assert set(lists.filter(user="picky")["item"]) == set("cde")
    assert set(lists.filter(user="sour")["item"]) == set("bcde")


def test_lists_of_no_known_item_are_refused_and_not_scored_zero():
    train, test, lists = (
        pl.DataFrame({"user": ["u", "v"], "item": items})
        for items in (["a", "b"], ["b", "a"], ["a b", "b a"])
    )
    with pytest.raises(TunerError, match='no interaction has, such as "a b"'):
        evaluate_recommenders(train=train, test=test, recommendations=lists)


def test_a_user_below_min_items_is_served_from_what_they_have():
    rows = [
        (f"{taste}{user}", item)
        for taste, users in (("abc", 5), ("xyz", 3))
        for user in range(users)
        for item in taste
    ]
    ratings = pl.DataFrame([*rows, ("light", "x")], ["user", "item"], orient="row")
    assert set(recommend(ratings, "ease:reg=1", users="light", k=2, min_items=3).table["item"]) == {"y", "z"}
