"""tuner.toml: defaults for options, and the user's knobs."""

import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from tuner.errors import TunerError, suggest

DEFAULT_PATH = Path("tuner.toml")
_KNOB_TABLES = "tuner.knob_tables"


def load_config(context: click.Context, path: Path | None) -> None:
    """Make the file's values the defaults of every command. The command line and the environment come first.

    A key at the top serves each command that has that option; a table named after a command serves it alone.
    """
    if path is None and not DEFAULT_PATH.is_file():
        return
    path = path or DEFAULT_PATH
    try:
        config = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise TunerError(f"{path}: {error}. Correct it, and save it as UTF-8.") from None
    knobs = config.pop("knob", {})
    if not isinstance(knobs, dict) or not all(isinstance(table, dict) for table in knobs.values()):
        raise TunerError(f'{path}: give each knob a table of its own, such as [knob."qf:title"].')
    context.meta[_KNOB_TABLES] = knobs
    context.default_map = _defaults(context, context.command, config, {}, f"{path}: ")


def knob_tables() -> dict[str, dict[str, Any]]:
    return click.get_current_context().meta.get(_KNOB_TABLES, {})


def _defaults(
    context: click.Context,
    command: click.Command,
    table: Mapping[str, Any],
    inherited: Mapping[str, Any],
    place: str,
) -> dict[str, Any]:
    subcommands = _subcommands(context, command)
    own = {
        key.replace("_", "-"): value
        for key, value in table.items()
        if not (key in subcommands and isinstance(value, dict))
    }
    known = {flag for one in _leaves(context, command) for flag in _options(one)}
    for key in own.keys() - known:
        raise TunerError(f'{place}there is no option "{key}". {suggest(key, known | subcommands.keys())}')
    given = {**inherited, **own}
    if not subcommands:
        options = _options(command)
        return {
            str(options[flag].name): _as_given(options[flag], given[flag])
            for flag in given.keys() & options.keys()
        }
    return {
        name: _defaults(
            context, one, table[name] if isinstance(table.get(name), dict) else {}, given, f"{place}[{name}] "
        )
        for name, one in subcommands.items()
    }


def _subcommands(context: click.Context, command: click.Command) -> dict[str, click.Command]:
    if not isinstance(command, click.Group):
        return {}
    return {
        name: found
        for name in command.list_commands(context)
        if (found := command.get_command(context, name))
    }


def _leaves(context: click.Context, command: click.Command) -> Iterator[click.Command]:
    yield command
    for subcommand in _subcommands(context, command).values():
        yield from _leaves(context, subcommand)


def _options(command: click.Command) -> dict[str, click.Option]:
    return {
        flag.lstrip("-"): option
        for option in command.params
        if isinstance(option, click.Option)
        for flag in option.opts
    }


def _as_given(option: click.Option, value: Any) -> Any:
    """A table is NAME=VALUE pairs, as for `param`. A list is repeats of the option, or its commas."""
    if isinstance(value, dict):
        value = [
            f"{name}={str(one).lower() if isinstance(one, bool) else one}"
            for name, given in value.items()
            for one in (given if isinstance(given, list) else [given])
        ]
    if option.multiple:
        return value if isinstance(value, list) else [value]
    return ",".join(map(str, value)) if isinstance(value, list) else value
