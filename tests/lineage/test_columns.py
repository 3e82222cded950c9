import json
from unittest.mock import patch

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qss.documents import operations as op
from qss.sources.sql import read_sql
from tests.artifacts import manifest, model, node
from tests.events import DB, column_checks, dataset, event, job, mapped, schema
from tests.samples import SAMPLES
from tests.scoring.test_properties import (
    close,
    new_world,  # noqa: F401
    seeded,
)
from tests.world import codes, qss

SOURCE = dataset("a.src", schema=schema("x", "unread"))


@pytest.fixture
def mesh(world):
    world.ingest(
        [
            job("b.mid", "a.src:x>x2", "a.src:y>y2", "a.src:key>*"),
            job("c.of_x", "b.mid:x2>total"),
            job("c.of_y", "b.mid:y2>total"),
        ]
    )
    return world


def held(world):
    return {name for name in ("b.mid", "c.of_x", "c.of_y") if world.holds(inputs_of=name)}


def maps(world):
    edges = world.call(op.LINEAGE, columns=True).items
    return {(one.upstream[-5:], one.downstream[-5:]): (one.columns.feeds, one.columns.complete) for one in edges}


@pytest.mark.parametrize(
    ("failure", "expected"),
    [
        ("unread:F", ""),
        ("X:F", "b.mid c.of_x"),
        ("y.inner:F", "b.mid c.of_y"),
        ("unread,y:F", "b.mid c.of_y"),
        ("key:F", "b.mid c.of_x c.of_y"),
        ("*:F", "b.mid c.of_x c.of_y"),
        ("lower(unread):F", "b.mid c.of_x c.of_y"),
        ("unread-z:F", "b.mid c.of_x c.of_y"),
        ("misspelt:F", "b.mid c.of_x c.of_y"),
    ],
)
def test_only_the_jobs_that_read_what_is_tainted_are_held(mesh, failure, expected):
    mesh.result("a.src", column_checks(failure))
    assert held(mesh) == set(expected.split())
    assert {name for name, row in mesh.listed().items() if row.status == "critical"} == {
        f"{DB}/{n}" for n in ["a.src", *expected.split()]
    }
    mesh.policy("defaults: {column_aware: false}")
    assert len(held(mesh)) == 3


@pytest.mark.parametrize(
    "about_rows",
    [
        {"dimension": "uniqueness"},
        {"dimension": "timeliness"},
        {"type": "unique", "dimension": "accuracy"},
        {"type": "expect_column_distinct_values_to_contain_set"},
        {"type": "equal_rowcount"},
        {"concerns": "rows"},
    ],
)
def test_doubled_late_or_missing_rows_reach_every_reader(mesh, about_rows):
    mesh.result("a.src", [column_checks("unread:F")[0] | about_rows])
    assert len(held(mesh)) == 3


def test_explanations_go_column_by_column(mesh):
    mesh.result("a.src", column_checks("x:F y:f unread:f key:p"))
    (risk,) = mesh.show("c.of_y").upstream_risks
    assert (risk.column_path, risk.failing_checks, risk.blocking, risk.impact) == (
        ["y", "y2", "total"],
        ["check 1"],
        False,
        -16,
    )
    assert f"a.src (x) -> {DB}/b.mid (x2)" in qss("gate", "--inputs-of", "c.of_x", status=3).stdout
    assert "key -> *" in qss("lineage", "--columns").stdout
    assert [one.dataset for one in mesh.call(op.IMPACT, id="b.mid", column="y2").items if not one.held_now] == [
        f"{DB}/c.of_y"
    ]


def test_a_failure_that_does_not_reach_a_dataset_is_not_its_cause(mesh):
    mesh.result("a.src", column_checks("x:F"))
    for name in ("c.of_x", "c.of_y"):
        mesh.result(name, "f")
    assert mesh.incidents() == {f"{DB}/a.src": [f"{DB}/c.of_x"], f"{DB}/c.of_y": []}
    assert mesh.call(op.INCIDENT, id="a.src").reach == 2


def edited(subtype=None, **facets):
    """An output whose map would be complete, but for these changes."""
    output = mapped("b.mid", "a.src:x>x2")
    output["facets"]["columnLineage"]["fields"]["x2"]["inputFields"][0]["transformations"][0]["subtype"] = subtype
    return output | {"facets": output["facets"] | facets}


def with_sql(query):
    said = event([SOURCE], [edited()], job="b.mid", at=-1)
    return said | {"job": said["job"] | {"facets": {"sql": {"query": query}}}}


def test_without_any_of_those_doubts_nothing_crosses_and_the_gate_says_what_it_assumed(mesh):
    def warned():
        return {name for name in ("b.mid", "c.of_x") if "assumed_unread" in codes(mesh.gate(inputs_of=name).warnings)}

    mesh.ingest(with_sql("with t as (select x from a.src) select x from (select x from t)"))
    assert warned() == set()
    mesh.result("a.src", column_checks("unread:F"))
    assert (held(mesh), warned()) == (set(), {"b.mid", "c.of_x"})


