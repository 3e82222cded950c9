"""A mesh that has followed the store by deltas, or was saved and loaded on the way, answers as a fresh one does.

TEST_HISTORIES sets how many histories there are.
"""

import os
import random
from contextlib import suppress

import pytest
from sqlalchemy import delete

from qss.documents import operations as op
from qss.model.errors import QssError
from qss.service import core
from qss.service.core import Service
from qss.service.mesh import saving
from qss.service.mesh.snapshots import build_snapshot
from qss.service.scheduler.review import Review
from qss.store import tables
from qss.store.database import revisions
from qss.store.mesh import policies
from qss.store.outcomes import scores
from tests.artifacts import Project, manifest, model, node
from tests.batches import profile, teach
from tests.events import DB, changed, event, linked
from tests.gate.histories import TABLES, documents, generate
from tests.world import checks, hours, new_process

SEEDS = range(int(os.environ.get("TEST_HISTORIES", 4)))
NAMES = [*TABLES, "ta0", "A.TA1", "x.b.tb0", "b.ta0", "c.tc0@prod", "s3://lake/p", "s3a://lake/p/dt=1", "nick", "a.new"]
POLICY = """
defaults:
  aliases: {a.ta1: [nick]}
  ignore_edges: [{upstream: 'x.*', downstream: 'c.*'}]
  notify: {webhook: '${UNSET}', events: [hold, incident]}
domains:
  b: {built_within: {b.tb1: 30h}, hold_unexposed: false, datasets: ['x.*']}
  c: {freshness: {'c.*': 20h}, hold_on: [stale, anomaly]}
  a: {checks: [{check: 'anomaly:rows', gating: true}]}
"""


def upset(world, chance):
    """One of the things that change what a name means, or what counts."""
    one, other, third = chance.sample(NAMES, 3)
    at, table = chance.uniform(-0.5, 0), chance.choice(TABLES)
    edges = [{"upstream": one, "downstream": other}, {"upstream": other, "downstream": third}]
    contract = {"kind": "DataContract", "id": chance.choice("kl"), "domain": chance.choice("abp"), "name": one}
    upsets = [
        lambda: world.ingest(event([third], [linked(one, other)], job=one, at=at)),
        lambda: world.ingest(event([], [changed(one, chance.choice(["DROP", "CREATE"]))], job="ddl", at=at)),
        lambda: world.ingest(edges[: chance.randint(1, 2)], source="replaced"),
        lambda: world.edges(f"{DB}/{table} > {one}"),
        lambda: world.ingest({"dataset": one, "checks": checks(chance.choice(["p", "F", "pf"])), "time": hours(at)}),
        lambda: world.ingest(contract | {"status": chance.choice(["active", "active", "retired"])}),
        lambda: world.retire(table),
        lambda: world.call(op.OVERRIDE, id=table, reason="why", duration=chance.choice([None, "10h"])),
        lambda: world.call(op.CLOSE, id=table, reason="why"),
        lambda: world.call(op.RELEASE, id=table, consumer=chance.choice("abc"), duration="1h", reason="why"),
        lambda: world.gate(one, other, min_trust=90),
        lambda: world.call(op.REVOKE, id="1", reason="why"),
        lambda: world.policy(POLICY.replace("a.ta1: [nick]", f"{table}: [{chance.choice(['nick', 'b.ta0'])}]")),
        lambda: world.wait(chance.choice(["1m", "13h", "33d"])),
    ]
    with suppress(QssError):
        chance.choice(upsets)()


def monitor(world, chance):
    """An anomaly begins, ends or is accepted; or a table comes to keep a schedule, and so can be late."""
    name = chance.choice([*TABLES, "nick", "ta0"])
    numbers = chance.choice([{}, {"rows": 2_000}, {"x": 0.5}, {"y": 0.5}])
    nights = [event([], [name], job="nightly", at=chance.choice([-3, -23]) - 24 * day) for day in range(20)]
    with suppress(QssError):
        if (roll := chance.random()) < 0.7:
            teach(world, name)
            profile(world, name, **numbers)
        elif roll < 0.9:
            world.call(op.ACCEPT, id=name, reason="why")
        else:
            world.ingest(nights)


