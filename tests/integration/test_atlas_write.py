from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from ge_actions import QualityWarning
from qss.documents import operations as op
from qss.documents.answers import GateAnswer
from qss.model.errors import InvalidInput
from tests.free_profiles import numbers
from tests.ge_actions.test_action import BAD, GOOD, checkpoint, run, spooled
from tests.integration.hook import watch, writes
from tests.world import World, closed_port, codes, qss, qss_json

pytestmark = pytest.mark.services


def without_time(scores):
    return {key: value for key, value in scores.items() if key != "changed_at"}


def test_a_checkpoint_that_knows_only_atlas_leads_to_a_hold_and_to_a_score_in_atlas_search(world, hook, connect):
    hook.chain("sales.orders", "risk.exposure", "aml.screening")
    connect("pipeline")
    run(checkpoint(dataset=hook("sales.orders")), BAD)
    connect("service", publish=True)
    qss("score")
    assert qss_json("gate", "aml.screening", status=3)["reasons"][0]["cause"] == hook("sales.orders")
    between = [
        {"attributeName": "qss.trust_score", "operator": o, "attributeValue": v}
        for o, v in (("gt", "30"), ("lt", "60"))
    ]
    (found,) = hook.search("hive_table", *between, attributes=["qss.trust_score"])
    assert (found["guid"], found["attributes"]["qss.trust_score"]) == (hook.guids["aml.screening"], 36)
    (result,) = hook.search("ge_validation_result", attributes=["success_percent", "checks"])
    assert result["attributes"]["qualifiedName"].startswith(hook("sales.orders"))
    assert (result["attributes"]["success_percent"], "PII" in str(result)) == (50, False)
    assert numbers(world, "rows", hook("sales.orders")) == {"suite daily": [2]}


def test_the_action_spools_while_atlas_is_down_and_a_result_that_goes_both_ways_counts_once(
    world, hook, server, connect, tmp_path
):
    hook.tables("sales.t")
    daily = checkpoint(dataset=hook("sales.t"))
    connect("service", url=closed_port())
    with pytest.warns(QualityWarning, match="cannot reach Atlas"):
        run(daily, BAD)
    assert ([file.parent.name for file in spooled(tmp_path)], world.holds(hook("sales.t"))) == (["atlas"], True)
    connect("service")
    world.score()
    assert len(hook.search("ge_validation_result")) == 1
    run(daily, GOOD)
    world.score()
    assert len(hook.search("ge_validation_result")) == world.call(op.HISTORY, id="sales.t", kind="result").total == 2
    assert spooled(tmp_path) == []


def test_results_that_are_posted_at_once_all_arrive(world, hook):
    hook.tables("t")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda day: hook.result("t", "p", partition=f"day{day}"), range(16)))
    assert world.call(op.ATLAS_PULL).results == 16


def test_a_result_for_a_dataset_that_atlas_lacks_counts_and_is_linked_when_it_appears(world, hook):
    hook.result("late.t", "F")
    world.score()
    assert world.holds(hook("late.t"))
    for _ in range(2):  # the second time, it is made anew under another guid
        hook.tables("late.t")
        assert world.score().errors == []
        assert [
            suite["relationshipStatus"] for suite in hook.entity("late.t")["relationshipAttributes"]["ge_suites"]
        ] == ["ACTIVE"]
        assert hook.scores("late.t")["trust_score"] == 0
        hook.drop("late.t")


def test_an_empty_store_fills_again_with_results_that_came_another_way(world, hook, tmp_path):
    hook.chain("a.t", "b.t")
    world.ingest(
        {"dataset": hook("a.t"), "partition": "mon", "checks": [{"name": "x", "status": "failed", "weight": 2}]}
    )
    world.score()
    assert world.score().pull.results == 0
    empty = World(f"sqlite:///{tmp_path}/empty.db")
    empty.now, empty.service.atlas = None, world.service.atlas
    assert empty.score().only_read_atlas
    assert (empty.listed(), empty.show("a.t").checks) == (world.listed(), world.show("a.t").checks)
    empty.service.store.close()