@pytest.mark.parametrize(
    "doubt",
    [
        event(["a.src"], ["b.mid"], job="another"),
        {"upstream": "a.src", "downstream": "b.mid"},
        event([SOURCE], [mapped("b.mid", "a.src:x>x2", indirect=False)], job="b.mid", at=-1),
        event([SOURCE], [mapped("b.mid", "other.name:x>x2")], job="b.mid", at=-1),
        event([SOURCE], [mapped("b.mid", "a.src:*>x2")], job="b.mid", at=-1),
        event([SOURCE], [mapped("b.mid", "a.src:_gen_alias_1>x2")], job="b.mid", at=-1),
        event(["a.src"], [mapped("b.mid", "a.src:x>x2")], job="b.mid", at=-1),
        event([SOURCE], [edited(schema=None)], job="b.mid", at=-1),
        event([SOURCE], [edited(schema=schema("x2", "from_a_udf"))], job="b.mid", at=-1),
        event([SOURCE], [edited(subtype="AGGREGATION")], job="b.mid", at=-1),
        with_sql("select x from a.src where x > ( SELECT min(unread) from a.src)"),
        event(["a.src"], ["b.mid"], job="b.mid", at=-1),
    ],
)
def test_in_any_doubt_everything_crosses(mesh, doubt):
    mesh.result("a.src", column_checks("unread:F"))
    mesh.ingest(doubt)
    assert len(held(mesh)) == 3


def test_a_run_that_has_only_started_leaves_the_map_standing(mesh):
    mesh.result("a.src", column_checks("unread:F"))
    mesh.ingest(event(["a.src"], ["b.mid"], "START", job="b.mid", at=-1))
    assert held(mesh) == set()


def test_dbts_compiled_code(world):
    def project(sql, at, **config):
        first = node("model.p.first", "source.p.raw", compiled_code='select a, b from "db"."main"."raw"')
        second = node("model.p.later", "model.p.first", compiled_code=sql, checksum={"checksum": "1"})
        first["config"], second["config"] = {"materialized": "view"}, {"materialized": "table"} | config
        world.ingest(manifest(node("source.p.raw"), first, second, at=at))
        return maps(world)["first", "later"]

    star, known = "select * from db.main.first", ({"a": ["a"], "b": ["b"]}, True)
    assert project(star, -9) == known == project(None, -8)
    assert project(star, -7, materialized="incremental", unique_key="a") == ({"a": ["*"], "b": ["b"]}, True)
    assert project(star, -6, **{"post-hook": [{"sql": "delete from x"}]}) == ({}, False)


@pytest.mark.parametrize(
    ("raw", "compiled", "config", "is_complete"),
    [
        ("{% if is_incremental() %}", "where b > (select max(a) from db.main.m)", {}, True),
        ("{% if is_incremental() %}", "", {}, False),
        ("", "", {"partition_by": {"field": "a"}}, False),
        ("", "", {"event_time": "b"}, False),
    ],
)
def test_an_incremental_model_has_a_map_only_if_its_code_shows_how_it_adds_rows(
    world, raw, compiled, config, is_complete
):
    code = {"raw_code": raw, "compiled_code": f"select a from db.main.raw {compiled}"}
    world.ingest(manifest(node("source.p.raw"), model("m", "incremental", "raw", **config) | code))
    assert [complete for _, complete in maps(world).values()] == [is_complete]


def test_a_model_that_was_not_compiled_loses_its_map_when_its_parent_changes(world):
    def later_is_complete(columns, at, star=None):
        first = {"compiled_code": f"select {columns} from db.main.raw", "checksum": {"checksum": columns}}
        later = {"compiled_code": star, "checksum": {"checksum": "same"}}
        models = model("first", "table", "raw") | first, model("later", "table", "first") | later
        world.ingest(manifest(node("source.p.raw"), *models, at=at))
        return maps(world)["first", "later"][1]

    assert later_is_complete("a", -9, "select * from db.main.first")
    assert (later_is_complete("a", -8), later_is_complete("a, b", -7)) == (True, False)


def test_a_dbt_query_is_parsed_again_only_if_it_or_its_inputs_columns_change(world):
    def parsed_for(columns, at):
        queries = {"first": f"select {columns} from db.main.raw", "later": "select * from db.main.first"}
        models = [
            node(f"model.p.{name}", parent, compiled_code=queries[name], config={"materialized": "table"})
            for name, parent in (("first", "source.p.raw"), ("later", "model.p.first"))
        ]
        with patch("qss.sources.sql.read_sql", wraps=read_sql) as parse:
            world.ingest(manifest(node("source.p.raw"), *models, at=at))
        return parse.call_count, list(maps(world)["first", "later"][0])

    versions = ["a", "a", "b as a", "a, b"]
    found = [parsed_for(columns, at) for at, columns in enumerate(versions, -9)]
    assert found == [(2, ["a"]), (0, ["a"]), (1, ["a"]), (2, ["a", "b"])]