def answers(world):
    def ask(operation, **arguments):
        try:
            return world.call(operation, **arguments).model_dump()
        except QssError as error:
            return str(error)

    said = {name: ask(getattr(op, name)) for name in ("DATASETS", "LINEAGE", "DOMAINS", "ANOMALIES")}
    for name in (row["dataset"] for row in said["DATASETS"]["items"]):
        said["quality", name] = ask(op.QUALITY, id=name)
        said["gate", name], said["inputs", name] = ask(op.GATE, dataset=[name]), ask(op.GATE, inputs_of=name)
    for name in TABLES[:2]:
        said["graph", name], said["what if", name] = ask(op.GRAPH, id=name), ask(op.IMPACT, id=name, column="x")
        said["recovery", name] = ask(op.RECOVERY, id=name)
    # Last, since they count the holds that the gate records, and the messages that it queues.
    return said | {"INCIDENTS": ask(op.INCIDENTS), "DOCTOR": ask(op.DOCTOR)}


def assert_same_as_fresh(world):
    fresh = new_process(world)
    world.score()
    world.score()  # the first may have settled old failures
    with fresh.service.store.read() as db:
        snapshot = fresh.service.shared.snapshot = build_snapshot(db, policies.current(db), world.now)
        assert {*scores.stored(db).values()} == {*snapshot.mesh.published(snapshot.mesh.listed.nonzero()[0])}
        assert Review(fresh.service, db, snapshot, None, ()).changes == {}

    expected = answers(fresh)
    for question, answer in answers(world).items():
        assert answer == expected[question], question


@pytest.mark.parametrize("seed", SEEDS)
def test_any_sequence_of_deltas_gives_the_answers_of_a_fresh_build(world, seed, monkeypatch):
    chance = random.Random(seed)
    monkeypatch.setattr(saving, "SMALLEST", 0)
    monkeypatch.setattr(saving, "SECONDS_BETWEEN", 0)
    world.policy(POLICY)
    world.score()
    monkeypatch.setattr(core, "build_snapshot", lambda *_: pytest.fail("the mesh was built anew"))
    another_process = Service(world.service.store, world.service.clock)

    told = list(documents(generate(chance), chance))
    if seed % 2:
        chance.shuffle(told)
    for step, document in enumerate(told, 1):
        world.ingest(document)
        if chance.random() < 0.1 * (seed % 3) ** 2 + 0.1:
            upset(world, chance)
        if seed % 4 > 1 and chance.random() < 0.15:
            monitor(world, chance)
        if (roll := chance.random()) < 0.5:
            world.listed() if roll < 0.25 else world.service.snapshot()
        elif roll < 0.6:
            world.score()
        elif roll < 0.7:
            world.service, another_process = another_process, world.service
        elif roll < 0.75:
            world.service = Service(world.service.store, world.service.clock)
        if step % 18 == 0:
            assert_same_as_fresh(world)


def test_a_model_changes_domain_with_its_folder_and_with_the_policy(world, monkeypatch):
    def send(folder, at):
        stg = node("model.p.stg", original_file_path=f"models/{folder}/stg.sql")
        mart = node("model.p.mart", "model.p.stg", original_file_path="models/mart.sql")
        return lambda: writer.ingest(manifest(stg, mart, at=at))

    def assign(domains):
        return lambda: writer.policy(f"domains: {domains}")

    monkeypatch.setattr(saving, "SMALLEST", 0)
    monkeypatch.setattr(saving, "SECONDS_BETWEEN", 0)
    world.policy(POLICY)
    world.result("db.main.stg", "F")
    world.score()
    writer = new_process(world)
    writer.listed()
    monkeypatch.setattr(core, "build_snapshot", lambda *_: pytest.fail("the mesh was built anew"))
    for step, domain in (
        (send("one", -9), "db"),
        (assign("{x: {dbt_folders: p/models/one}, y: {dbt_folders: p, auto_block: false}}"), "x"),
        (send("two", -8), "y"),
        (lambda: writer.ingest(event([], ["db.main.stg"], at=-7)), "y"),
        (assign("{x: {dbt_folders: p/models/two}}"), "x"),
        (assign("{x: {}, y: {}}"), "db"),
    ):
        step()
        world.now = writer.now
        assert [row.domain for name, row in world.listed().items() if name.endswith("stg")] == [domain]
        assert_same_as_fresh(world)


def test_a_build_that_is_sent_twice_still_reaches_a_mesh_that_is_behind(world):
    dbt = Project(world, model("stg", "table", "raw"))
    dbt("run", "stg:error")
    assert world.holds("stg")
    dbt.world = sender = new_process(world)
    dbt("run", "stg:success")
    sender.ingest(dbt.results)
    world.now = sender.now
    assert not world.holds("stg")


def test_a_failed_build_counts_again_when_the_next_under_another_name_turns_out_to_have_failed(world):
    Project(world, model("stg", "table", "raw"))("run", "stg:error")
    world.policy("defaults: {aliases: {db.main.stg: ['postgres://db/fix.stg']}}")
    world.wait("1h")
    world.ingest([event([], ["fix.stg"], "START", 1.5, run="r"), event([], ["fix.stg"], at=1.6, run="r")])
    assert not world.holds("db.main.stg")
    world.ingest(event([], ["fix.stg"], "FAIL", 1.6001, run="r"))
    assert world.holds("db.main.stg")