def test_only_changed_scores_are_written_and_a_null_is_removed(world, hook):
    hook.chain("a", "b", "c")
    hook.chain("other", "apart")
    team = f"team{hook.cluster[1:]}"
    attribute = {
        "name": "note",
        "typeName": "int",
        "isOptional": True,
        "options": {"applicableEntityTypes": '["DataSet"]'},
    }
    hook.call("POST", "/types/typedefs", json={"businessMetadataDefs": [{"name": team, "attributeDefs": [attribute]}]})
    hook.call("POST", f"/entity/guid/{hook.guids['b']}/businessmetadata", json={team: {"note": 7}})
    assert world.score().delivery.delivered == 5
    assert without_time(hook.scores("b")) == {"status": "unverified"}

    hook.result("a", "ppf")
    made = watch(world)
    assert (world.score().delivery.delivered, len(writes(made))) == (3, 1)
    assert without_time(hook.scores("b")) == {
        "upstream_score": 73.33,
        "trust_score": 73.33,
        "status": "degraded",
        "top_risk": hook("a"),
    }

    world.retire(hook("a"), suite="default")
    world.score()
    assert without_time(hook.scores("b")) == {"status": "unverified"}
    assert hook.entity("b")["businessAttributes"][team] == {"note": 7}


def test_odd_names_and_shared_names_each_get_their_own_scores(world, hook):
    names = ['a,"b"', "back\\slash\\", "客户 é", "tab\tstop", "=1+1", "shared"]
    hook.tables(*names, "out")
    hook.put("hdfs_path", "shared:path", qualifiedName=hook("shared"), path="/shared")
    inputs = [{"typeName": "hive_table", "guid": hook.guids["back\\slash\\"]}]
    hook.put("Process", "load", inputs=inputs, outputs=[{"typeName": "hive_table", "guid": hook.guids["out"]}])
    for name in names:
        hook.result(name, "pf")
    assert world.score().errors == []
    assert [hook.scores(name)["cqs"] for name in [*names, "shared:path"]] == [50] * 7
    assert hook.scores("out")["top_risk"] == hook("back\\slash\\")


def test_a_full_pull_mends_what_differs(world, hook):
    hook.tables("t")
    hook.result("t", "pf")
    world.score()
    hook.call(
        "POST",
        f"/entity/guid/{hook.guids['t']}/businessmetadata",
        json={"qss": {"trust_score": 100, "upstream_score": 0}},
    )
    world.call(op.ATLAS_PULL, full=True)
    world.score()
    assert without_time(hook.scores("t")) == {"cqs": 50, "trust_score": 50, "status": "critical"}
    world.call(op.ATLAS_PULL, full=True)
    assert world.score().delivery.delivered == 0


def test_scores_that_a_table_had_before_this_store_saw_it_are_replaced_whole(world, hook):
    world.score()
    hook.tables("t")
    hook.call("POST", f"/entity/guid/{hook.guids['t']}/businessmetadata", json={"qss": {"trust_score": 100}})
    assert not world.score().pull.full
    assert without_time(hook.scores("t")) == {"status": "unverified"}


def test_a_store_that_was_told_not_to_publish_writes_and_prunes_nothing(world, hook, connect):
    hook.tables("t")
    connect("service", publish=False)
    world.result(hook("t"), "f")
    made = watch(world)
    assert (world.score().only_read_atlas, writes(made)) == (True, [])
    with pytest.raises(InvalidInput, match="only reads"):
        world.call(op.ATLAS_PRUNE, older_than="1s")


def test_while_atlas_is_down_the_store_answers_and_only_the_newest_score_waits(world, hook, connect):
    hook.chain("a", "b")
    hook.result("a", "pf")
    world.score()
    pulled_at = world.gate(hook("b")).pulled_at
    connect("service", url=closed_port())
    world.retire(hook("a"), suite="default")
    assert "cannot reach Atlas" in qss("score", status=1).stderr
    world.result(hook("b"), "pppf")
    assert world.score().changed == 1
    (atlas,) = world.call(op.OUTBOX).destinations
    assert (atlas.written, atlas.delivered, atlas.pending, atlas.dead) == (5, 2, 3, 0)

    assert codes(qss_gate("--pull", status=3)) == ["unreachable"]
    qss_gate("--pull", "--on-error", "allow")
    qss_gate("--pull", "--on-error", "allow", "--min-trust", "99", status=3)
    world.now = datetime.now(UTC) + timedelta(hours=3)
    answer = world.gate(hook("b"))
    assert (answer.decision, answer.pulled_at, codes(answer.warnings)[0]) == ("allow", pulled_at, "stale_pull")

    connect("service")
    assert world.score().delivery.pending == 0
    assert without_time(hook.scores("b")) == {"cqs": 75, "trust_score": 75, "status": "degraded"}


