"""Read, edit and restore a handler through Solr's Config and Request Parameters APIs."""

import re
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from tuner.errors import TunerError
from tuner.hidden import masked, unmasked
from tuner.solr.client import Refused, Solr
from tuner.solr.params import Params

Entry = dict[str, Any]
# A change reloads every replica before Solr answers.
_RELOAD_SECONDS = 180.0


@dataclass(frozen=True)
class Stored:
    """All that a change touches, by name: handlers in the config overlay, and paramsets. None is no entry.

    No change touches a secret, so those are masked here, and written back as Solr has them.
    """

    overlay: dict[str, Entry | None]
    paramsets: dict[str, Entry | None]

    def __post_init__(self) -> None:
        for entries in (self.overlay, self.paramsets):
            entries.update(masked(entries))


@dataclass(frozen=True)
class Edit:
    """A change to one collection's configset. `place` says in words where the new values go."""

    collection: str
    place: str
    before: Stored
    after: Stored

    @property
    def starts_overlay(self) -> bool:
        return None in self.before.overlay.values()

    def owns(self, stored: Stored) -> bool:
        """Whether each part is as it was before this edit or after it, so that nobody else has changed it."""
        ours = (self.before, self.after)
        return any(stored.overlay == one.overlay for one in ours) and any(
            stored.paramsets == one.paramsets for one in ours
        )


def plan_edit(solr: Solr, changes: Params, paramset: str | None = None) -> Edit:
    """How to put `changes` in force on the handler or, given `paramset`, for the requests that name it."""
    paramsets = read_paramsets(solr)

    def edit(place: str, handler: Entry | None, new_paramsets: dict[str, Entry | None]) -> Edit:
        after = Stored({solr.handler: handler} if handler else {}, new_paramsets)
        return Edit(solr.collection, place, read_stored(solr, after), after)

    if paramset is not None:
        return edit(f'the paramset "{paramset}"', None, {paramset: dict(changes)})

    handlers = _read_handlers(solr)
    if solr.handler not in handlers:
        raise TunerError(f"The configuration of {solr.url} has no handler {solr.handler}. Check --handler.")
    # Solr replaces the whole handler, so all of it goes back.
    handler = handlers.pop(solr.handler)
    # Solr stops at the first name that is no paramset.
    named = _paramsets_of(handler)
    used = list(takewhile(paramsets.__contains__, named))
    if not any(changes.keys() & paramsets[name].keys() for name in used):
        return edit(
            "the handler's defaults", handler | {"defaults": handler.get("defaults", {}) | changes}, {}
        )

    # A paramset beats the defaults, and the last one beats the rest.
    if not any(used[-1] in _paramsets_of(other) for other in handlers.values()):
        return edit(f'its paramset "{used[-1]}"', None, {used[-1]: paramsets[used[-1]] | changes})
    own = "tuned" + re.sub(r"\W", "_", solr.handler, flags=re.ASCII)
    while own in paramsets:
        own += "_"
    return edit(
        f'a new paramset "{own}", as other handlers use "{used[-1]}" too',
        handler | {"useParams": ",".join([*used, own, *named[len(used) :]])},
        {own: dict(changes)},
    )


def _read_handlers(solr: Solr) -> dict[str, Entry]:
    return solr.get("/config/requestHandler")["config"]["requestHandler"]


def read_paramsets(solr: Solr) -> dict[str, Entry]:
    """Each paramset as `set` would take it: without the version entry, whose name is empty."""
    paramsets = solr.get("/config/params")["response"].get("params", {})
    return {name: {key: value for key, value in entry.items() if key} for name, entry in paramsets.items()}


def read_stored(solr: Solr, like: Stored) -> Stored:
    """The present state of the parts that `like` holds."""
    overlay, paramsets = (
        solr.get("/config/overlay")["overlay"].get("requestHandler", {}),
        read_paramsets(solr),
    )
    return Stored(
        {name: overlay.get(name) for name in like.overlay},
        {name: paramsets.get(name) for name in like.paramsets},
    )


def write_stored(solr: Solr, wanted: Stored) -> None:
    """Write the parts that differ from `wanted`. Safe to repeat, and to run after a write that broke off."""
    present = read_stored(solr, wanted)
    commands: list[tuple[str, dict[str, Any]]] = []
    for name, entry in wanted.paramsets.items():
        if entry != present.paramsets[name]:
            whole = entry and unmasked(entry, read_paramsets(solr).get(name, {}))
            commands.append(("/config/params", {"delete": name} if entry is None else {"set": {name: whole}}))
    for name, entry in wanted.overlay.items():
        if entry != present.overlay[name]:
            whole = entry and unmasked(entry, _read_handlers(solr).get(name, {}))
            commands.append(
                ("/config", {"update-requesthandler": whole} if whole else {"delete-requesthandler": name})
            )
    for path, command in commands:
        try:
            solr.post(path, command, timeout=_RELOAD_SECONDS)
        except Refused as refusal:
            # A delete whose answer was lost is sent again, and then finds nothing to delete.
            if not (next(iter(command)).startswith("delete") and "no such" in refusal.reason.lower()):
                raise


def _paramsets_of(handler: Entry) -> list[str]:
    return paramset_names(handler.get("useParams", ""))


def paramset_names(use_params: str) -> list[str]:
    return [name.strip() for name in use_params.split(",") if name.strip()]
