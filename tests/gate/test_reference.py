"""Over seeded histories, in any order of arrival and under any spelling, every view agrees with the reference.

TEST_HISTORIES sets how many there are.
"""

import os
import random
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from math import inf

import networkx as nx
import pytest

from qss.documents import operations as op
from qss.model.errors import InvalidInput, NotFound
from tests.gate import reference
from tests.gate.histories import TABLES, Build, Terms, documents, generate
from tests.gate.reference import decide, exposure, failures, lineage

SEEDS = range(int(os.environ.get("TEST_HISTORIES", 40)))


class Scene:
    """One history, told to a world in a random order, and then up to two decisions."""

    def __init__(self, world, seed):
        self.world, self.chance = world, (chance := random.Random(seed))
        self.model = reference.Reference(generate(chance), max_hops=chance.choice([1, 2, 10]))
        self.terms = {
            "a": Terms("a"),
            "b": Terms("b", hold_below=chance.choice([60, 80]), wants_checks=chance.random() < 0.3),
            "c": Terms("c", hold_unexposed=chance.random() < 0.5),
        }
        defaults = {"max_hops": self.model.max_hops, "notify": {"webhook": "${UNSET}", "events": "hold"}}
        world.policy(f"defaults: {defaults}\ndomains: {{{', '.join(map(str, self.terms.values()))}}}")
        told = list(documents(self.model.history, chance))
        told += chance.choices(told, k=3)
        chance.shuffle(told)
        for document in told:
            world.ingest(document)
            if chance.random() < 0.15:  # so that the mesh is also brought up to date in steps
                world.listed()
        self.live = [table for table in TABLES if not reference.is_dropped(self.model, table)]
        self.tables = nx.DiGraph((up[0], down[0]) for up, down in lineage(self.model).edges)
        self.tables.add_nodes_from(TABLES)
        for _ in range(seed % 3):
            with suppress(InvalidInput, NotFound):  # there may be nothing to decide
                self.model = replace(self.model, decisions=self.model.decisions | self._decide())

    def _decide(self):
        call, table = self.world.call, self.chance.choice(self.live)
        match self.chance.choice(["override", "close", *"abc"]):
            case "override":
                call(op.OVERRIDE, id=table, reason="why")
                return {("override", table)}
            case "close":
                if is_mended := any(one.bad_until < inf for one in failures(self.model, table)):
                    call(op.CLOSE, id=table, reason="why")
                return {("close", table)} if is_mended else set()
            case consumer:
                number = call(op.RELEASE, id=table, consumer=consumer, duration="1h", reason="why").incident
                return {(consumer, table_of(one)) for one in (table, *call(op.INCIDENT, id=str(number)).echoes)}

    def reached_by(self, cause):
        verdicts = {table: decide(self.model, table, Terms("anybody")) for table in self.live if table != cause}
        return {table for table, one in verdicts.items() if cause in {*one.blockers, *one.exposed_to, *one.risks}}


def table_of(dataset):
    return dataset.rpartition("/")[2].removesuffix("_renamed")


def close(score):
    return None if score is None else pytest.approx(score, abs=0.00501)


def check_scores(scene):
    listed = {table_of(name): row for name, row in scene.world.listed().items()}
    for table in scene.live:
        expected = decide(scene.model, table, Terms("anybody", scene.terms[table[0]].hold_below))
        assert (listed[table].trust_score, listed[table].status == "critical") == (
            close(expected.trust),
            expected.holds,
        )
        shown = scene.world.show(table, risks=9)
        assert set(map(table_of, shown.exposed_to)) == expected.exposed_to
        assert set(map(table_of, shown.blocked_by)) <= expected.blockers
        assert len(shown.blocked_by) == min(len(expected.blockers), 5)
        worst_first = sorted(expected.risks, key=lambda cause: (-round(expected.risks[cause], 9), cause))
        assert [table_of(one.dataset) for one in shown.upstream_risks] == worst_first
        is_table = all(build.kind != "view" for _, build in reference.events(scene.model, table, Build))
        for risk in shown.upstream_risks:
            assert all(scene.tables.has_edge(*edge) for edge in pairwise(map(table_of, risk.path)))
            bad = exposure(scene.model, failures(scene.model, table_of(risk.dataset)))
            label = "exposed" if any(place[0] == table for place in bad) else "not_yet"
            assert risk.exposure == (label if is_table else "unknown")


