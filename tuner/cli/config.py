"""tuner.toml: defaults for options, and the user's knobs."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from tuner.errors import TunerError, suggest

DEFAULT_PATH = Path("tuner.toml")
_KNOB_TABLES = "tuner.knob_tables"
_PATH = "tuner.config_path"


def load_config(context: click.Context, path: Path | None) -> None:
    """Make the file's values the defaults of every command. The command line and the environment come first.

    A key at the top serves each command that has that option; a table named after a command serves it alone.
    """
    if path is None and not DEFAULT_PATH.is_file():
        return
    path = path or DEFAULT_PATH
    try:
        config = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise TunerError(f"{path}: TOML allows one encoding, so save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise TunerError(
            f'{path}: {error}. Correct it; text, and a name such as "qf:title", go in double quotes.'
        ) from None
    except RecursionError:
        raise TunerError(
            f"{path}: values are nested too deeply. Give each option a value or a list."
        ) from None
    knobs = config.pop("knob", {})
    if not isinstance(knobs, dict) or not all(isinstance(table, dict) for table in knobs.values()):
        raise TunerError(f'{path}: give each knob a table of its own, such as [knob."qf:title"].')
    context.meta[_KNOB_TABLES] = knobs
    context.meta[_PATH] = path
    context.default_map = _defaults(context, context.command, config, {}, ())


@contextmanager
def naming_the_config(context: click.Context) -> Iterator[None]:
    """Where a usage error has to do with the file, say so: click speaks of the command line alone."""
    try:
        yield
    except click.NoSuchOption as error:
        if error.option_name != "--config":
            raise
        raise click.UsageError("--config goes before the command: tuner --config FILE COMMAND.") from None
    except click.BadParameter as error:
        option, within = error.param, error.ctx
        if option and within and _is_configured(within, option):
            key = option.opts[0].lstrip("-")
            raise TunerError(
                f"{context.meta[_PATH]}: {key}: {error.message.rstrip('.')}. Correct it."
            ) from None
        raise


def _is_configured(context: click.Context, option: click.Parameter) -> bool:
    return context.get_parameter_source(str(option.name)) is click.core.ParameterSource.DEFAULT_MAP


def knob_tables() -> dict[str, dict[str, Any]]:
    return click.get_current_context().meta.get(_KNOB_TABLES, {})


def _defaults(
    context: click.Context,
    command: click.Command,
    table: Mapping[str, Any],
    inherited: Mapping[str, Any],
    names: tuple[str, ...],
) -> dict[str, Any]:
    subcommands = _subcommands(context, command)
    own = {
        key.replace("_", "-"): value
        for key, value in table.items()
        if not (key in subcommands and isinstance(value, dict))
    }
    if any(isinstance(own.get(key), dict) for key in ("knob", "knobs")):
        raise TunerError(f"{context.meta[_PATH]}: name a knob's table [knob.NAME], as in [knob.tie].")
    known = {flag for one in _leaves(context, command) for flag in _options(one)}
    if unknown := [key for key in own if key not in known]:
        place = f"{context.meta[_PATH]}: [{'.'.join(names)}]" if names else f"{context.meta[_PATH]}:"
        raise TunerError(
            f'{place} there is no option "{unknown[0]}". {suggest(unknown[0], known | subcommands.keys())}'
        )
    given = {**inherited, **own}
    if names == ("demo",) and "solr" not in own:
        given.pop("solr", None)  # the user's own collection is no place for films
    if not subcommands:
        options = _options(command)
        return {
            str(options[flag].name): _as_typed(options[flag], given[flag])
            for flag in given.keys() & options.keys()
        }
    return {
        name: _defaults(
            context, one, table[name] if isinstance(table.get(name), dict) else {}, given, (*names, name)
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
    subcommands = _subcommands(context, command)
    if not subcommands:
        yield command
    for subcommand in subcommands.values():
        yield from _leaves(context, subcommand)


def _options(command: click.Command) -> dict[str, click.Option]:
    return {
        flag.lstrip("-"): option
        for option in command.params
        if isinstance(option, click.Option)
        for flag in option.opts
    }


def _as_typed(option: click.Option, value: Any) -> str | list[str]:
    """The value as text, for click to check. A list or a table is repeats of the option, or its commas."""
    texts = list(_texts(value))
    return texts if option.multiple else ",".join(texts)


def _texts(value: Any, name: str = "") -> Iterator[str]:
    """A table gives NAME=VALUE pairs, as for `param`. TOML reads `q.op = "AND"` as a table within it."""
    if isinstance(value, dict):
        for key, one in value.items():
            yield from _texts(one, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for one in value:
            yield from _texts(one, name)
    else:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        yield f"{name}={text}" if name else text
