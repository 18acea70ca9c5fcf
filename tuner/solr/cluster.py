"""A server's collections: which there are, and which a change to one URL's configuration would reach."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from tuner.errors import TunerError, suggest
from tuner.solr.client import Refused, Solr

_ABSENT_FILE = "tuner-absent-file"
_UNKNOWN = ""


@dataclass(frozen=True)
class Reach:
    """`collections` are the real ones behind a URL, and `writes` one of them for each of their configsets.

    `sharers` are the others that use those configsets, or may, where Solr does not say.
    """

    collections: list[str]
    writes: list[str]
    sharers: list[str]


def find_reach(solr: Solr, cloud: bool) -> Reach:
    collections, configsets = _in_cloud(solr) if cloud else _standalone(solr)
    if unknown := [name for name in collections if name not in configsets]:
        raise TunerError(
            f'{solr.server_url} lists no collection "{unknown[0]}". Give its own URL with --solr.'
        )
    writes = {configsets[name]: name for name in reversed(collections)}
    sharers = [
        name for name, used in configsets.items() if used in (*writes, _UNKNOWN) and name not in collections
    ]
    return Reach(collections, sorted(writes.values()), sorted(sharers))


def explain_absence(solr: Solr) -> str | None:
    """Why a handler answers 404, where the server will say: which part of the URL is wrong, and the cure."""
    if solr.names_server:
        return f"{solr.url} names no collection. Write it as {solr.origin}/solr/COLLECTION."
    with suppress(TunerError, LookupError):
        if is_cloud(solr):
            status = _cluster_status(solr)
            names = [*status["collections"], *status.get("aliases", {})]
        else:
            names = _cores(solr)
        if set(solr.collection.split(",")) <= set(names):
            return f"{solr.url} has no handler {solr.handler} (HTTP 404). Name another with --handler."
        cure = suggest(solr.collection, names) if names else "Make it with `tuner index`."
        return f'{solr.server_url} has no collection "{solr.collection}" (HTTP 404). {cure}'
    return None


def is_cloud(solr: Solr) -> bool:
    return solr.request("GET", f"{solr.server_url}/admin/info/system").get("mode") == "solrcloud"


def _cluster_status(solr: Solr) -> dict[str, Any]:
    return solr.request("GET", f"{solr.server_url}/admin/collections", {"action": "CLUSTERSTATUS"})["cluster"]


def _cores(solr: Solr) -> list[str]:
    return list(solr.request("GET", f"{solr.server_url}/admin/cores", {"indexInfo": "false"})["status"])


def _in_cloud(solr: Solr) -> tuple[list[str], dict[str, str]]:
    status = _cluster_status(solr)
    aliases = status.get("aliases", {})

    def resolve(name: str, through: frozenset[str]) -> list[str]:
        if name not in aliases or name in through:
            return [name]
        return [real for part in aliases[name].split(",") for real in resolve(part, through | {name})]

    collections = [real for name in solr.collection.split(",") for real in resolve(name, frozenset())]
    configsets = {name: about["configName"] for name, about in status["collections"].items()}
    return list(dict.fromkeys(collections)), configsets


def _standalone(solr: Solr) -> tuple[list[str], dict[str, str]]:
    cores = _cores(solr)
    folders = solr.map(
        lambda core: _config_folder(solr.sibling(core)), cores, "Looking for shared configsets"
    )
    return [solr.collection], dict(zip(cores, folders, strict=True))


def _config_folder(core: Solr) -> str:
    """No API names a core's configset, but the file API names the folder in which it looked for a file.

    Where it will not, the configuration itself stands in: cores that differ in it cannot share a configset.
    """
    try:
        core.get("/admin/file", {"file": _ABSENT_FILE})
    except Refused as refusal:
        if folder := re.search(rf"\[(.*){_ABSENT_FILE}\]", refusal.reason):
            return folder[1]
    try:
        return str(core.get("/config")["config"] | {"znodeVersion": None})
    except Refused as refusal:
        return _UNKNOWN if refusal.status != 404 else f"none: {core.collection} is gone"
