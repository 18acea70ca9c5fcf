"""Put a run's parameters on a handler, and take them back."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from pathlib import Path

from tuner.api.applied import AppliedChanges
from tuner.errors import TunerError, log
from tuner.quoting import listed
from tuner.solr.baseline import Baseline, read_baseline
from tuner.solr.change import Change, edited_since, is_unmade, make_change, plan_change, undo_change
from tuner.solr.client import Solr, as_solr
from tuner.solr.cluster import find_reach
from tuner.solr.handler_config import paramset_names, read_paramsets
from tuner.solr.params import Params, differing, first, shapes_ranking, values
from tuner.solr.ranking_check import RankingCheck
from tuner.solr.schema import read_schema
from tuner.solr.search import Searcher
from tuner.tuning.result import Run
from tuner.tuning.run_folder import load_run

Confirm = Callable[[Change], bool]

CHECKED_QUERIES = 200
CHECKED_RESULTS = 10


@dataclass(frozen=True)
class _Split:
    """A run's parameters: those to write, those that the application goes on sending, and those in both."""

    new: Params
    still_sent: Params
    contested: list[str]


def apply(
    run: Run | str | Path,
    *,
    solr: Solr | str | None = None,
    paramset: str | None = None,
    force: bool = False,
    dry_run: bool = False,
    confirm: Confirm | None = None,
) -> Change:
    """Make a run's tuned parameters the handler's own, or write them as the named `paramset`.

    What was there is saved in the run's folder first, and the change is undone unless the handler then ranks
    as the tuned settings do. `solr` defaults to the run's collection. `force` turns the reasons to refuse
    into warnings. `confirm` gets the planned change, and says whether to go on.
    """
    run = load_run(run)
    if paramset is not None and not re.fullmatch(r"[\w.-]+", paramset, re.ASCII):
        raise TunerError(f'"{paramset}" cannot name a paramset. Use letters, digits, "_", "-" and ".".')
    client = as_solr(solr or run.setup.solr_url, run.setup.handler)
    if client.url != run.setup.solr_url:
        log.warning(f"The run was tuned on {run.setup.solr_url}, and this goes to {client.url}.")
    baseline = read_baseline(client, run.setup.baseline.sent)
    reach = find_reach(client, baseline.cloud)
    split = _split(run, client, baseline)
    change = plan_change(client, reach.writes, split.new, paramset)
    applied = AppliedChanges(run.path)
    abandoned = _abandoned_changes(applied, client, change, run)

    objections = _objections(run, baseline, split, change, reach.sharers)
    if objections and not force:
        raise TunerError(f"Not applied: {'; '.join(objections)}. Use --force to apply it all the same.")
    if not change.new:
        return change
    for objection in objections:
        log.warning(f"Forced, although {objection}.")
    _mention_side_effects(change, split)
    if confirm and not confirm(change):
        raise TunerError("Nothing was changed. Answer y, or give --yes, to make the change.")
    if dry_run:
        return change

    check = _prepare_check(run, client, baseline)
    if not is_unmade(client, change):
        raise TunerError("Someone changed the handler just now, so nothing was applied. Run this again.")
    for earlier in abandoned:
        applied.remove(earlier)
    applied.add(change)
    try:
        make_change(client, change)
        check.run(change.selecting(split.still_sent))
    except BaseException as failure:
        _take_back(client, change, applied, failure, run)
        raise
    return change


def rollback(
    run: Run | str | Path,
    *,
    solr: Solr | str | None = None,
    force: bool = False,
    confirm: Confirm | None = None,
) -> Change:
    """Undo a run's last `apply`, or its last at `solr`, and return the change that was undone.

    It refuses if someone has changed the handler since, unless `force` is set.
    """
    applied = AppliedChanges(run.path if isinstance(run, Run) else Path(run))
    last = applied.last()
    client = as_solr(solr or last.solr_url, last.handler)
    change = applied.last(client.url)
    client = client.at(client.url, change.handler)
    edited = edited_since(client, change)
    if edited and not force:
        raise TunerError(
            f"Not rolled back: someone has changed {edited} at {client.url}{change.handler} since. "
            "Undo their change first, or use --force to overwrite it."
        )
    if confirm and not confirm(change):
        raise TunerError("Nothing was changed. Answer y, or give --yes, to roll back.")
    if not force and edited_since(client, change):
        raise TunerError("Someone changed the handler just now, so nothing was restored. Run this again.")
    if remaining := undo_change(client, change):
        log.warning(
            f"The saved entries are restored, but edits elsewhere still change: {', '.join(remaining)}."
        )
    applied.remove(change)
    return change


