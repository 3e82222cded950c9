"""A what-if says what the gate would, wherever it is shown."""

import html
import json
import os
import random
import re
from typing import get_args

import pytest

from qss.documents import operations as op
from qss.model.columns import column_map, packed
from qss.model.records import Dataset, Dimension, Job
from qss.web.app import create_app
from tests.world import qss

SEEDS = range(int(os.environ.get("TEST_HISTORIES", 48)))
TABLES = [f"{domain}.t{domain}{number}" for domain in "abc" for number in range(2)]
DIMENSIONS = get_args(Dimension)
CAUTIONS = ["unverified", "stale", "unavailable", "empty_batch", "unjoined"]
OUTCOMES = {(False, False): "runs", (False, True): "newly_held", (True, True): "held_already", (True, False): "freed"}


def reads(output, inputs):
    """`inputs` gives each one's pairs of columns; with no map, None."""
    maps = packed({name: column_map(pairs, complete=True) for name, pairs in inputs.items() if pairs})
    return Job("plain", output, list(inputs), [output], columns=maps)


def random_mesh(world, chance, victim):
    has_cycles, jobs = chance.random() < 0.25, []
    for at, table in enumerate(TABLES[1:], 1):
        others = TABLES if has_cycles else TABLES[:at]
        inputs = chance.sample(others, min(len(others), chance.choice([1, 2])))
        pairs = [[(chance.choice("xy"), chance.choice("xy*"))] if chance.random() < 0.8 else None for _ in inputs]
        jobs.append(reads(table, dict(zip(inputs, pairs, strict=True))))
    world.store(datasets=[Dataset("plain", table, columns="x,y,z") for table in TABLES], jobs=jobs)
    domains = {
        domain: {
            "hold_on": chance.sample(CAUTIONS, chance.choice([0, 2, 3])),
            "hold_below": chance.choice([30, 60, 80]),
            "model": chance.choice(["product", "blend"]),
            "enforce": chance.random() < 0.9,
            "scoring": domain == victim[0] or chance.random() < 0.9,
        }
        for domain in "abc"
    }
    world.policy(json.dumps({"defaults": {"max_hops": chance.choice([1, 2, 10])}, "domains": domains}))
    for table in TABLES:
        if outcomes := chance.choice(["", "p", "p"] if table == victim else ["", "p", "p", "p", "p", "pf", "F"]):
            world.result(table, outcomes)
        if chance.random() < 0.1:
            world.wait("30d")


def on_the_page(world, **query):
    """The jobs in its table, and the nodes of its graph."""
    client = create_app(world.service).test_client()
    text = html.unescape(client.get("/ui/what-if", query_string=query).text)
    graph = client.get(re.search(r'class="later" href="(.*?)"', text)[1]).text
    rows = re.findall(r"id=([\w.]+)\"(?:(?!</tr>).)*>(runs|newly held|held already|freed)</td>", text, re.S)
    data = re.search(r'application/json"[^>]*>(.*?)</script>', graph)
    return {name: job.replace(" ", "_") for name, job in rows}, json.loads(data[1])["graph"]["nodes"] if data else []


@pytest.mark.parametrize("seed", SEEDS)
def test_what_if_equals_the_gate_after_that_failure(world, seed):
    chance = random.Random(seed)
    victim, is_gating = chance.choice(TABLES[:2]), chance.random() < 0.65
    random_mesh(world, chance, victim)
    if is_gating and chance.random() < 0.7:
        old = {"name": "old", "status": "failed", "column": chance.choice("xy"), "gating": chance.random() < 0.5}
        world.result(victim, [old], suite="old")
    dimension, column = DIMENSIONS[seed % 6], chance.choice("xyz") if seed // 6 % 2 else None
    own_score = None if is_gating else 50 if world.show(victim).checks else 0  # as one more check of weight 1 leaves it
    query = {"id": victim, "dimension": dimension, "column": column, "own_score": own_score}
    foretold, (table, nodes) = world.call(op.IMPACT, **query), on_the_page(world, **query)

    before = {name: world.holds(inputs_of=name) for name in TABLES}
    check = {"name": "new", "status": "failed", "gating": is_gating, "dimension": dimension, "column": column}
    world.result(victim, [check], suite="new")
    jobs = {name: OUTCOMES[before[name], world.holds(inputs_of=name)] for name in TABLES}
    scores = {name: (row.status, row.trust_score) for name, row in world.listed().items()}

    assert table == {one.dataset: one.job for one in foretold.items}
    assert {name for name, job in jobs.items() if job in ("newly_held", "freed")} <= table.keys()
    assert sum(one.held for one in foretold.domains) == list(jobs.values()).count("newly_held")
    for one in [*foretold.model_dump()["items"], *nodes]:
        assert (one["job"], one["status"], one["trust_score"]) == (jobs[one["dataset"]], *scores[one["dataset"]])


@pytest.fixture
def orders(world):
    """One job reads its amount, and two its note. The domain c waits for evidence."""
    read = {"b.totals": "amount", "c.notes": "note", "d.notes": "note"}
    jobs = [reads(output, {"a.orders": [(column, "x")]}) for output, column in read.items()]
    world.store(datasets=[Dataset("plain", "a.orders", columns="amount,note")], jobs=jobs)
    world.policy("domains: {c: {hold_on: unverified}}")
    return world


def said_by_the_command(*options):
    rows = re.findall(
        r"^ +(\w\.\w+) .* (runs|newly held|held already|freed) *$", qss("impact", "orders", *options).stdout, re.M
    )
    return dict(rows)


def test_the_command_keeps_apart_the_jobs_that_are_newly_held_held_already_and_freed(orders):
    assert said_by_the_command("--column", "amount") == {"b.totals": "newly held", "c.notes": "freed"}
    doubled = said_by_the_command("--column", "amount", "--dimension", "uniqueness")
    assert doubled == {"b.totals": "newly held", "c.notes": "held already", "d.notes": "newly held"}


def test_a_mistyped_column_offers_the_real_ones_and_keeps_the_rest_of_the_question(orders):
    reply = create_app(orders.service).test_client().get("/ui/what-if?id=orders&column=nte&own_score=50")
    offered = re.findall(r'<li><a href="\?id=orders&amp;(?:column=(\w+)&amp;)?own_score=50">', reply.text)
    assert (reply.status_code, offered) == (404, ["note", "amount", ""])
    assert orders.call(op.IMPACT, id="orders").columns == ["amount", "note"]