def test_a_map_that_two_manifests_at_once_have_lost_comes_back_with_the_next(world):
    def selecting(column, at):
        code = {"compiled_code": f"select {column} from db.main.raw"}
        return manifest(node("source.p.raw"), model("m", "table", "raw") | code, at=at)

    world.ingest(selecting("a", -9))
    world.ingest([selecting("b", -8), selecting("a", -7)])
    assert [*maps(world).values()] == [({}, False)]
    world.ingest(selecting("a", -6))
    assert [*maps(world).values()] == [({"a": ["a"]}, True)]


def test_what_real_tools_wrote(world):
    def read(name):
        world.ingest(json.loads((SAMPLES / name).read_text()))

    if not SAMPLES.is_dir():
        pytest.skip("the sample files are absent")
    read("openlineage/compat_spark_cll/8.json")
    read("openlineage/compat_spark_hive/14.json")
    read("atlas/hs2-create-process-v2.json")
    found = maps(world)
    assert found["urce2", "/tbl1"] == ({"a": ["*"], "c": ["agg"]}, False)  # an aggregate may read more than it says
    assert found["se/t1", "se/t2"] == ({"a": ["a"], "b": ["b"]}, False)
    assert found["imary", "imary"] == ({"col202": ["col202"]}, False)


TABLES = [f"d.t{number}" for number in range(6)]
feeds = st.none() | st.sets(
    st.tuples(st.sampled_from("xyz"), st.sampled_from("xyzxyz*")), min_size=1, max_size=3
).filter(lambda fed: any(target != "*" for _, target in fed))
pairs = st.tuples(st.sampled_from(TABLES), st.sampled_from(TABLES)).filter(lambda pair: pair[0] != pair[1])
outcomes = st.lists(
    st.tuples(st.sampled_from(["x", "y", "z", "x,y", "*"]), st.sampled_from("ppffF")), min_size=1, max_size=4
)


@seeded
@given(
    edges=st.dictionaries(pairs, feeds, min_size=3, max_size=10),
    results=st.dictionaries(st.sampled_from(TABLES), outcomes, min_size=1),
    max_hops=st.sampled_from([2, 10]),
)
def test_the_pass_the_explanation_and_the_gate_agree_with_a_plain_reading(new_world, edges, results, max_hops):  # noqa: F811
    world, places, tables = new_world(), nx.DiGraph(), nx.DiGraph(list(edges))
    world.policy(f"defaults: {{max_hops: {max_hops}}}")
    places.add_nodes_from((table, column) for table in TABLES for column in "xyz*")
    for (up, down), fed in edges.items():
        name = f"{up} {down}"
        world.ingest(job(down, *(f"{up}:{a}>{b}" for a, b in fed), job=name) if fed else event([up], [down], job=name))
        places.add_edges_from(((up, a), (down, b)) for a, b in [("*", "*"), *(fed or [(one, "*") for one in "xyz"])])
    for table in results.keys() & tables:
        world.result(table, column_checks(" ".join(map(":".join, results[table]))))

    def judge(table, read="xyz*", forgiven=()):
        """Its trust, and whether it is blocked, as seen through some of its columns."""
        hops = nx.multi_source_dijkstra_path_length(places.reverse(), {(table, one) for one in read})
        risks, blocked = {}, False
        for cause, distance in nx.single_source_shortest_path_length(tables.reverse(), table).items():
            failed = [(c.split(","), s) for c, s in results.get(cause, ()) if s != "p" and cause not in forgiven]
            near = [(min(h), s) for c, s in failed if (h := [hops[cause, one] for one in c if (cause, one) in hops])]
            blocked |= any(status == "F" for _, status in near)
            near = [(h, status) for h, status in near if h <= (max_hops if cause != table else 0)]
            if cause not in results or distance > max_hops:
                continue
            risks[cause] = max(
                [sum(0.8**h for h, _ in near) / len(results[cause]), *(0.8**h for h, s in near if s == "F")]
            )
        own = 1 - risks.pop(table, 0)
        return (100 * own * (1 - max(risks.values(), default=0)) if risks or table in results else None), blocked

    for table in tables:
        (trust, blocked), document = judge(table), world.show(table)
        assert (document.trust_score, document.blocked) == (close(trust), blocked)
        assert sum(loss.points for loss in document.losses) == pytest.approx(
            100 - (trust or 0) if trust is not None else 0, abs=0.011
        )
        expected = set()
        for up in tables.predecessors(table):
            trust, blocked = judge(up, {"*", *(a for a, _ in edges[up, table] or ["xx", "yy", "zz"])}, {table})
            expected |= {f"{DB}/{up}"} if blocked or (trust is not None and round(trust, 2) < 60) else set()
        assert {reason.dataset for reason in world.gate(inputs_of=table).reasons} == expected
