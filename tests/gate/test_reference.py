"""Over seeded histories, in any order of arrival and under any spelling, every view agrees with the reference.

TEST_HISTORIES sets how many there are.
"""

import os
import random
from contextlib import suppress

import pytest

from qss.documents import operations as op
from qss.model.errors import InvalidInput, NotFound
from tests.gate.histories import TABLES, Terms, documents, generate
from tests.gate.reference import Reference

SEEDS = range(int(os.environ.get("TEST_HISTORIES", 30)))


class Scene:
    """One history, told to a world in a random order."""

    def __init__(self, world, seed):
        self.world, self.chance = world, (chance := random.Random(seed))
        self.reference = Reference(generate(chance), max_hops=chance.choice([1, 2, 10]))
        self.terms = {
            "a": Terms("a"),
            "b": Terms("b", hold_below=chance.choice([60, 80]), wants_checks=chance.random() < 0.3),
            "c": Terms("c", hold_unexposed=chance.random() < 0.5),
        }
        domains = ", ".join(map(str, self.terms.values()))
        world.policy(f"defaults: {{max_hops: {self.reference.max_hops}}}\ndomains: {{{domains}}}")
        told = list(documents(self.reference.history, chance))
        told += chance.choices(told, k=3)
        chance.shuffle(told)
        for document in told:
            world.ingest(document)
            if chance.random() < 0.3:  # so that the mesh is also brought up to date in steps
                world.listed()
        self.live = [table for table in TABLES if not self.reference.is_dropped(table)]

    def decide_something(self):
        world, reference, table = self.world, self.reference, self.chance.choice(self.live)
        with suppress(InvalidInput, NotFound):  # there may be nothing to decide
            match self.chance.choice(["override", "release", "close"]):
                case "override":
                    world.call(op.OVERRIDE, id=table, reason="why")
                    reference.overridden.add(table)
                case "release":
                    consumer = self.chance.choice("abc")
                    number = world.call(op.RELEASE, id=table, consumer=consumer, duration="1h", reason="why").incident
                    echoes = world.call(op.INCIDENT, id=str(number)).echoes
                    reference.released |= {(consumer, table_of(one)) for one in (table, *echoes)}
                case "close" if any(one.bad_until < len(reference.history) for one in reference.failures(table)):
                    world.call(op.CLOSE, id=table, reason="why")
                    reference.closed.add(table)

    def held_inputs(self, job):
        inputs = self.reference.tables().predecessors(job)
        return {table for table in inputs if self.reference.holds(table, self.terms[job[0]], job)}


def table_of(dataset):
    return dataset.rpartition("/")[2].removesuffix("_renamed")


@pytest.mark.parametrize("seed", SEEDS)
def test_the_gate_and_the_scores(world, seed):
    scene = Scene(world, seed)
    for _ in range(seed % 3):
        scene.decide_something()
    statuses = {table_of(name): row.status for name, row in world.listed().items()}
    for table in scene.live:
        for consumer, terms in scene.terms.items():
            assert world.holds(table, consumer=consumer) == scene.reference.holds(table, terms), (table, consumer)
        held = {table_of(one.dataset) for one in world.gate(inputs_of=table).datasets if one.held}
        assert held == scene.held_inputs(table), f"inputs of {table}"
        anybody = Terms("anybody", scene.terms[table[0]].hold_below)
        assert (statuses[table] == "critical") == scene.reference.holds(table, anybody), f"status of {table}"


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_pushed_holds_are_the_gates(world, seed):
    scene = Scene(world, seed)
    scene.decide_something()
    world.policy(f"defaults: {{max_hops: {scene.reference.max_hops}, notify: {{webhook: '${{UNSET}}', events: hold}}}}")
    world.score()
    assert {table_of(hold.datasets[0]) for hold in world.call(op.HOLDS).items} == set(
        filter(scene.held_inputs, scene.live)
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_what_if_equals_posting_the_failure_and_asking_the_gate(world, seed):
    scene = Scene(world, seed)
    scene.decide_something()
    victim = scene.chance.choice(scene.live)
    column, dimension = scene.chance.choice([None, *"xyz"]), scene.chance.choice(["validity", "validity", "uniqueness"])
    before = {name: (row.trust_score, row.status, world.holds(inputs_of=name)) for name, row in world.listed().items()}
    foretold = world.call(op.IMPACT, id=victim, column=column, dimension=dimension)

    failure = {"name": "new", "status": "failed", "gating": True, "column": column, "dimension": dimension}
    world.result(victim, [failure], suite="new")
    after = {name: (row.trust_score, row.status, world.holds(inputs_of=name)) for name, row in world.listed().items()}
    for one in foretold.items:
        assert (one.trust_score, one.status, one.held) == after[one.dataset]
        assert (one.trust_score_now, one.status_now, one.held_now) == before[one.dataset]
    worse = {
        name for name in after if after[name][2] > before[name][2] or "critical" == after[name][1] != before[name][1]
    }
    assert worse - {foretold.dataset} <= {one.dataset for one in foretold.items}
    world.score()
    assert foretold.reach == world.call(op.INCIDENT, id=victim).reach