def check_listed_causes(scene):
    """Of the whole list, and of a page with only that dataset."""
    for name, row in scene.world.listed().items():
        assert bool(row.cause) == (row.status in ("critical", "degraded"))
        assert scene.world.listed(search=name)[name].cause == row.cause
        reasons = [one for one in scene.world.gate(name, consumer="a").reasons if one.code in ("blocked", "exposed")]
        if reasons and not any(consumer == "a" for consumer, _ in scene.model.decisions):
            cause, first = row.cause, reasons[0]
            assert (cause.code, cause.dataset, cause.check) == (first.code, first.cause, first.checks[0])
            assert min(1 + cause.others, 5) == len(reasons)


def check_pushed_holds(scene):
    scene.world.score()
    edges = scene.tables.in_edges(scene.live)
    expected = {job for table, job in edges if decide(scene.model, table, scene.terms[job[0]], job).holds}
    assert {table_of(hold.datasets[0]) for hold in scene.world.call(op.HOLDS).items} == expected


def check_incidents(scene):
    groups = {table_of(root): set(map(table_of, echoes)) for root, echoes in scene.world.incidents().items()}
    failing = {t for t in scene.live if any(one.bad_until == inf for one in failures(scene.model, t))}
    assert failing <= set(groups).union(*groups.values())
    for cause in failing:
        assert scene.world.call(op.INCIDENT, id=cause).reach == len(scene.reached_by(cause))
        verdicts = ((table, decide(scene.model, table, Terms("anybody"))) for table in failing & groups.keys())
        for root in (table for table, one in verdicts if cause in {*one.blockers, *one.risks} - {table}):
            assert cause in groups[root], f"{root} is a root, though {cause} reaches it"


def check_gate(scene):
    for table in scene.live:
        for consumer, terms in scene.terms.items():
            answer, expected = scene.world.gate(table, consumer=consumer), decide(scene.model, table, terms)
            assert (answer.decision == "hold", bool(answer.reasons)) == (expected.holds,) * 2, (table, consumer)
            for code, causes in (("blocked", expected.blockers), ("exposed", expected.exposed_to)):
                named = {table_of(one.cause) for one in answer.reasons if one.code == code}
                assert named == causes or (len(answer.reasons) >= 5 and named < causes)
        for one in (judged := scene.world.gate(inputs_of=table).datasets):
            parent = table_of(one.dataset)
            assert one.held == decide(scene.model, parent, scene.terms[table[0]], table).holds, (parent, table)
        assert {table_of(one.dataset) for one in judged} >= set(scene.tables.predecessors(table)) & set(scene.live)


def check_what_if(scene):
    """It equals posting that failure and asking the gate."""
    world, chance = scene.world, scene.chance
    victim = chance.choice(scene.live)
    failure = {"column": chance.choice([None, *"xyz"]), "dimension": chance.choice(["validity"] * 2 + ["uniqueness"])}

    def states():
        return {
            name: (row.trust_score, row.status, world.holds(inputs_of=name)) for name, row in world.listed().items()
        }

    before, foretold = states(), world.call(op.IMPACT, id=victim, **failure)
    world.result(victim, [{"name": "new", "status": "failed", "gating": True, **failure}], suite="new")
    after = states()
    for one in foretold.items:
        assert (one.trust_score, one.status, one.held) == after[one.dataset]
        assert (one.trust_score_now, one.status_now, one.held_now) == before[one.dataset]
    worse = {one for one in after if after[one][2] > before[one][2] or "critical" == after[one][1] != before[one][1]}
    assert worse - {foretold.dataset} <= {one.dataset for one in foretold.items}
    world.score()
    assert foretold.reach == world.call(op.INCIDENT, id=victim).reach


@pytest.mark.parametrize("seed", SEEDS)
def test_every_view_agrees_with_the_reference(world, seed):
    scene = Scene(world, seed)
    for check in (check_pushed_holds, check_scores, check_listed_causes, check_incidents, check_gate, check_what_if):
        check(scene)
