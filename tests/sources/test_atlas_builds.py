"""Which runs of an Atlas process replace a table's rows, and which keep them."""

import pytest
from sqlalchemy import update

from qss.service.intake.entities import derive_lineage
from qss.sources.atlas.processes import workings_key
from qss.store.mesh import builds
from qss.store.sources import atlas as atlas_store
from qss.store.tables import atlas_entities
from tests.free_profiles import numbers
from tests.samples import SAMPLES
from tests.sources.test_atlas_files import table, zipped


def reference(name):
    return {"typeName": "hive_table", "guid": name, "uniqueAttributes": {"qualifiedName": f"{name}@c"}}


def hive_process(*queries, inputs="raw.src", outputs="mart.t", operation="QUERY"):
    """As the Hive hook sends it: an execution for each query, and a process stamped just before the last one ends."""
    executions = [
        {
            "typeName": "hive_process_execution",
            "guid": f"run{number}",
            "attributes": {"queryText": query, "startTime": number * 1000, "endTime": number * 1000 + 500},
            "relationshipAttributes": {"process": {"guid": "load"}},
        }
        for number, query in enumerate(queries, 1)
    ]
    stamp = len(queries) * 1000 + 499
    attributes = {"operationType": operation, "queryText": "", "recentQueries": queries[-1:]}
    ends = {"inputs": [*map(reference, inputs.split())], "outputs": [*map(reference, outputs.split())]}
    process = {"typeName": "hive_process", "guid": "load", "relationshipAttributes": ends}
    return [process | {"attributes": attributes | {"startTime": stamp, "endTime": stamp}}, *executions]


def kinds(world, name="mart.t@c"):
    with world.service.store.read() as db:
        return [build.kind for build in sorted(builds.of(db, [name])[name], key=lambda build: build.finished_at)]


@pytest.mark.parametrize(
    ("query", "kind"),
    [
        ("INSERT OVERWRITE TABLE mart.t SELECT * FROM raw.src", "copy"),
        ("-- was: insert into t\ninsert overwrite table `mart`.`t` select 'insert into t' from src", "copy"),
        ("with s as (select * from src) insert overwrite table t select a, t from s", "copy"),
        ("insert overwrite table t select rank() over (partition by a) from src group by a, t", "copy"),
        ("insert /* +shuffle */ overwrite t (a, b) select a, b from src", "copy"),
        ("insert overwrite local directory '/out' select * from src", "copy"),
        ("create external table t stored as orc as select * from src", "copy"),
        ("load data inpath '/in' overwrite into table mart.t", "copy"),
        ("alter materialized view t rebuild", "copy"),
        ("insert into t select * from src", "increment"),
        ("insert into table mart.t partition (day) select * from src", "increment"),
        ("insert overwrite table t partition (day = '2026-01-05') select * from src", "increment"),
        ("insert overwrite table t partition (day) select * from src", "increment"),
        ("insert overwrite t (a, b) partition (day) select a, b, day from src", "increment"),
        ("insert overwrite table t select * from src union all select * from mart.t", "increment"),
        ("insert overwrite table t select * from (select * from src) s, t where s.id = t.id", "increment"),
        ("insert overwrite table t select * from src s full join t on s.id = t.id", "increment"),
        ("merge into t using src on t.id = src.id when not matched then insert values (src.id)", "increment"),
        ("update t set a = 1 where id in (select id from src)", "increment"),
        ("upsert into t select * from src", "increment"),
        ("load data local inpath '/in' into table t", "increment"),
        ("load data inpath '/in' overwrite into table t partition (day = 1)", "increment"),
        ("import table t from '/in'", "unknown"),
        ("insert overwrite table t select 'cut off", "unknown"),
        ("", "unknown"),
    ],
)
def test_the_query_says_whether_rows_are_replaced(world, query, kind):
    world.ingest({"entities": hive_process(query)})
    assert kinds(world) == [kind]


def test_each_execution_has_its_own_kind(world):
    queries = ("insert overwrite table t select * from src", "insert into t select * from src", "")
    world.ingest({"entities": hive_process(*queries)})
    assert kinds(world) == ["copy", "increment", "unknown"]


def test_each_execution_is_an_arrival_and_is_profiled_once(world):
    queries = ["insert overwrite table t select * from src", "insert into t select * from src"]
    world.ingest({"entities": hive_process(*queries)})
    assert numbers(world, "duration") == {"builds": [0.5, None], "increments": [0.5]}
    later = hive_process(*queries, queries[0])
    later[0]["updateTime"] = 4000
    assert world.ingest({"entities": later}).profiles == 1


def test_one_query_can_overwrite_one_table_and_add_to_another(world):
    query = "from src insert overwrite table t select a insert into table mart.log select b"
    world.ingest({"entities": hive_process(query, outputs="mart.t mart.log")})
    assert (kinds(world), kinds(world, "mart.log@c")) == (["copy"], ["increment"])


def test_reading_a_namesake_in_another_database_is_not_reading_itself(world):
    world.ingest({"entities": hive_process("insert overwrite table t select * from raw.t", inputs="raw.t")})
    assert kinds(world) == ["copy"]


def test_an_overwrite_of_a_partitioned_table_keeps_other_partitions_though_it_names_none(world):
    target = table("mart.t@c", "mart.t")
    target["attributes"]["partitionKeys"] = [{"typeName": "hive_column", "guid": "day"}]
    process = hive_process("insert overwrite table t select * from src")
    world.ingest(zipped(**{"1.json": {"entities": process}, "2.json": {"entity": target}}))
    assert kinds(world) == ["increment"]


@pytest.mark.parametrize(
    ("operation", "kind"),
    [("CREATETABLE_AS_SELECT", "copy"), ("CREATEVIEW", "live"), ("CREATE_MATERIALIZED_VIEW", "copy")],
)
def test_the_operation_is_enough_for_a_create(world, operation, kind):
    world.ingest({"entities": hive_process("", operation=operation)})
    assert kinds(world) == [kind]


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="needs the sample files")
@pytest.mark.parametrize(
    ("sample", "name", "kind"),
    [
        ("ctas.zip", "database2.table2@cl1", "copy"),
        ("table-lineage.json", "db_2.table_2@cl1", "copy"),
        ("hs2-create-process-v2.json", "cadb202.vw202@primary", "copy"),
        ("tag-propagation-data.zip", "hr.employees_union@cl1", "live"),
    ],
)
def test_what_real_hooks_wrote(world, sample, name, kind):
    world.ingest((SAMPLES / "atlas" / sample).read_bytes())
    assert kinds(world, name) == [kind]


def test_a_process_that_the_first_release_stored_loads_and_is_due_to_be_read_again(world):
    entities = hive_process("insert into t select * from src")
    world.ingest({"entities": entities})
    stored = ["5a6b3c95923464c5", None, [[1000, 1500]], False]
    with world.service.store.write() as db:
        db.execute(update(atlas_entities).where(atlas_entities.c.guid == "load").values(workings=stored))
        derive_lineage(db, world.now)
        assert atlas_store.by_guid(db, ["load"])["load"].workings.key != workings_key(entities[0])
    assert kinds(world) == ["unknown"]
