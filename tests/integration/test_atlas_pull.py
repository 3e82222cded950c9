import json
from datetime import UTC, datetime, timedelta

import pytest

from ge_actions.atlas import NotAllowed
from qss.documents import operations as op
from tests.integration.hook import watch, writes
from tests.world import World, codes

pytestmark = pytest.mark.services


def pull(world, full=False):
    return world.call(op.ATLAS_PULL, full=full)


@pytest.fixture
def lineage(world, hook, tmp_path):
    """After a pull of the changes. A full pull, and an empty store, must find the same."""
    pull(world)

    def after_pull():
        assert not pull(world).full
        found = world.lineage()
        pull(world, full=True)
        empty = World(f"sqlite:///{tmp_path}/{datetime.now(UTC):%H%M%S%f}.db")
        empty.now, empty.service.atlas = None, world.service.atlas
        pull(empty)
        empty.service.store.close()
        assert found == world.lineage() == empty.lineage()
        return hook.short(found)

    return after_pull


def test_any_dataset_type_through_any_process_type_less_the_columns(world, hook, lineage):
    site = f"site_{hook.cluster[1:]}"
    kinds = {f"{site}_feed": "DataSet", f"{site}_part": "DataSet", f"{site}_copy": "Process"}
    hook.call(
        "POST", "/types/typedefs", json={"entityDefs": [{"name": n, "superTypes": [s]} for n, s in kinds.items()]}
    )
    hook.put(f"{site}_feed", "a.feed", owner="feeds@example.com")
    hook.put(f"{site}_part", "a.part")
    hook.put("hdfs_path", "b.files", path="/files")
    hook.put("avro_field", "a.feed.id", type=[])
    inputs = [
        {"typeName": kind, "guid": hook.guids[name]}
        for kind, name in ((f"{site}_feed", "a.feed"), ("avro_field", "a.feed.id"), (f"{site}_part", "a.part"))
    ]
    hook.put(f"{site}_copy", "copy", inputs=inputs, outputs=[{"typeName": "hdfs_path", "guid": hook.guids["b.files"]}])
    assert lineage() == {"a.feed > b.files", "a.part > b.files"}
    assert world.show(hook.guids["a.feed"]).owners == ["feeds@example.com"]

    world.policy(f"defaults: {{atlas_ignore_types: ['{site}_part']}}")
    assert pull(world).full
    assert hook.short(world.listed()) == {"a.feed", "b.files"}


def test_only_a_direct_classification_marks_a_dataset_critical(world, hook):
    tag = f"Tier{hook.cluster[1:]}"
    hook.call("POST", "/types/typedefs", json={"classificationDefs": [{"name": tag}]})
    hook.chain("a.one", "a.two")
    pull(world)
    hook.call("POST", f"/entity/guid/{hook.guids['a.one']}/classifications", json=[{"typeName": tag}])
    world.policy(f"defaults: {{critical_classifications: [{tag}]}}")
    pull(world)
    assert hook.entity("a.two")["classifications"]
    assert [finding.datasets for finding in world.findings("violation")] == [[hook("a.one")]]


def test_a_removed_input_goes_and_doctor_lists_it(world, hook, lineage):
    hook.tables("x", "y", "out")
    hook.job("load", "x y", "out")
    assert lineage() == {"x > out", "y > out"}
    hook.job("load", "x", "out")
    assert lineage() == {"x > out"}
    assert [finding.datasets for finding in world.findings("removed_edge")] == [[hook("y"), hook("out")]]
    hook.drop("load")
    assert lineage() == set()


def test_a_dropped_input_stays_and_one_removed_before_its_drop_does_not(world, hook, lineage):
    hook.tables("kept", "removed", "out")
    hook.job("load", "kept removed", "out")
    hook.result("kept", "F")
    hook.result("removed", "F")
    hook.job("load", "kept", "out")
    hook.drop("removed")
    hook.drop("kept")
    assert lineage() == {"kept > out"}
    assert "dropped" in world.gate(hook("out")).reasons[0].message

    hook.tables("other")
    hook.job("load", "other", "out")
    assert (lineage(), world.holds(hook("out"))) == ({"other > out"}, False)


def test_a_staging_table_that_is_dropped_and_made_anew(world, hook, lineage):
    hook.chain("raw", "staging", "mart")
    hook.result("staging", "pf")
    assert lineage() == {"raw > staging", "staging > mart"}
    hook.drop("staging")
    assert (lineage(), hook.short(world.listed())) == ({"raw > staging", "staging > mart"}, {"raw", "mart"})

    hook.tables("feed", "staging")
    hook.job("staging:anew", "feed", "staging")
    assert lineage() == {"feed > staging", "staging > mart"}
    assert (world.show(hook.guids["staging"]).cqs, world.show(hook("mart")).trust_score) == (50, 60)


