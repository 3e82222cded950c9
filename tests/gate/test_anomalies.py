"""What an anomaly does to statuses and to the gate."""

from datetime import timedelta

import pytest

from qss.documents import operations as op
from qss.model.errors import Forbidden, InvalidInput, NotFound
from qss.store.monitors import ended_anomalies
from tests.batches import anomalies, profile, teach
from tests.domains.teams import Producer
from tests.events import DB, job
from tests.world import START, codes, new_process, qss, qss_json

RAW, STG, OTHER, MART = (f"{DB}/{name}" for name in ("a.raw", "b.stg", "b.other", "c.mart"))


@pytest.fixture
def mesh(world):
    """b.stg and then c.mart are built from the x of a.raw, and b.other from its y."""
    world.ingest([job("b.stg", "a.raw:x>x"), job("b.other", "a.raw:y>y"), job("c.mart", "b.stg:x>total")])
    for name in (RAW, STG, OTHER):
        world.result(name, "pp")
    teach(world, RAW)
    return world


def suspects(world):
    return {name for name, row in world.listed().items() if row.suspect}


def test_an_anomaly_degrades_its_dataset_and_changes_no_score(mesh):
    before = mesh.trust()
    report = profile(mesh, RAW, x=0.4)
    assert (report.state, [one.column for one in report.anomalies]) == ("anomalous", ["x"])
    for process in (mesh, new_process(mesh)):
        statuses = {name: row.status for name, row in process.listed().items()}
        assert statuses == {RAW: "degraded", STG: "healthy", OTHER: "healthy", MART: "unverified"}
        assert process.trust() == before


def test_only_what_is_built_from_the_column_is_suspect(mesh):
    profile(mesh, RAW, x=0.4)
    assert suspects(mesh) == {STG, MART}
    assert [one.dataset for one in mesh.show(MART).upstream_anomalies] == [RAW]
    profile(mesh, RAW, rows=2_000)
    assert suspects(mesh) == {STG, OTHER, MART}
    profile(mesh, RAW)
    assert (suspects(mesh), mesh.show(RAW).status) == (set(), "healthy")


def test_the_gate_warns_those_who_read_the_column_and_holds_nobody(mesh):
    profile(mesh, RAW, x=0.4)
    answer = mesh.gate(inputs_of=MART)
    (warning,) = answer.warnings
    assert (answer.decision, warning.code, warning.cause) == ("allow", "anomaly", RAW)
    assert (warning.path, warning.column_path) == ([RAW, STG], ["x", "x"])
    assert "null_share of x: 40%, where" in warning.message
    assert mesh.gate(inputs_of=OTHER).warnings == []


def test_hold_on_holds_only_the_consumer_that_asks_for_it(mesh):
    mesh.policy("domains: {c: {hold_on: anomaly}}")
    profile(mesh, RAW, x=0.4)
    assert (codes(mesh.gate(inputs_of=MART).reasons), mesh.holds(inputs_of=STG)) == (["anomaly"], False)
    profile(mesh, RAW, y=0.4)
    assert not mesh.holds(inputs_of=MART)


def test_a_consumer_is_released_from_the_anomaly_that_it_saw_and_from_no_other(mesh):
    mesh.policy("domains: {c: {hold_on: anomaly}}")
    profile(mesh, RAW, x=0.4)
    assert mesh.holds(inputs_of=MART)
    mesh.call(op.RELEASE, id=RAW, consumer="c", duration="4h", reason="no totals today")
    assert not mesh.holds(inputs_of=MART)
    profile(mesh, RAW, rows=2_000, x=0.4)
    assert mesh.holds(inputs_of=MART)


def test_an_anomaly_does_not_undo_a_release_from_a_failed_check(mesh):
    mesh.result(RAW, "F")
    mesh.call(op.RELEASE, id=RAW, consumer="c", duration="4h", reason="why")
    profile(mesh, RAW, x=0.4)
    assert not mesh.holds(inputs_of=MART)