def _split(run: Run, client: Solr, baseline: Baseline) -> _Split:
    sent = baseline.sent
    tuned = [
        name for name in run.params if values(run.params, name) != values(baseline.defaults | sent, name)
    ]
    named = paramset_names(first(sent, "useParams"))
    selected = {key for name, entry in read_paramsets(client).items() if name in named for key in entry}
    contested = [name for name in tuned if name in sent or name in selected]
    written = tuned
    if contested:
        # The application must stop sending these, so the handler takes over all of its ranking parameters.
        own = differing(run.params, read_baseline(client).defaults)
        written = [name for name in run.params if name in own and (name in tuned or shapes_ranking(name))]
    if fixed := [name for name in tuned if name in baseline.invariants]:
        raise TunerError(
            f"The handler now fixes {', '.join(fixed)} as an invariant, which no change can override. "
            "Move it to the defaults, or tune again."
        )
    dropped = {*written, *contested, *(["useParams"] if selected.intersection(contested) else [])}
    still_sent = {name: value for name, value in sent.items() if name not in dropped}
    return _Split({name: run.params[name] for name in written}, still_sent, contested)


def _abandoned_changes(applied: AppliedChanges, client: Solr, change: Change, run: Run) -> list[Change]:
    """The records of this change that are no longer in force. One that still is must be rolled back first."""
    earlier = [
        other
        for other in applied.read()
        if (other.handler, other.paramset) == (change.handler, change.paramset)
        and set(other.collection_urls) & set(change.collection_urls)
    ]
    if not all(is_unmade(client, other) for other in earlier):
        raise TunerError(
            f"This run is already applied at {client.url}. `tuner rollback {run.path}` undoes it."
        )
    return earlier


def _objections(run: Run, baseline: Baseline, split: _Split, change: Change, sharers: list[str]) -> list[str]:
    found = []
    if run.verdict != "ship":
        found.append("the verdict is keep, as held-out queries showed no sure gain")
    then = run.setup.baseline
    layers = (
        (then.defaults, baseline.defaults),
        (then.appends, baseline.appends),
        (then.invariants, baseline.invariants),
    )
    if changed := sorted({name for layer in layers for name in differing(*layer)}):
        found.append(f"the handler has changed since the run ({', '.join(changed)})")
    if sharers:
        names = listed(sharers)
        found.append(
            f"other collections share the configset, as far as Solr says, and would change too ({names})"
        )
    if "defType" in change.new:
        found.append(
            f"defType would change from {first(change.old, 'defType', 'lucene')} to {change.new['defType']}"
        )
    if frozen := [name for name in change.new if name in baseline.macros]:
        found.append(f"constants would replace the macros in the handler's {', '.join(frozen)}")
    if split.contested:
        names = ", ".join(split.contested)
        found.append(f"the application sends {names} itself (--param), and must stop for the change to work")
    if change.paramset and any(
        target.edit.before.paramsets[change.paramset] is not None for target in change.targets
    ):
        found.append(f'a paramset "{change.paramset}" exists, and would be replaced')
    return found


def _mention_side_effects(change: Change, split: _Split) -> None:
    if any(target.edit.starts_overlay for target in change.targets):
        log.warning(
            f"This copies {change.handler} into Solr's config overlay. Until a rollback, the overlay hides "
            "later edits of that handler in solrconfig.xml."
        )
    if split.still_sent:
        log.info(f"The application must go on sending: {', '.join(split.still_sent)}.")


def _prepare_check(run: Run, client: Solr, baseline: Baseline) -> RankingCheck:
    options = run.setup.options
    # In cross-validation, held-out results are those of each fold's own winner.
    outcomes = [
        one for one in (*run.train.outcomes, *run.test.outcomes) if one.fold is None
    ] or run.train.outcomes
    sample = outcomes[:: ceil(len(outcomes) / CHECKED_QUERIES)]
    searcher = Searcher(
        client, baseline, read_schema(client, options.id_field), options.escape, run.setup.now
    )
    check = RankingCheck(searcher, [one.query for one in sample], run.params, CHECKED_RESULTS)
    moved = sum(
        any(now != then for now, then in zip(hits.ids, sample[position].tuned.ids, strict=False))
        for position, hits in check.expected.items()
    )
    if moved:
        log.warning(
            f"The tuned settings rank {moved} of {len(sample)} queries otherwise than in the run, so the "
            "index or the handler has changed since. `tuner validate` measures the gain as it is now."
        )
    return check


def _take_back(
    client: Solr, change: Change, applied: AppliedChanges, failure: BaseException, run: Run
) -> None:
    cause = str(failure) or "Interrupted."
    try:
        undo_change(client, change)
    except TunerError as error:
        raise TunerError(
            f"{cause} Undoing the change failed too, so it may be in force: {error} "
            f"Then run `tuner rollback {run.path}`."
        ) from failure
    applied.remove(change)
    if isinstance(failure, TunerError):
        raise TunerError(f"{cause} The handler is as it was before.") from failure
