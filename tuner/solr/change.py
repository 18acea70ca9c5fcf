"""A change to a handler's parameters: plan it, make it, and take it back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import tenacity

from tuner.errors import TunerError
from tuner.progress import progress
from tuner.solr.baseline import read_baseline
from tuner.solr.client import Solr
from tuner.solr.handler_config import Edit, plan_edit, read_stored, write_stored
from tuner.solr.params import Params, differing, values

# The replicas of a SolrCloud collection take up a change a moment apart.
SETTLE_SECONDS = 10.0


@dataclass(frozen=True)
class Target:
    """One configset's edit, with the parameters in force for a bare query before it and after it."""

    edit: Edit
    before: Params
    after: Params


@dataclass(frozen=True)
class Change:
    """New values for a handler's parameters or, with `paramset`, for requests that name that paramset."""

    solr_url: str
    handler: str
    paramset: str | None
    old: Params
    new: Params
    targets: list[Target]

    @property
    def collection_urls(self) -> list[str]:
        """Where the edits go: real collections, although `solr_url` may be an alias."""
        return [f"{self.solr_url.rpartition('/')[0]}/{target.edit.collection}" for target in self.targets]

    def selecting(self, sent: Params) -> Params:
        """A request's parameters, with whatever it must add to get the new values."""
        return (
            sent | {"useParams": ",".join([*values(sent, "useParams"), self.paramset])}
            if self.paramset
            else sent
        )

    def describe(self, undoing: bool = False) -> str:
        """Where the change goes, then each parameter's old (-) and new (+) values."""
        lines = [f"{self.solr_url}{self.handler}"]
        lines += [f"  in {target.edit.collection}: {target.edit.place}" for target in self.targets]
        for name in self.new:
            sides = (self.new, self.old) if undoing else (self.old, self.new)
            for sign, side in zip("-+", sides, strict=True):
                lines += [f"{sign} {name} = {value}" for value in values(side, name) or ["(none)"]]
        return "\n".join(lines)

    def summary(self) -> dict[str, Any]:
        return {
            "solr": self.solr_url,
            "handler": self.handler,
            "collections": [target.edit.collection for target in self.targets],
            "paramset": self.paramset,
            "old": self.old,
            "new": self.new,
        }


def plan_change(solr: Solr, collections: Sequence[str], new: Params, paramset: str | None) -> Change:
    """Work out the edits to the configsets of `collections`. Nothing is written."""
    targets = [
        Target(plan_edit(one, new, paramset), read_baseline(one).effective, read_baseline(one, new).effective)
        for one in map(solr.sibling, collections)
    ]
    baseline = read_baseline(solr)
    present = baseline.defaults | baseline.macros
    return Change(
        solr.url, solr.handler, paramset, {name: present.get(name, "") for name in new}, new, targets
    )


def make_change(solr: Solr, change: Change) -> None:
    """Write the change, and wait until the handler says that it is in force."""
    with progress("Changing the handler"):
        for target in change.targets:
            collection = solr.sibling(target.edit.collection)
            write_stored(collection, target.edit.after)
            if wrong := _await_params(collection, change.selecting({}), target.after):
                raise TunerError(
                    f"After the change, {collection.url} does not use the intended {', '.join(wrong)}. "
                    "Use `tuner export` to make it by hand."
                )


def undo_change(solr: Solr, change: Change) -> list[str]:
    """Restore what was there. Return the parameters that still differ, through edits made elsewhere."""
    with progress("Restoring the handler"):
        collections = [(solr.sibling(target.edit.collection), target) for target in change.targets]
        for collection, target in collections:
            write_stored(collection, target.edit.before)
        if change.paramset:
            return []
        return sorted({name for one, target in collections for name in _await_params(one, {}, target.before)})


def is_unmade(solr: Solr, change: Change) -> bool:
    """Whether the configuration is as it was when the change was planned."""
    edits = [target.edit for target in change.targets]
    return all(read_stored(solr.sibling(edit.collection), edit.before) == edit.before for edit in edits)


def edited_since(solr: Solr, change: Change) -> str:
    """What somebody else has changed since, in words; empty where nobody has."""
    for target in change.targets:
        collection = solr.sibling(target.edit.collection)
        stored = read_stored(collection, target.edit.after)
        if not change.paramset:
            now = read_baseline(collection).effective
            if differing(now, target.before) and (names := differing(now, target.after)):
                return ", ".join(names)
        if not target.edit.owns(stored):
            return "the stored configuration"
    return ""


def _await_params(solr: Solr, sent: Params, wanted: Params) -> list[str]:
    """The names of the parameters that do not come to have the wanted values."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_result(bool),
        wait=tenacity.wait_fixed(0.25),
        stop=tenacity.stop_after_delay(SETTLE_SECONDS),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )
    return retrying(lambda: differing(read_baseline(solr, sent).effective, wanted))