def test_a_job_that_reads_its_own_table_is_not_held_by_that_tables_anomaly(mesh):
    mesh.edges(f"{RAW} > {RAW}")
    mesh.policy("defaults: {hold_on: anomaly}")
    profile(mesh, RAW, rows=2_000)
    assert (mesh.holds(inputs_of=RAW), mesh.holds(inputs_of=STG)) == (False, True)


@pytest.mark.parametrize("check", ["anomaly", "anomaly:null_share", "anomaly:* (x)", "*"])
def test_a_gating_rule_makes_it_block_until_a_normal_batch(mesh, check):
    mesh.policy(f"domains: {{a: {{checks: [{{check: '{check}', gating: true}}]}}}}")
    assert mesh.findings("idle_pattern") == []
    profile(mesh, RAW, x=0.4)
    (reason,) = mesh.gate(inputs_of=MART).reasons
    assert (reason.code, reason.release) == ("blocked", f"qss accept {RAW} --reason=WHY")
    assert (mesh.show(RAW).status, mesh.show(RAW).cqs, mesh.holds(inputs_of=OTHER)) == ("critical", 100, False)
    profile(mesh, RAW)
    assert not mesh.holds(inputs_of=MART)


def build(world, output, *feeds):
    world.wait("10m")
    world.ingest(job(output, *feeds, at=(world.now - START) / timedelta(hours=1)))
    world.wait("10m")


@pytest.fixture
def built_from_a_gating_anomaly(mesh):
    mesh.policy("domains: {a: {checks: [{check: anomaly, gating: true}]}}")
    profile(mesh, RAW)
    build(mesh, "a.raw")
    build(mesh, "b.stg", "a.raw:x>x")
    profile(mesh, RAW, x=0.4)
    mesh.score()
    return mesh


def test_what_was_built_from_a_gating_anomaly_holds_until_it_is_rebuilt(built_from_a_gating_anomaly):
    world = built_from_a_gating_anomaly
    build(world, "a.raw")
    profile(world, RAW)
    for process in (world, new_process(world)):
        assert (process.held(RAW, OTHER, MART), codes(process.gate(STG).reasons)) == (set(), ["exposed"])
    world.score()
    world.wait("3d")
    world.score()
    assert [one.dataset for one in world.call(op.RECOVERY, id=RAW).items] == [STG]
    build(world, "b.stg", "a.raw:x>x")
    assert not world.holds(STG)
    assert world.incidents() == {}
    with world.service.store.read() as db:
        assert not ended_anomalies.has_any(db)


def test_an_accepted_anomaly_has_exposed_nothing(built_from_a_gating_anomaly):
    world = built_from_a_gating_anomaly
    world.call(op.ACCEPT, id=RAW, reason="an optional field")
    profile(world, RAW)
    assert not world.holds(STG)


def test_a_steward_can_waive_the_rebuilds_after_an_anomaly(built_from_a_gating_anomaly):
    world = built_from_a_gating_anomaly
    profile(world, RAW)
    assert world.holds(STG)
    world.call(op.CLOSE, id=RAW, reason="corrected in place")
    assert not world.holds(STG)


@pytest.mark.parametrize(
    ("rules", "left"),
    [
        ("{enabled: false}", []),
        ("{dataset: 'b.*', enabled: false}", ["rows", "x", "y"]),
        ("{column: X, enabled: false}", ["rows", "y"]),
        ("{column: '*', enabled: false}", ["rows"]),
        ("{metric: [Rows], enabled: false}", ["x", "y"]),
        ("{enabled: false}, {column: y, metric: null_share, enabled: true}", ["y"]),
    ],
)
def test_the_policy_switches_monitors_off_by_dataset_column_and_metric(mesh, rules, left):
    profile(mesh, RAW, rows=4_000, x=0.4, y=0.4)
    mesh.policy(f"defaults: {{monitors: [{rules}]}}")
    assert sorted(column or metric for _, metric, column in anomalies(mesh, past=True)) == left


