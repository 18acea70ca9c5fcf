import json

import pytest
import pytrec_eval
from click.testing import CliRunner

from tests.support.judgement_files import DICE, GRADES, LAYOUTS, QRELS
from tuner import check, convert, read_judgements
from tuner.cli.main import main
from tuner.errors import TunerError

FLAWED = (
    "query,doc_id,grade\n"
    "tent,a,3\ntent,a,1\ntent,9.78E+12,1\nTent,a,1\nhat,b,0\n"
    "c++ (used),a,0.5\nrope,a,\nstove,a,-1\nstove,b,100\n"
)


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), env={"TUNER_SOLR": None})


def counts(result):
    return {problem.kind: problem.count for problem in result.problems}


def test_a_clean_file_has_no_problems(write):
    path = write(LAYOUTS["csv"][1])
    summary = json.loads(run("check", "--judgements", path, "--json").stdout)
    expected = {"format": "plain", "queries": 2, "judgements": 5, "problems": []}
    assert {key: summary[key] for key in expected} == expected
    assert summary["grades"] == {"0": 2, "1": 1, "2": 1, "3": 1}
    assert "No problems found." in run("check", "--judgements", path).stdout


def test_each_problem_is_counted(write):
    assert counts(check(write(FLAWED))) == {
        "conflicts": 1,
        "unrated_queries": 1,
        "no_relevant_document": 1,
        "duplicate_queries": 1,
        "damaged_ids": 1,
        "fractional_grades": 1,
        "negative_grades": 1,
        "large_grades": 1,
        "solr_syntax": 1,
    }
    assert "solr_syntax" not in counts(check(write(FLAWED), escape=True))
    assert counts(check(write("1 0 a 1\n1 0 b 4\n1 0 c 1\n"))) == {"no_text": 1, "no_zero_grade": 2}


def test_problems_are_shown_once_and_are_no_failure(write):
    result = run("check", "--judgements", write(FLAWED))
    assert result.exit_code == 0
    assert 'Queries without a relevant document: 1 ("hat")' in result.stdout
    assert result.output.count("ratings conflict") == 1


def test_a_bad_file_is_one_line_and_status_1(write):
    result = run("check", "--judgements", write("query,doc_id,grade\ntent,a,1\ntent,b,hi\n"), "--json")
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert 'j.txt:3: grade "hi" is not a number' in result.stderr


def test_options_reach_the_reader(write):
    path = write("Frage;Artikel;A;B\nносок;a;gut;mies\n".encode("cp1251"))
    options = (
        "--query-column Frage --doc-column 2 --grade-column A --grade-column B --encoding cp1251 --to csv"
    )
    options += " --combine mean --grade-words gut=3,mies=0 --format plain"
    assert (
        run("convert", "--judgements", path, *options.split()).stdout == "query,doc_id,grade\nносок,a,1.5\n"
    )
    assert run("check", "--judgements", path, "--grade-words", "gut").exit_code == 2


def test_a_quepid_password_is_never_shown(write):
    path = write(LAYOUTS["quepid case"][1])
    for command in (["check"], ["check", "--json"], ["convert", "--to", "csv"]):
        result = run(*command, "--judgements", path)
        assert result.exit_code == 0
        assert "hunter2" not in result.output


def test_solr_shows_missing_ids_and_queries_that_fail(write, make_collection):
    url = make_collection([{"id": "007", "name": "green tent"}, {"id": "b", "name": "wool hat"}])
    path = write(
        "query,doc_id,grade,fq\n"
        "tent,007,1,\ntent,gone,0,\nhat,7,1,\nzebra,b,1,\nhat,b,1,name:silk\nwool,b,1,name:[oops\n"
    )
    result = run("check", "--judgements", path, "--solr", url, "--json")
    assert {problem["kind"]: problem["examples"] for problem in json.loads(result.stdout)["problems"]} == {
        "missing_documents": ["gone", "7"],
        "unreachable_queries": ["hat"],
        "no_results": ["zebra", "hat"],
        "rejected_queries": ["wool"],
    }


@pytest.mark.parametrize("content", [LAYOUTS["ranklib"][1], LAYOUTS["quepid book"][1], QRELS])
def test_csv_keeps_everything(write, tmp_path, content):
    original = read_judgements(write(content))
    convert(original, "csv", tmp_path / "out.csv")
    assert read_judgements(tmp_path / "out.csv").digest() == original.digest()


def test_trec_files_are_read_by_pytrec_eval_and_by_tuner(write, tmp_path):
    qrels = tmp_path / "qrels.txt"
    assert (
        run("convert", "--judgements", write(LAYOUTS["csv"][1]), "--to", "trec", "--out", qrels).exit_code
        == 0
    )
    assert list(pytrec_eval.parse_qrel(qrels.read_text().splitlines()).values()) == list(GRADES.values())
    back = read_judgements(qrels, queries=tmp_path / "qrels.topics.tsv")
    assert {query.text: query.grades for query in back.queries} == GRADES


def test_convert_can_report_as_json(write, tmp_path):
    arguments = ["convert", "--judgements", write(QRELS), "--to", "csv", "--json"]
    assert json.loads(run(*arguments).stdout)["text"].startswith("query_id,doc_id,grade\n1,007,3\n")
    assert json.loads(run(*arguments, "--out", tmp_path / "o.csv").stdout)["path"] == str(tmp_path / "o.csv")


def test_what_trec_cannot_hold_is_said(write):
    result = run("convert", "--judgements", write(DICE), "--to", "trec")
    assert result.stdout.splitlines()[2] == "baker%20#2 0 4 1"
    for loss in ("filter, weight or group of 2 queries", "listed again: 1", "--topics"):
        assert loss in result.stderr
    with pytest.raises(TunerError, match="holds a space"):
        convert({"tent": {"a b": 1}}, "trec")


def test_convert_never_overwrites_its_input(write):
    qrels, topics = write(QRELS), write("1\ttent\n2\that\n", "out.topics.tsv")
    with pytest.raises(TunerError, match="already an input"):
        convert(qrels, "csv", qrels)
    with pytest.raises(TunerError, match="already an input"):
        convert(read_judgements(qrels, queries=topics), "trec", topics.with_name("out.txt"))
    assert qrels.read_text() == QRELS


def test_convert_neither_merges_ids_nor_overwrites_a_file_that_was_not_named(tmp_path):
    with pytest.raises(TunerError, match="both be written"):
        convert({"a b": {"x": 1}, "a%20b": {"y": 1}}, "trec")
    (tmp_path / "j.topics.tsv").write_text("precious")
    with pytest.raises(TunerError, match="--topics"):
        convert({"socks": {"x": 1}}, "trec", tmp_path / "j.qrels")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]


def test_a_querys_params_hold_no_secret(write):
    with pytest.raises(TunerError, match='may not set the parameter "apiKey"') as refusal:
        read_judgements(write("query,doc_id,grade,params\nsocks,a,1,apiKey=s3cret\n"))
    assert "s3cret" not in str(refusal.value)
