"""What ends an anomaly, and what does not."""

from datetime import timedelta

import pytest

from qss.documents import operations as op
from qss.gate.jobs import held_jobs
from qss.model.arrays import numbers
from tests.batches import anomalies, batch, profile, teach, usual_rows
from tests.events import DB, changed, dataset, event, job
from tests.world import START, codes, new_process

RAW, STG, MART = (f"{DB}/{name}" for name in ("a.raw", "b.stg", "c.mart"))
GATING = "domains: {a: {checks: [{check: anomaly, gating: true}]}}"


def hour(world):
    return (world.now - START) / timedelta(hours=1)


def built(world, name, inputs=(), rows=None):
    """An event for a build that has just ended."""
    output = dataset(name) | ({"outputFacets": {"outputStatistics": {"rowCount": rows}}} if rows else {})
    return event(inputs, [output], job=name, at=hour(world))


def nights(world, *builds, rows=False):
    """Three weeks of builds, one a day. Each is a name and its inputs."""
    events = []
    for day in range(21):
        world.wait("1d")
        events += [built(world, name, inputs, rows and usual_rows(day)) for name, *inputs in builds]
    world.ingest(events)


@pytest.fixture
def mesh(world):
    world.ingest([job("b.stg", "a.raw:x>x"), job("c.mart", "b.stg:x>x")])
    world.policy(GATING)
    teach(world, RAW)
    return world


def test_a_batch_that_does_not_measure_the_column_does_not_end_its_anomaly(mesh):
    profile(mesh, RAW, x=0.4)
    for _ in range(2):
        mesh.wait("1h")
        assert mesh.call(op.PROFILE, dataset=RAW, batches=[{"rows": 10_000}]).state == "anomalous"
    mesh.call(op.PROFILE, dataset=RAW, batches=[{"rows": 10_000, "time": mesh.now - timedelta(minutes=1)}])
    assert mesh.holds(STG)
    mesh.call(op.ACCEPT, id=RAW, reason="why")
    assert not mesh.holds(STG)


def test_the_anomaly_of_a_column_ends_with_the_column(mesh):
    profile(mesh, RAW, y=0.4)
    mesh.wait("1h")
    mesh.call(op.PROFILE, dataset=RAW, batches=[batch() | {"columns": batch()["columns"][:1]}])
    assert anomalies(mesh) == [(RAW, "schema", "y")]


def test_an_anomaly_that_began_and_ended_in_one_upload_has_exposed_what_was_built_from_it(world):
    world.policy(GATING)
    nights(world, ["a.raw"], rows=True)
    events = []
    for wait, name, inputs, rows in (
        ("1d", "a.raw", [], 300),
        ("1h", "b.stg", ["a.raw"], 0),
        ("23h", "a.raw", [], 10**4),
    ):
        world.wait(wait)
        events.append(built(world, name, inputs, rows))
    world.ingest(events)
    assert (world.holds(RAW), codes(world.gate(STG).reasons)) == (False, ["exposed"])


def test_an_acceptance_that_is_revoked_has_hidden_no_exposure(mesh):
    profile(mesh, RAW)
    for name, inputs in ("a.raw", []), ("b.stg", ["a.raw"]):
        mesh.wait("10m")
        mesh.ingest(built(mesh, name, inputs))
    profile(mesh, RAW, x=0.4)
    mesh.call(op.REVOKE, id=str(mesh.call(op.ACCEPT, id=RAW, reason="why").id))
    mesh.wait("10m")
    mesh.ingest(built(mesh, "a.raw"))
    profile(mesh, RAW)
    assert codes(mesh.gate(STG).reasons) == ["exposed"]


def test_an_override_does_not_cover_another_value_for_the_same_day(mesh):
    profile(mesh, RAW, time=(day := mesh.now), rows=4_000)
    mesh.call(op.OVERRIDE, id=RAW, reason="a strike")
    assert not mesh.holds(STG)
    profile(mesh, RAW, time=day, rows=0)
    assert mesh.holds(STG)


