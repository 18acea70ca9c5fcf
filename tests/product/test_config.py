"""tuner.toml."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from tests.support.pages import PAGES, blocks
from tuner.cli.main import main
from tuner.errors import TunerError

URL = "http://127.0.0.1:1/solr/mine"
EVALUATE = ["evaluate", "--judgements", "qrels.txt", "--run", "old.run", "--json"]
TUNE = ["tune", "--solr", URL, "--judgements", "qrels.txt"]


@pytest.fixture(autouse=True)
def files(empty_folder):
    Path("qrels.txt").write_text("1 0 boot 1\n1 0 sock 0\n")
    Path("old.run").write_text("1 Q0 sock 1 2 old\n1 Q0 boot 2 1 old\n")


def invoke(config, *arguments, **options):
    if config is not None:
        Path("tuner.toml").write_bytes(config if isinstance(config, bytes) else config.encode())
    return CliRunner().invoke(main, arguments, catch_exceptions=False, **options)


def metrics(config, *arguments, **options):
    result = invoke(config, *arguments, **options)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)["metrics"]


@pytest.fixture
def handed(monkeypatch):
    """What a command hands to its Python call, which is stopped there."""

    def call(target, config, *arguments, **options):
        seen = {}

        def stop(*positional, **keywords):
            seen.update(enumerate(positional), **keywords)
            raise TunerError("Stopped.")

        monkeypatch.setattr(f"tuner.api.{target}", stop)
        assert invoke(config, *arguments, **options).stderr == "Error: Stopped.\n"
        return seen

    return call


def test_the_file_can_give_every_option():
    config = 'judgements = "qrels.txt"\nrun = "old.run"\nmetric = ["mrr", "p@1"]\njson = true'
    assert metrics(config, "evaluate") == {"mrr": 0.5, "p@1": 0}


def test_a_commands_table_beats_the_top_and_the_command_line_beats_both():
    config = 'metric = "p@1"\n[evaluate]\nmetric = "mrr"\n[tune]\nmetric = "map"'
    assert metrics(config, *EVALUATE) == {"mrr": 0.5}
    assert metrics(config, *EVALUATE, "--metric", "p@2") == {"p@2": 0.5}


def test_another_file_takes_the_place_of_the_one_here():
    Path("other.toml").write_text('metric = "mrr"')
    assert metrics("broken", "--config", "other.toml", *EVALUATE) == {"mrr": 0.5}
    assert metrics("broken", *EVALUATE, env={"TUNER_CONFIG": "other.toml"}) == {"mrr": 0.5}


def test_a_file_saved_on_windows_reads():
    assert metrics('\ufeff# métrique\r\nmetric = "mrr"\r\n', *EVALUATE) == {"mrr": 0.5}


def test_a_solr_in_the_file_does_not_clash_with_a_run():
    assert metrics(f'solr = "{URL}"\nmetric = "mrr"\nparam.mm = 1', *EVALUATE) == {"mrr": 0.5}


def test_the_environment_beats_the_file(handed):
    arguments = ("tuning.tune", f'solr = "{URL}"', "tune", "--judgements", "qrels.txt")
    assert handed(*arguments)["solr"].url == URL
    assert handed(*arguments, env={"TUNER_SOLR": f"{URL}2"})["solr"].url == f"{URL}2"


def test_lists_tables_and_knobs_reach_tuning(handed):
    config = """
    live = true
    test_fraction = 0.5
    knobs = ["qf", "tie"]
    [param]
    fq = ["a:1", "b:[1,2]"]
    sow = false
    q.op = "AND"
    "f.title.qf" = "name"
    [knob."qf:name"]
    low = 1
    """
    given = handed("tuning.tune", config, *TUNE)
    assert (given["live"], given["test_fraction"], given["knobs"]) == (True, 0.5, "qf,tie")
    assert given["params"] == {"fq": ["a:1", "b:[1,2]"], "sow": "false", "q.op": "AND", "f.title.qf": "name"}
    assert given["knob_settings"] == {"qf:name": {"low": 1}}


def test_a_group_of_commands_has_tables_too(handed):
    config = (
        "seed = 1\ntrials = 2\n[recsys]\nseed = 3\nfolds = 4\n[recsys.tune]\nfolds = 5\n[solr]\nport = 9000"
    )
    given = handed("recsys.tune_recommenders", config, "recsys", "tune")
    assert (given["trials"], given["seed"], given["folds"]) == (2, 3, 5)


def test_the_demo_keeps_out_of_the_users_own_collection(handed):
    assert handed("demo.demo", f'solr = "{URL}"', "demo")[0] is None
    assert handed("demo.demo", f'[demo]\nsolr = "{URL}"', "demo")[0].url == URL


def test_the_help_shows_no_password_from_the_file():
    result = invoke('solr = "http://ann:hunter2@127.0.0.1:1/solr/mine"', "tune", "--help")
    assert "--solr" in result.stdout
    assert "hunter2" not in result.output


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ("seed = 1\nmetric = ndcg", "line 2"),
        ("seed = 1\nseed = 2\n", "line 2"),
        ("seed = 1".encode("utf-16"), "save it as UTF-8"),
        ('sheet = "été"'.encode("cp1252"), "save it as UTF-8"),
        (f"fields = {'[' * 5000}{']' * 5000}", "nested too deeply"),
        ("trails = 5", 'no option "trails". Did you mean "trials"?'),
        ("[tuen]\nseed = 1", 'Did you mean "tune"?'),
        ("[evaluate]\ntrials = 5", '[evaluate] there is no option "trials"'),
        ("[recsys.tune]\nlive = true", '[recsys.tune] there is no option "live"'),
        ('config = "other.toml"', 'no option "config"'),
        ("[knob.qf:title]\nlow = 1", "in double quotes"),
        ("[knobs.tie]\nvalue = 0.1", "[knob.tie]"),
        ("[tune.knob.tie]\nvalue = 0.1", "[knob.tie]"),
        ('knob = "tie"', "a table of its own"),
        ("[knob]\nlow = 1", "a table of its own"),
        ('trials = "many"', "trials: 'many'"),
        ("trials = 2.5", "trials: '2.5'"),
        ("trials = true", "trials: 'true'"),
        ("trials = 2027-01-01", "trials: '2027-01-01'"),
        ("trials = [1, 2]", "trials: '1,2'"),
        ("trials = 0", "trials: 0"),
        ('live = "maybe"', "live: 'maybe'"),
        ('optimizer = "best"', "optimizer: 'best'"),
        ('param = "qf"', 'param: "qf" is not NAME=VALUE'),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_bad_file_gets_one_line(config, said):
    result = invoke(config, *TUNE)
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (1, "")
    assert line.startswith("Error: tuner.toml: ")
    assert said in line


def test_a_bad_value_on_the_command_line_is_not_blamed_on_the_file():
    result = invoke("trials = 5", *TUNE, "--trials", "many")
    assert result.exit_code == 2
    assert "tuner.toml" not in result.stderr


def test_config_after_the_command_is_shown_its_place():
    assert "tuner --config FILE COMMAND" in invoke(None, *TUNE, "--config", "other.toml").stderr


def test_the_manuals_files_are_accepted():
    written = [block for page in PAGES for block in blocks(page) if block.language == "toml"]
    assert written
    for block in written:
        assert invoke(block.code, "tune", "--help").exit_code == 0, block.place
