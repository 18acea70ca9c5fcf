"""Parameters that are named like secrets. Their values go to Solr, and to no result, file or message."""

import re
from collections.abc import Mapping
from typing import Any

MASK = "(hidden)"
# A shorter value would turn up in other text by chance.
_SHORTEST_TO_SEEK = 6
_SECRET_NAME = re.compile(
    r"(password|passwd|pwd|secret|token|(api|access|secret|private)[_.-]?key|credentials?|authorization)$",
    re.IGNORECASE,
)


def is_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def variable_for(name: str) -> str:
    """The environment variable that gives a secret which a run did not keep."""
    return "TUNER_PARAM_" + re.sub(r"\W", "_", name).upper()


def masked(entries: Mapping[str, Any]) -> dict[str, Any]:
    """Parameters, or nested configuration, with MASK for each secret."""
    return {
        name: masked(value) if isinstance(value, Mapping) else MASK if value and is_secret(name) else value
        for name, value in entries.items()
    }


def scrubbed(text: str, params: Mapping[str, str | list[str]]) -> str:
    """`text` with a macro wherever it holds the value of a secret of `params`, as after Solr expanded one."""
    for name in filter(is_secret, params):
        given = params[name]
        for value in [given] if isinstance(given, str) else given:
            if len(value) >= _SHORTEST_TO_SEEK:
                text = text.replace(value, f"${{{name}}}")
    return text


def unmasked(entries: Mapping[str, Any], source: Mapping[str, Any]) -> dict[str, Any]:
    """`entries` with each secret from the same place in `source`. One that is gone from there is left out."""
    whole = {}
    for name, value in entries.items():
        if isinstance(value, Mapping):
            whole[name] = unmasked(value, source.get(name, {}))
        elif value != MASK or not is_secret(name):
            whole[name] = value
        elif name in source:
            whole[name] = source[name]
    return whole