def test_a_hold_that_the_gate_restates_from_an_older_mesh_is_put_right(world, monkeypatch):
    def meanwhile(answers):
        world.result("a.u", "F")
        world.score()
        return answers[0]

    world.policy(POLICY)
    world.edges("a.t > b.t", "a.u > b.t")
    world.score()
    world.result("a.t", "F")
    monkeypatch.setattr("qss.service.consumers.gate.combined", meanwhile)
    world.gate(inputs_of="b.t")
    world.score()
    assert [[reason.cause for reason in hold.reasons] for hold in world.call(op.HOLDS).items] == [["a.t", "a.u"]]


def test_a_hold_that_a_gate_with_a_slow_clock_releases_is_placed_again(world):
    world.policy(POLICY)
    world.edges("a.t > b.t")
    world.result("a.t", "F")
    world.call(op.OVERRIDE, id="a.t", duration="1h", reason="why")
    (slow := new_process(world)).listed()
    world.wait("61m")
    world.score()
    assert (slow.holds(inputs_of="b.t"), world.call(op.HOLDS).total) == (False, 0)
    world.score()
    assert world.call(op.HOLDS).total == 1


def test_a_hold_on_a_dropped_dataset_ends_when_its_last_reader_is_dropped(world):
    world.ingest([event(["a.src"], ["b.mid"], at=-5), event(["b.mid"], ["c.end"], job="next", at=-4)])
    world.result(f"{DB}/a.src", "F")
    assert world.holds("b.mid")
    for at, name, left in (0.01, "b.mid", 1), (0.02, "c.end", 0):
        world.ingest(event([], [changed(name, "DROP")], job="ddl", at=at))
        world.score()
        assert world.call(op.HOLDS).total == left


def test_a_hold_is_placed_again_when_a_policy_that_lifted_it_is_taken_back(world):
    hook = "defaults: {notify: {webhook: '${UNSET}', events: [hold]}, enforce: %s}"
    world.policy(hook % "true")
    world.edges("a.t > b.t")
    world.result("a.t", "F")
    world.score()
    (other := new_process(world)).policy(hook % "false")
    other.score()
    assert [hold.enforced for hold in other.call(op.HOLDS).items] == [False]
    other.policy(hook % "true")
    world.now = other.now
    world.score()
    assert [hold.enforced for hold in world.call(op.HOLDS).items] == [True]


def test_a_hold_that_has_ended_before_the_gate_can_record_it_is_not_placed(world, monkeypatch):
    world.result("a.t", "F")
    monkeypatch.setattr("qss.service.consumers.gate.combined", lambda said: (world.result("a.t", "P"), said[0])[1])
    assert world.holds("a.t")
    assert world.call(op.HOLDS, released=True).items == []


def test_a_change_that_an_older_release_did_not_log_is_not_missed(world):
    world.result("a.t", "F")
    world.edges("a.other > b.t")
    assert not world.holds("b.t")
    (writer := new_process(world)).edges("a.t > b.t")
    with world.service.store.write() as db:
        db.execute(delete(tables.changes).where(tables.changes.c.revision == revisions(db).revision))
    writer.result("a.other", "P")
    world.now = writer.now
    assert world.holds("b.t")


def test_a_hold_that_another_worker_placed_under_a_passing_name_is_reviewed(world):
    world.policy(POLICY)
    world.result("a.bad", "F")
    world.score()
    (other := new_process(world)).ingest([{"upstream": "a.bad", "downstream": "a.brief"}], source="replaced")
    other.score()
    assert other.call(op.HOLDS).total == 1
    other.ingest([{"upstream": "a.one", "downstream": "a.two"}], source="replaced")
    world.now = other.now
    world.score()
    assert world.call(op.HOLDS).total == 0


@pytest.mark.parametrize("is_mended", [False, True])
def test_a_new_reader_of_what_an_ended_edge_has_exposed_is_held(world, is_mended):
    world.policy("domains: {a: {incremental: [a.mid]}}")
    world.result("a.src", "F")
    world.wait("9h")
    for at, source, output in (1, "a.src", "a.mid"), (2, "a.ok", "a.mid"), (3, "a.ok", "a.out"):
        world.ingest(event([source], [output], at=at, job=output))
    if is_mended:
        world.result("a.src", "P")
    world.score()
    world.ingest(event(["a.mid"], ["a.out"], at=4, job="a.out"))
    assert world.holds("a.out")