def test_a_higher_sensitivity_finds_more_in_the_batches_that_are_already_stored(mesh):
    for lost in range(100, 9_000, 100):
        mesh.call(op.PROFILE, dataset=RAW, batches=[{"time": mesh.now, "rows": 10_000 - lost}])
        if anomalies(mesh):
            break
    mesh.policy("defaults: {sensitivity: low}")
    assert anomalies(mesh) == []
    mesh.policy("domains: {a: {sensitivity: high}}")
    assert anomalies(mesh) == [(RAW, "rows", None)]


def test_a_domain_that_has_opted_out_has_no_anomalies(mesh):
    mesh.policy("domains: {a: {scoring: false}}")
    assert "opted out" in profile(mesh, RAW, x=0.4).notices[0]
    assert (anomalies(mesh, past=True), suspects(mesh)) == ([], set())


def test_a_steward_accepts_one_anomaly_and_can_take_that_back(mesh):
    profile(mesh, RAW, rows=30_000, x=0.4)
    decision = mesh.call(op.ACCEPT, id=RAW, metric="rows", reason="two new countries")
    assert anomalies(mesh) == [(RAW, "null_share", "x")]
    assert {one.metric: one.state for one in mesh.call(op.ANOMALIES, past=True).items}["rows"] == "accepted"
    assert mesh.call(op.AUDIT).items[0].action == "accept"
    mesh.wait("1d")
    assert profile(mesh, RAW, rows=30_500).state == "normal"
    mesh.call(op.REVOKE, id=str(decision.id))
    assert anomalies(mesh) == [(RAW, "rows", None)]


def test_an_acceptance_does_not_cover_another_value_for_the_same_day(mesh):
    day = mesh.now
    profile(mesh, RAW, time=day, rows=30_000)
    mesh.call(op.ACCEPT, id=RAW, reason="a sale")
    assert profile(mesh, RAW, time=day, rows=30_100).state == "normal"
    assert profile(mesh, RAW, time=day, rows=0).state == "anomalous"


def test_accepting_what_is_not_there_is_an_error_that_says_what_is(mesh):
    with pytest.raises(InvalidInput, match="no open anomaly"):
        mesh.call(op.ACCEPT, id=RAW, reason="why")
    profile(mesh, RAW, x=0.4)
    with pytest.raises(NotFound, match=r"it has: anomaly:null_share \(x\)"):
        mesh.call(op.ACCEPT, id=RAW, column="y", reason="why")


def test_a_series_that_nobody_sends_any_more_can_be_retired(mesh):
    profile(mesh, RAW, x=0.4)
    mesh.wait("1s")
    mesh.retire(RAW, suite="(monitors)", partition="whole table")
    assert (anomalies(mesh), mesh.show(RAW).cqs) == ([], 100)
    assert profile(mesh, RAW, x=0.5).state == "anomalous"


def test_a_producer_cannot_send_or_accept_for_another_domain(mesh):
    profile(mesh, RAW, x=0.4)
    for name in (RAW, "a.raw"):
        with pytest.raises(Forbidden):
            profile(Producer(mesh, "b"), name)
    with pytest.raises(Forbidden):
        Producer(mesh, "b").call(op.ACCEPT, id=RAW, reason="why")
    assert anomalies(mesh) == [(RAW, "null_share", "x")]
    assert profile(Producer(mesh, "a"), RAW).state == "normal"


def test_the_commands_show_an_anomaly_and_what_it_makes_suspect(mesh):
    profile(mesh, RAW, rows=4_210)
    (found,) = qss_json("anomalies", "a.raw")
    assert found.keys() >= {"dataset", "time", "metric", "column", "value", "low", "high"}
    assert found["value"] == 4_210 < found["low"] < 10_000 < found["high"]
    assert found["message"] in qss("anomalies", "--all").stdout
    assert f"upstream, on {RAW}: rows: 4,210, where " in qss("show", "c.mart").stdout
    assert {row["dataset"] for row in qss_json("list") if row["suspect"]} == {STG, OTHER, MART}
    assert "a.raw" in qss("anomalies", "a.rew", status=1).stderr
    qss("accept", "a.raw", "--reason", "a strike")
    assert qss_json("anomalies") == []