def qss_gate(*options, status=0):
    return GateAnswer(**qss_json("gate", "b", *options, status=status)).reasons


def test_what_a_privilege_forbids_is_a_dead_letter_and_can_be_sent_again(world, hook, connect):
    hook.tables("a", "b", "c")
    connect("reader")
    assert "not authorized" in qss("score", status=1).stderr
    assert {finding["code"] for finding in qss_json("doctor", status=1)["findings"]} == {
        "atlas_missing_privilege",
        "dead_letters",
    }
    assert hook("a") in qss("outbox", "list", "--dead").stdout
    connect("service")
    assert "Delivered 3 messages" in qss("outbox", "retry").stdout
    assert hook.scores("a")["status"] == "unverified"
    assert qss_json("doctor")["ok"]


def test_doctor_tells_a_wrong_url_from_a_wrong_password_or_a_missing_privilege(world, hook, connect):
    def problem(**settings):
        connect(**settings)
        return world.call(op.DOCTOR).findings[0].code

    assert problem(url=closed_port()) == "atlas_unreachable"
    assert problem(url=f"{hook.url}/nowhere") == "atlas_wrong_url"
    assert problem(user="pipeline") == "atlas_missing_privilege"
    assert problem(password="wrong") == "atlas_login_refused"
    assert problem(url=f"{closed_port()}, {hook.url}/api/atlas/v2/") == "stale_pull"


def test_pruning_leaves_current_evidence(world, hook):
    def days_ago(days):
        return datetime.now(UTC) - timedelta(days=days)

    hook.tables("t")
    hook.result("t", "ff", time=days_ago(60))
    kept = [
        hook.result("t", "fp", time=days_ago(50)),
        hook.result("t", ".f", time=days_ago(40), partial=True),
        hook.result("t", "p", time=days_ago(3), suite="recent"),
        hook.result("t", "p", time=days_ago(2), suite="recent"),
    ]
    assert qss_json("atlas", "prune", "--older-than", "30d", "--dry-run") == {"applied": False, "pruned": 1, "kept": 2}
    assert len(hook.search("ge_validation_result")) == 5
    qss("atlas", "prune", "--older-than", "30d")
    world.score()
    assert {one["attributes"]["qualifiedName"][-32:] for one in hook.search("ge_validation_result")} == {
        one["id"] for one in kept
    }
    assert world.call(op.HISTORY, id="t", kind="result").total == 5


def test_an_export_of_the_real_server_reads_as_a_pull_does(world, hook):
    hook.chain("a.t", "b.t")
    hook.result("a.t", "F")
    item = {"typeName": "hive_table", "uniqueAttributes": {"qualifiedName": hook("b.t")}}
    request = {"itemsToExport": [item], "options": {"fetchType": "full"}}
    export = hook.session.post(f"{hook.url}/api/atlas/admin/export", json=request, stream=True)
    world.ingest(export.raw.read())  # undecoded, as curl saves it: 2.5 labels a plain zip as gzip
    assert (hook.short(world.lineage()), world.holds(hook("b.t"))) == ({"a.t > b.t"}, True)
    assert world.call(op.ATLAS_PULL).results == 0


def test_the_demo_through_atlas_leaves_other_tables_alone(hook, connect, tmp_path):
    hook.tables("not.the_demos")
    connect(scope="*")
    story = qss("demo", "--atlas", "--no-serve", cwd=tmp_path).stdout
    assert "failed on reference.fx_rates@qss_demo" in story.split("HOLD")[1]
    screening = hook.call("GET", "/entity/uniqueAttribute/type/hive_table?attr:qualifiedName=aml.screening@qss_demo")
    assert (screening["entity"]["businessAttributes"]["qss"]["trust_score"], hook.scores("not.the_demos")) == (36, {})
