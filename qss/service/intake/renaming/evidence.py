"""Gives a renamed model's new table the results, builds and profiles of the old one."""

from dataclasses import replace
from functools import partial

from sqlalchemy import Connection

from ge_actions.identity import digest
from qss.lineage.builds import EVER, INSTANT
from qss.model.records import Result
from qss.model.sources.dbt import NewTable
from qss.service.intake.renaming.plan import Renaming
from qss.service.intake.results import note_names, store_results
from qss.store import moving
from qss.store.mesh import builds, renames, results, senders, unsettled
from qss.store.mesh.changes import next_structure

FORMER = " (of its former model)"
"""Ends the name of a check that failed on a table before another model took that over."""


def carry_builds(db: Connection, renaming: Renaming) -> list[str]:
    """Copy the builds, and note the tables that their first build will make anew. Returns notices."""
    old, new = renaming.old, renaming.new
    new.new_tables = {name: old.new_tables[name] for name in old.new_tables.keys() & new.tables.values()}
    pairs = [(was, now) for was, now in renaming.tables.items() if was != now]
    if not pairs and not renaming.taken:
        return []
    newest = builds.newest(db, [*renaming.taken, *(name for pair in pairs for name in pair)])
    adding = {
        new.tables[id_]: kind for id_, kind in new.build_kinds(False).items() if kind in ("increment", "snapshot")
    }
    were_there = adding.keys() & newest.keys() & {*renaming.moved.values(), *renaming.taken}
    for was, now in renaming.moved.items():
        new.new_tables.pop(now, None)
        # One that is never refreshed is often renamed by hand, with its rows.
        if adding.get(now) == "increment" and now not in were_there:
            new.new_tables[now] = NewTable(newest[was].finished_at if was in newest else EVER)
    if pairs:
        moves = [(name, now) for was, now in pairs for name in renaming.names(was)]
        revision = next_structure(db, [now for _, now in pairs])
        moving.Mover(db, moves, renaming.taken, revision).builds(keeping_rows=were_there)
    return [
        f"{name} was built before, so dbt adds to its old rows; run it with --full-refresh"
        for name in sorted(were_there)[:1]
    ]


def carry_results(db: Connection, renaming: Renaming) -> None:
    """Copy the results and the profiles. The new tables' lineage must be stored."""
    suite, taken = renaming.new.source, sorted(renaming.taken)
    moves = [(name, now) for was, now in renaming.moved.items() for name in renaming.names(was)]
    # The old table's tests are renamed too. If an alias joins the two, a pass on the new one then ends their failures.
    retested = {table: {renaming.moved.get(table, table), *({table} - renaming.taken)} for table in renaming.tests}
    if not (changed := sorted({*taken, *renaming.moved.values()}.union(*retested.values()))):
        return
    sent_for = senders.of_results(db, [*changed, *(name for name, _ in moves)])
    still_bad = [one for name in taken for one in _failures_that_stay(db, name, suite)]
    retired = results.retirements_by_name(db, [*renaming.moved.values()])
    own_ids = {name: set() if name in taken else moving.result_ids(db, name) for name in retired}

    mover = moving.Mover(db, moves, taken, next_structure(db, changed))
    mover.results(suite)
    mover.profiles_and_definitions()
    mover.scores()
    renames.forget(db, taken)
    for name, some in retired.items():  # what was retired under that name was another model's
        moving.receive_again(db, name, own_ids[name], max(one.time for one in some) + INSTANT)
    for table, names in retested.items():
        moving.rewrite_checks(db, sorted(names), suite, partial(renaming.check, table))

    reported = [(name, now) for name, now in moves if name in sent_for]
    meant = {now: one._replace(dataset=now) for name, now in reported if (one := sent_for[name])}
    note_names(db, {now for _, now in reported}, meant)
    # Results that were weighed apart are weighed together now.
    for name in {now for was, now in reported if now in sent_for or was not in renaming.moved}:
        results.reconsider(db, [name])
    store_results(db, still_bad, {name: one for name in taken if (one := sent_for.get(name))})


def _failures_that_stay(db: Connection, name: str, suite: str) -> list[Result]:
    """The results that show what a table's rows have been like, apart from those of the model that takes it over."""
    retired = results.retirements_by_name(db, [name]).get(name, ())
    return [
        replace(
            one,
            id=digest([one.id, FORMER], 32),
            run=None,
            checks=[check._replace(name=check.name.removesuffix(FORMER) + FORMER) for check in one.checks],
        )
        for one in unsettled.results_since_failure(db, [name])
        if one.suite == suite and not any(retirement.covers(one) for retirement in retired)
    ]