def test_a_classification_that_flows_through_a_job_does_not_end_its_kept_edge(hook, lineage):
    tag = f"Pii{hook.cluster[1:]}"
    hook.call("POST", "/types/typedefs", json={"classificationDefs": [{"name": tag}]})
    hook.chain("raw", "staging")
    hook.tables("live", "mart")
    hook.job("load", "staging live", "mart")
    hook.drop("staging")
    hook.call("POST", f"/entity/guid/{hook.guids['live']}/classifications", json=[{"typeName": tag}])
    assert "staging > mart" in lineage()


def test_a_renamed_table_keeps_its_edges_and_its_failure(world, hook):
    hook.chain("a.old", "b.out")
    hook.result("a.old", "F")
    pull(world)
    hook.put("hive_table", "a.new", {"guid": hook.guids["a.old"]})
    pull(world)
    assert (hook.short(world.lineage()), world.holds(hook("b.out"))) == ({"a.new > b.out"}, True)


def test_edits_that_leave_no_timestamp_are_found_within_the_hour(world, hook):
    hook.chain("x", "out")
    hook.tables("y")
    pull(world)
    ends = {
        "end2": {"guid": hook.guids["y"], "typeName": "hive_table"},
        "end1": {"guid": hook.guids["out:load"], "typeName": "Process"},
    }
    hook.call("POST", "/relationship", json={"typeName": "dataset_process_inputs", **ends})
    assert (pull(world).full, hook.short(world.lineage())) == (False, {"x > out"})
    world.now = datetime.now(UTC) + timedelta(hours=1)
    assert (pull(world).full, hook.short(world.lineage())) == (True, {"x > out", "y > out"})


def test_absence_from_a_search_removes_nothing_and_a_purge_does(world, hook, monkeypatch):
    # Atlas tells the time in whole seconds, so a pull can seem to begin before the last write that it saw.
    earlier = datetime.now(UTC).replace(microsecond=0)
    monkeypatch.setattr("ge_actions.atlas.parsedate_to_datetime", lambda _: earlier)
    hook.chain("x", "y", "z")
    hook.result("x", "F")
    pull(world)
    with monkeypatch.context() as patch:
        patch.setattr(world.service.atlas.client.discovery, "faceted_search", lambda _: {})
        pull(world, full=True)
    assert world.holds(hook("z"))

    hook.drop("z:load")
    hook.purge("z:load")
    hook.call("DELETE", f"/entity/guid/{hook.search('ge_validation_result')[0]['guid']}")
    pull(world, full=True)
    assert (hook.short(world.lineage()), world.holds(hook("y"))) == ({"x > y"}, True)


@pytest.mark.parametrize("page_size", [7, 101, 10_001])
def test_every_page_is_read_whatever_its_size(world, hook, page_size):
    tables = [
        {
            "typeName": "kafka_topic",
            "attributes": {"qualifiedName": hook(f"t{n}"), "name": "t", "topic": "t", "uri": "t"},
        }
        for n in range(230)
    ]
    hook.call("POST", "/entity/bulk", json={"entities": tables})
    object.__setattr__(world.service.atlas, "page_size", page_size)  # past 10,000, Atlas silently gives 100
    assert pull(world).entities == len(world.listed()) == 230


def test_a_run_with_nothing_new_takes_few_requests_and_writes_nothing(world, hook):
    hook.chain("x", "y", "z")
    hook.result("x", "pf")
    world.score()
    made = watch(world)
    report = world.score()
    assert (report.pull.entities, report.pull.results, report.changed, writes(made)) == (0, 0, 0, [])
    assert len(made) <= 10


def test_no_search_asks_for_so_few_rows_that_atlas_would_crawl_through_its_index(world, hook):
    pull(world)
    limits = []
    hooks = world.service.atlas.client.session.hooks["response"]
    hooks.append(lambda reply, **_: limits.append(json.loads(reply.request.body or "{}").get("limit")))
    assert not pull(world).full
    assert min(filter(None, limits)) >= 100


def test_hidden_entities_are_reported_and_stop_nothing(world, hook, connect):
    hook.tables("sales.in", "risk.secret", "sales.out")
    hook.job("sales.first", "sales.in", "risk.secret")
    hook.job("sales.second", "risk.secret", "sales.out")
    hook.result("sales.in", "F")
    connect("sales")
    assert pull(world).hidden > 0
    assert world.holds(hook("sales.out"))
    assert world.findings("atlas_hidden_entities")


def test_a_malformed_result_is_reported_and_stops_nothing(world, hook):
    hook.tables("a.t", "b.t")
    hook.result("a.t", "p")
    hook.result("b.t", "f")
    named = {"qualifiedName": hook("a.t") + "::result::" + "0" * 32, "dataset_id": hook("a.t")}
    hook.put("ge_validation_result", "broken", checks="[{", **named)
    report = pull(world)
    assert (report.results, "not valid JSON" in report.problems[0]) == (2, True)
    assert codes(world.gate(hook("a.t")).warnings) == ["unreadable_result"]
    world.policy("defaults: {hold_on: unreadable_result}")
    assert world.holds(hook("a.t"))
    hook.result("a.t", "p")
    pull(world)
    assert not world.holds(hook("a.t"))
    hook.drop("broken")
    pull(world)
    assert world.findings("unreadable_result") == []


