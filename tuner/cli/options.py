"""Options and output that every command shares."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import click

from tuner.defaults import SEED

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
seed_option = click.option(
    "--seed", type=click.IntRange(min=0), default=SEED, help="The same inputs and seed give the same result."
)


def print_json(summary: Mapping[str, Any]) -> None:
    click.echo(json.dumps(summary, indent=2, allow_nan=False))


def split_pairs(given: Iterable[str], example: str) -> list[tuple[str, str]]:
    """The names and values of an option that is written NAME=VALUE. A value may be empty."""
    pairs = [text.partition("=") for text in given]
    for name, equals, _ in pairs:
        if not (name.strip() and equals):
            raise click.BadParameter(f'"{name}" is not NAME=VALUE. Write it as {example}.')
    return [(name.strip(), value) for name, _, value in pairs]
