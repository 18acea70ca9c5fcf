import json
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner
from lxml import html

import tuner
from tuner.cli.main import main
from tuner.conventions import Convention

JUDGEMENTS = Path(__file__).parents[2] / "judgements" / "films.csv"


@pytest.mark.slow
def test_the_command_on_the_page_repeats_the_run(films, tmp_path):
    run = tuner.tune(
        films,
        tuner.read_judgements(JUDGEMENTS, combine="max"),
        metric="map@5",
        convention=Convention("capped", relevant_from=2),
        params={"qf": "name^9 genre", "fq": ["name:*", '-genre:"Short Film"']},
        knobs="qf,tie",
        optimizer="random",
        trials=30,
        test_fraction=0.4,
        seed=7,
        out=tmp_path / "first",
    )
    command = html.parse(run.path / "report.html").findtext(".//pre").replace("\\\n", "")
    answer = CliRunner().invoke(main, [*shlex.split(command)[1:], "--out", str(tmp_path / "again"), "--json"])
    assert answer.exit_code == 0, answer.stderr
    again = tuner.load_run(json.loads(answer.stdout)["run"])
    assert again.setup.options == run.setup.options
    assert again.setup.judgement_options == run.setup.judgement_options != {}
    assert (again.params, again.test.tuned) == (run.params, run.test.tuned)