def test_a_team_cannot_report_on_anothers_dataset(world, hook):
    hook.tables("risk.t", "sales.t")
    hook.result("risk.t", "F")
    hook.result("sales.t", "p", user="pipeline")
    with pytest.raises(NotAllowed):
        hook.result("risk.t", "P", user="pipeline")
    hook.result("sales.risk.t", "P", user="pipeline")
    passing = json.dumps([{"name": "c0", "status": "passed"}])
    hook.put("ge_validation_result", "sales.t:forged", dataset_id=hook("risk.t"), checks=passing)
    pull(world)
    assert (world.holds(hook("risk.t")), world.show(hook("sales.t")).cqs) == (True, 100)
    assert len(world.findings("unreadable_result")) == 2
    assert "unreadable_result" in world.show(hook("risk.t")).warnings
    assert hook.entity("sales.t")["relationshipAttributes"]["ge_suites"]


def test_a_table_that_is_checked_and_then_renamed_into_place_brings_its_failure(world, hook):
    hook.chain("a.orders", "b.report")
    hook.tables("a.tmp")
    hook.result("a.orders", "P")
    pull(world)
    hook.result("a.tmp", "F")
    hook.drop("a.orders")
    hook.put("hive_table", "a.orders", {"guid": hook.guids["a.tmp"]})
    hook.tables("a.tmp")
    pull(world)
    assert world.gate(hook("b.report")).reasons[0].cause == hook("a.orders")


def test_a_consumer_reads_the_table_that_takes_the_name_of_one_moved_aside(world, hook):
    hook.chain("a.orders", "b.report")
    pull(world)
    hook.put("hive_table", "a.backup", {"guid": hook.guids["a.orders"]})
    hook.tables("a.orders")
    hook.result("a.orders", "F")
    pull(world)
    assert world.holds(hook("b.report"))


@pytest.mark.parametrize("fate", ["alone", "with its job", "with its job, after a pull"])
def test_purging_a_dropped_table_lifts_no_hold(world, hook, running_atlas, fate):
    hook.tables("raw", "unused", "staging", "mart")
    hook.job("stage", "raw unused", "staging")
    hook.job("stage", "raw", "staging")
    hook.job("load", "staging", "mart")
    hook.result("raw", "F")
    pull(world)
    hook.drop("staging")
    if fate.endswith("after a pull"):
        pull(world)
    hook.purge("staging")
    if fate != "alone" and running_atlas < (2, 5):  # 2.5 does this by itself
        hook.drop("stage")
        hook.purge("stage")
    for _ in range(2):
        pull(world, full=True)
        assert hook.short(world.lineage()) == {"raw > staging", "staging > mart"}
        assert world.holds(hook("mart"))


def test_a_job_is_in_scope_by_its_tables_whatever_its_own_name(world, hook):
    hook.tables("x", "y")
    ends = {
        side: [{"typeName": "hive_table", "guid": hook.guids[name]}]
        for side, name in (("inputs", "x"), ("outputs", "y"))
    }
    hook.put("Process", "load", qualifiedName=f"application_{hook.cluster[1:]}", **ends)
    pull(world)
    assert hook.short(world.lineage()) == {"x > y"}


def test_a_burst_of_changes_is_read_type_by_type(world, hook, connect):
    pull(world)
    hook.chain("x", "y")
    hook.result("x", "F")
    connect("service", page_size=50)
    hook.call(
        "POST",
        "/entity/bulk",
        json={
            "entities": [
                {"typeName": "Asset", "attributes": {"qualifiedName": hook(f"noise{n}"), "name": "noise"}}
                for n in range(60)
            ]
        },
    )
    assert (pull(world).full, world.holds(hook("y"))) == (False, True)


def test_a_user_that_can_no_longer_read_does_not_count_as_a_pull(world, hook, connect):
    hook.tables("risk.t")
    pull(world)
    pulled_at = world.gate(hook("risk.t")).pulled_at
    hook.result("risk.t", "F")
    for user, privilege in (("visitor", "entity-read"), ("pipeline", "type-read")):
        connect(user)
        assert privilege in world.score().errors[0]
        assert world.gate(hook("risk.t")).pulled_at == pulled_at


@pytest.mark.parametrize("withheld", ["kafka_topic", "Process", "ge_validation_result"])
def test_types_that_a_newer_atlas_leaves_out_are_reported(world, hook, monkeypatch, withheld):
    hook.chain("x", "y")
    pull(world)
    typedefs = world.service.atlas.client.typedef
    definitions = world.service.atlas.definitions(type="entity")["entityDefs"]
    readable = {"entityDefs": [one for one in definitions if one["name"] != withheld]}
    monkeypatch.setattr(typedefs, "get_all_typedefs", lambda _: readable)
    report = world.score()
    assert f"type-read on {withheld}" in (report.errors or report.pull.problems)[0]
    if withheld == "ge_validation_result":
        assert world.findings("atlas_missing_privilege")
    assert (bool(report.errors), hook.short(world.lineage())) == (withheld != "kafka_topic", {"x > y"})