def test_dropping_a_table_does_not_clean_what_was_built_from_it(mesh):
    profile(mesh, RAW, x=0.4)
    mesh.ingest(event([], [changed("a.raw", "DROP")], job="ddl", at=0.01))
    assert (mesh.holds(MART), new_process(mesh).holds(MART), mesh.incidents()) == (True, True, {RAW: []})
    mesh.ingest(event([], [changed(name, "DROP") for name in ("b.stg", "c.mart")], job="ddl", at=0.02))
    mesh.score()
    mesh.wait("5m")
    assert (anomalies(mesh), mesh.incidents()) == ([], {})


def test_a_table_that_is_renamed_into_place_takes_its_anomaly_along(mesh):
    teach(mesh, staged := f"{DB}/a.staged")
    for shares, held in ({"x": 0.4}, True), ({}, False):
        mesh.wait("1h")
        mesh.ingest(built(mesh, "a.staged"))
        profile(mesh, staged, **shares)
        mesh.wait("1m")
        mesh.ingest(event([], [changed("a.raw", "RENAME", "a.staged")], job="publish", at=hour(mesh)))
        assert mesh.holds(RAW) == held


def test_a_name_that_comes_to_fit_two_datasets_still_holds_their_readers(world):
    world.policy("domains: {c: {hold_on: anomaly, notify: {webhook: '${UNSET}', events: [hold]}}}")
    world.edges("a.orders > c.mart")
    teach(world, "orders")
    profile(world, "orders", rows=300)
    world.edges("b.orders > b.other")
    world.score()
    assert world.call(op.HOLDS).total == 1
    (reason,) = world.gate(inputs_of="c.mart").reasons
    assert (reason.code, reason.cause) == ("anomaly", "orders")
    world.call(op.ACCEPT, id="orders", reason="why")
    assert not world.holds(inputs_of="c.mart")


@pytest.mark.parametrize("policy", [GATING, "defaults: {hold_on: anomaly}"])
def test_late_tables_on_a_cycle_do_not_wait_for_each_other(world, policy):
    world.policy(policy)
    nights(world, ["b.one", "a.two"], ["a.two", "b.one"], ["a.below", "a.two"])
    world.wait("30h")
    names = "b.one", "a.two", "a.below"
    assert [world.holds(inputs_of=name) for name in names] == [False, False, True]
    with world.service.reading() as (db, snapshot):
        jobs = numbers(map(snapshot.mesh.find, names))
        assert held_jobs(world.service.gate_context(db, snapshot), jobs)[jobs].tolist() == [False, False, True]


def test_a_retired_series_that_goes_on_can_be_late_again(world):
    nights(world, ["a.raw"])
    world.retire(RAW, suite="(monitors)")
    assert anomalies(world) == []
    world.wait("1d")
    world.ingest(built(world, "a.raw"))
    world.wait("30h")
    assert anomalies(world) == anomalies(new_process(world)) == [(RAW, "lateness", None)]


def test_retiring_a_tables_days_ends_all_that_is_said_of_them(world):
    for day in range(21):
        world.wait("1d")
        profile(world, "a.t", by="day", rows=300 if day == 20 else usual_rows(day))
    world.result("a.t", "p")
    world.retire("a.t", suite="(monitors)", partition="by day")
    world.wait("3d")
    assert (anomalies(world), world.show("a.t").warnings) == ([], ["no_lineage"])


def test_an_anomaly_that_a_rule_under_checks_disables_is_not_a_past_one(world):
    world.policy("defaults: {checks: [{check: anomaly, enabled: false}]}")
    teach(world, "a.t", by="day")
    profile(world, "a.t", by="day", rows=300)
    assert (anomalies(world, past=True), "earlier_anomaly" in world.show("a.t").warnings) == ([], False)


@pytest.mark.parametrize("setting", ["thin_after", "retention"])
def test_an_anomaly_can_be_accepted_however_old_its_batch_is(world, setting):
    setattr(world.service, setting, timedelta(days=31))
    nights(world, ["a.raw"])
    world.wait("402d")
    world.score()
    world.call(op.ACCEPT, id=RAW, reason="the job is gone")
    assert anomalies(world) == []
