"""What Hive's processes, executions and column lineage say of column maps and builds."""

import time

import pytest

from qss.documents import operations as op
from tests.free_profiles import stored
from tests.sources.test_atlas_builds import kinds
from tests.world import codes

pytestmark = pytest.mark.services


def refer(hook, kind, name):
    return {"typeName": kind, "guid": hook.guids[name]}


def execute(hook, query):
    """Report a query from a.src to b.out, as the Hive hook does."""
    now = round(time.time() * 1000)
    run = {"startTime": now, "endTime": now, "userName": "hive", "queryPlan": "", "queryId": ""}
    ends = {"inputs": [refer(hook, "hive_table", "a.src")], "outputs": [refer(hook, "hive_table", "b.out")]}
    hook.put("hive_process", "load", operationType="QUERY", queryText="", recentQueries=[query], **run, **ends)
    owner = {"relationshipAttributes": {"process": refer(hook, "hive_process", "load")}}
    name = f"{hook('load')}:{now}:{now}"
    hook.put("hive_process_execution", name, owner, qualifiedName=name, queryText=query, hostName="h", **run)


def test_hives_queries_column_lineage_and_executions_give_maps_and_builds(world, hook):
    hook.tables("a.src", "b.out")
    for column in ("a.src.x", "b.out.total"):
        hook.put("hive_column", column, type="int", table=refer(hook, "hive_table", column.rpartition(".")[0]))

    def feeds():
        world.call(op.ATLAS_PULL)
        columns = world.call(op.LINEAGE, columns=True).items[0].columns
        return columns.complete and columns.feeds

    overwrite = "INSERT OVERWRITE TABLE b.out SELECT x * 2 FROM a.src WHERE day > 1"
    hook.result("a.src", "F")
    execute(hook, overwrite)
    ends = {"inputs": [refer(hook, "hive_column", "a.src.x")], "outputs": [refer(hook, "hive_column", "b.out.total")]}
    owner = {"relationshipAttributes": {"query": refer(hook, "hive_process", "load")}}
    hook.put("hive_column_lineage", "load:total", owner, depenendencyType="EXPRESSION", **ends)
    hook.result("a.src", "P")
    assert (feeds(), codes(world.gate(hook("b.out")).reasons)) == ({"day": ["*"], "x": ["total"]}, ["exposed"])

    execute(hook, "INSERT INTO b.out SELECT y FROM a.src")
    assert (feeds(), world.holds(hook("b.out"))) == ({"day": ["*"], "x": ["total"], "y": ["*"]}, True)
    execute(hook, overwrite)
    assert (bool(feeds()), world.holds(hook("b.out"))) == (True, False)
    execute(hook, "INSERT INTO b.out SELECT my_udf(x) FROM a.src")
    assert feeds() is False


def test_no_execution_between_two_pulls_is_missed_and_partitions_make_an_overwrite_an_increment(world, hook):
    day = {"typeName": "hive_column", "guid": "-2", "attributes": {"qualifiedName": hook("b.out.day"), "name": "day"}}
    day["attributes"] |= {"type": "date", "table": {"guid": "-1"}}
    attributes = {"qualifiedName": hook("b.out"), "name": "out", "partitionKeys": [{"guid": "-2"}]}
    table = {"typeName": "hive_table", "guid": "-1", "attributes": attributes}
    hook.guids["b.out"] = hook.call("POST", "/entity/bulk", json={"entities": [table, day]})["guidAssignments"]["-1"]
    hook.tables("a.src")
    for executions in (6, 7):  # of a process that is new to us, only the newest five count
        for _ in range(executions):
            execute(hook, "INSERT OVERWRITE TABLE b.out SELECT x, day FROM a.src")
        world.call(op.ATLAS_PULL)
    assert kinds(world, hook("b.out")) == ["increment"] * 12
    assert [one.is_arrival for one in stored(world, hook("b.out"))["builds"]] == [True] * 12
