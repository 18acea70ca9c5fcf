"""Options and output that every command shares."""

import json
from collections.abc import Mapping
from typing import Any

import click

from tuner.defaults import SEED

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=SEED, help="The same inputs and seed give the same result."
)


def print_json(summary: Mapping[str, Any]) -> None:
    click.echo(json.dumps(summary, indent=2, allow_nan=False))
