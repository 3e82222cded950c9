"""Small input that would take much work, and what the fuzzer has found."""

import gzip
import io
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest

from ge_actions.dates import readings
from qss.atlas.pull import Pull
from qss.catalog import conflicts
from qss.documents import operations as op
from qss.model.errors import InvalidInput
from qss.policy.rules import Policy
from qss.service.scheduler.column_maps import parse_needed, parse_rest
from qss.sources import recognise
from qss.sources.atlas.hive_writes import ANY_TABLE, Tables, kinds_of_writes
from qss.sources.context import Context
from qss.sources.dbt import columns
from qss.sources.reserve import OutOfReserve, Reserve
from qss.sources.sql import read_sql
from qss.sources.sql.budget import Budget, Unproven
from qss.sources.sql.dialects import DIALECTS
from qss.sources.sql.reading import prove
from qss.store.sources import dbt
from tests.artifacts import Project, data_test, manifest, metadata, model, node
from tests.events import dataset, event
from tests.gx_documents import expectation, validation
from tests.sources.sql.test_sql import doubling
from tests.sources.test_odcs import contract
from tests.world import START, checks


def read(content, **context):
    text = content if isinstance(content, str | bytes) else json.dumps(content)
    return recognise.read(text if isinstance(text, bytes) else text.encode(), Context(START, **context))


def names(prefix, number):
    return [f"{prefix}{n}" for n in range(number)]


def nested(opening, closing, times=19):
    return f"{opening * times}a{closing * times}"


@pytest.mark.parametrize("dialect", {rules.grammar: name for name, rules in DIALECTS.items()}.values())
@pytest.mark.parametrize("sql", [doubling(24), f"select {nested('date(', ')', 24)} from t"], ids=["stars", "calls"])
def test_sql_that_doubles_has_no_map_in_any_dialect(sql, dialect):
    with pytest.raises(Unproven, match=r"too many columns|nested too deeply"):
        prove(sql, dialect, budget=Budget(20_000))


@pytest.mark.parametrize(
    ("dialect", "expression"),
    [
        ("hive", nested("struct(", ")")),
        ("snowflake", nested("div0(1, ", ")")),
        ("snowflake", nested("zeroifnull(", ")")),
        ("duckdb", f'cast(a as "{nested("date(", ")", 30)}")'),
    ],
    ids=["backtracking", "copied arguments", "copied results", "a quoted type"],
)
def test_the_parser_is_stopped_in_any_thread(dialect, expression):
    def attempt():
        with pytest.raises(Unproven, match="too many steps"):
            prove(f"select {expression} from t", dialect, budget=Budget(20_000))
        return sys.gettrace()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(attempt).result() is pool.submit(sys.gettrace).result()


def test_costly_queries_share_a_reserve_that_ordinary_ones_do_not_need():
    reserve = Reserve(20_000)
    assert read_sql(doubling(10), "duckdb", reserve=reserve).columns == ["a"]
    assert 0 < reserve.steps < 20_000
    with pytest.raises(OutOfReserve):
        read_sql(doubling(15), "duckdb", reserve=reserve)
    assert (reserve.steps, read_sql("select a from t", "duckdb", reserve=reserve).columns) == (0, ["a"])


def test_what_ordinary_queries_leave_pays_for_a_star_over_a_wide_table():
    reserve, wide = Reserve(0), {"t": names("c", 300)}
    with pytest.raises(OutOfReserve):
        read_sql("select * from t", "duckdb", wide.get, reserve)
    for _ in range(10):
        read_sql("select amount from orders", "duckdb", reserve=reserve)
    assert read_sql("select * from t", "duckdb", wide.get, reserve).columns == wide["t"]


def project(*queries):
    models = [model(f"m{n}", "table", "raw") | {"compiled_code": sql} for n, sql in enumerate(queries)]
    return [*models, model("plain", "table", "raw") | {"compiled_code": "select a from db.main.raw"}]


def test_a_model_that_finds_the_reserve_spent_waits():
    (loaded,) = read(manifest(node("source.p.raw"), *project(doubling(15))), reserve=Reserve(0)).manifests
    assert (list(loaded.unparsed), list(loaded.project.queries)) == (["model.p.m0"], ["model.p.plain"])


def test_a_scoring_run_leaves_costly_models_to_the_background(world, monkeypatch):
    def waiting():
        with world.service.store.read() as db:
            return len(dbt.unparsed(db, "dbt:p"))

    monkeypatch.setattr(columns, "SQL_AT_ONCE", 0)
    Project(world, *project(*[doubling(24)] * 3), data_test("t", "raw", column="b"))("test", "t:fail")
    parse_needed(world.service)
    assert (waiting(), world.holds(inputs_of="plain"), world.holds(inputs_of="m2")) == (2, False, True)
    parse_rest(world.service, rest=0)
    edges = world.call(op.LINEAGE, columns=True).items
    assert (waiting(), [edge.downstream for edge in edges if edge.columns.complete]) == (0, ["db.main.plain"])


def process(query="", inputs=("i",), outputs=("o",)):
    ends = {"inputs": [{"guid": guid} for guid in inputs], "outputs": [{"guid": guid} for guid in outputs]}
    said = {"qualifiedName": "p", "queryText": query, "endTime": 2}
    return {"typeName": "hive_process", "guid": "p", "attributes": said | ends}


@pytest.mark.parametrize(("steps", "has_map"), [(0, False), (200_000, True)])
def test_a_hive_query_that_finds_the_reserve_spent_has_no_map(steps, has_map):
    (entity,) = read(process(doubling(15)), reserve=Reserve(steps)).entities
    assert (entity.workings.columns is not None, len(entity.workings.runs)) == (has_map, 1)


def test_a_pull_shares_one_reserve_and_the_next_reads_what_it_could_not(monkeypatch):
    def pulled(stored):
        def batches(guids, relationships=True):
            found = [process(doubling(12), (), ()) | {"guid": guid} for guid in sorted(guids)]
            return [SimpleNamespace(found=found, absent=[])]

        atlas = Mock(scope="*", definitions=lambda **_: {}, has_type=lambda _: False, read=batches)
        atlas.confirm.return_value = atlas.in_parallel.return_value = []
        pull = Pull(atlas, (), lambda guids: {guid: stored[guid] for guid in guids if guid in stored}, START)
        pull.read_processes(["p", "q"])
        return pull.entities

    prove(doubling(12), "hive", budget=(budget := Budget()))
    monkeypatch.setattr("qss.atlas.pull.Reserve", lambda: Reserve(budget.spent))
    monkeypatch.setattr("qss.sources.atlas.types.Types.withheld", lambda _: [])
    first = pulled({})
    assert [bool(first[guid].workings.columns) for guid in "pq"] == [True, False]
    assert [bool(one.workings.columns) for one in pulled(first).values()] == [True, True]


@pytest.mark.parametrize("query", ["show a;" * 1001, "from t" + " insert overwrite table o select 1" * 201], ids=len)
def test_a_hive_query_that_is_too_costly_to_tell_cleans_nothing(query):
    assert kinds_of_writes(query, Tables()) == {ANY_TABLE: "increment"}


def zipped(text, method):
    with ZipFile(content := io.BytesIO(), "w", method) as archive:
        archive.writestr("a.json", text)
    return content.getvalue()


def owned(owners):
    return event([dataset("a", ownership={"owners": [{}] * owners})])


def run_results(*rows):
    return {"metadata": metadata("run-results", -1), "results": rows}


REFUSED = {
    "8,388,608 characters, with its aliases": lambda: f"a: &a {'x' * 10_000}\nb: [{'*a,' * 1000}]",
    "repeating 100,000 values": lambda: f"a: &a [{'x,' * 1000}]\nb: [{'*a,' * 100}]",
    "1,000,000 values": lambda: f"a: [{'1,' * 1_000_000}]",
    "50 levels": lambda: "a: " + "[" * 100_000,
    "not compressed with deflate": lambda: zipped("{}", ZIP_BZIP2),
    "^it unpacks to more than 30 values": lambda: gzip.compress(json.dumps(owned(100_000)).encode()),
    "a.json: it unpacks to more than 30 values": lambda: zipped(json.dumps(owned(100_000)), ZIP_DEFLATED),
    "or one in 10 characters": lambda: f"[{'{},' * 400_000}{{}}]",
    "an event is limited to 400,000": lambda: event() | {"inputs": [0] * 400_000},
    "a contract is limited to 400,000": lambda: contract(servers=[0] * 400_000),
    "limited to 200,000 nodes": lambda: manifest(model("a")) | {"groups": dict.fromkeys(range(200_001))},
    "load has more than 1,000,000 inputs times outputs": lambda: event(names("i", 1001), names("o", 1000)),
    "p has more than 1,000,000 inputs times outputs": lambda: process("", names("i", 1001), names("o", 1000)),
    "50,000 tests times the datasets": lambda: event(
        [], names("o", 251), test={"tests": [{"name": name, "status": "pass"} for name in names("t", 200)]}
    ),
    "results: is limited to 50,000": lambda: {"run_results": {"id": {"validation_result": {"results": [0] * 50_001}}}},
    "50,000 promises": lambda: contract(
        table={"properties": [{"name": name, "required": True} for name in names("c", 251)]},
        servers=[{"server": "prod", "schema": name} for name in names("s", 200)],
    ),
    "not JSON, YAML, or CSV": lambda: " " * 300_000 + "x",
    "stops after 100 broken lines": lambda: "[] " + "1 " * 1000,
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_limit_is_named(message):
    with pytest.raises(InvalidInput, match=message):
        read(REFUSED[message]())


def test_a_small_file_may_pack_as_tightly_as_it_likes():
    assert len(read(gzip.compress(json.dumps(owned(5_000)).encode())).runs) == 1


def test_dbt_results_cannot_hold_endless_faults_or_timings(monkeypatch):
    row = {"unique_id": "model.p.a", "status": "success", "timing": [{}] * 101}
    assert read(run_results(row)).errors == ["results[0].timing: is limited to 100 items"]
    monkeypatch.setattr("qss.sources.dbt.artifacts.MAX_UNREADABLE", 2)
    assert len(read(run_results({}, {})).errors) == 2
    with pytest.raises(InvalidInput, match="more than 2 of them"):
        read(run_results({}, {}, {}))


def test_tests_times_outputs_are_limited_across_events_but_a_long_run_goes_on(world, monkeypatch):
    def running(at, outputs=(), status=None):
        tests = {"tests": [{"name": "t", "status": status, "severity": "error"}] if status else []}
        return event([], outputs, "RUNNING", at, run="r", test=tests)

    monkeypatch.setattr("qss.service.intake.runs.MAX_CHECKS", 4)
    for at, status in enumerate(["pass"] * 4 + ["fail"], start=-9):
        world.ingest(running(at, ["a"], status))
    assert world.holds("a")
    with pytest.raises(InvalidInput, match="adds more than 4 tests times"):
        world.ingest(running(-1, ["b"]))


def test_a_service_level_finds_its_tables_among_many():
    tables = [{"name": f"s.{name}", "properties": [{"name": f"{name}_id"}]} for name in names("t", 100)]
    elements = "a," * 100 + "S.T1, s.t2.any, t3_id, s.t"
    levels = [("latency", hours, "h") for hours in range(1, 101)]
    (found,) = read(contract(*levels, schema=tables, slaDefaultElement=elements)).contracts
    assert {one.names[0]: len(one.terms) for one in found.subjects if one.terms} == {f"s.t{n}": 100 for n in (1, 2, 3)}


def test_a_claim_is_tried_only_on_other_domains_globs_that_start_like_it(monkeypatch):
    claims = {"a": [f"*.{name}" for name in names("t", 300)], "b": ["b.T7", "c?.*"], "c": ["C1.x"]}
    policy = Policy.model_validate({"domains": {name: {"datasets": some} for name, some in claims.items()}})
    monkeypatch.setattr(conflicts, "glob", glob := Mock(wraps=conflicts.glob))
    assert [problem.split(";")[0] for problem in conflicts.conflicts(policy)] == [
        "domains.b.datasets: 'b.T7' is also claimed by the domain a, with '*.t7'",
        "domains.c.datasets: 'C1.x' is also claimed by the domain b, with 'c?.*'",
    ]
    assert glob.call_count == 3 * 300 + 1


def test_a_file_says_when_its_rest_was_not_read(monkeypatch):
    failure = {"dataset": "a", "checks": checks("F")}
    records = read(json.dumps(failure) + '\n{"a' * 200)
    assert records.errors[-1] == "line 103: reading stops after 100 broken lines, so the rest was not read"
    monkeypatch.setattr(recognise, "MAX_UNREADABLE", 2)
    records = read([failure, 1, 2, 3, 4])
    assert (len(records.results), records.errors[-1][:34]) == (1, "[4]: reading stops after 2 faults,")


@pytest.mark.parametrize("limit", ["MAX_STEPS_PER_NODE", "MAX_EDGES_OF_A_RUN"])
def test_ephemeral_models_cannot_multiply_a_manifest(limit, monkeypatch):
    inputs, outputs = [model(name) for name in names("a", 9)], [model(name, "table", "e") for name in names("b", 9)]
    fan = manifest(*inputs, model("e", "ephemeral", *names("a", 9)), *outputs)
    assert len(read(fan).manifests[0].jobs) == 9
    monkeypatch.setattr(f"qss.sources.dbt.manifest.{limit}", 2)
    with pytest.raises(InvalidInput, match="its ephemeral models"):
        read(fan)


def test_nesting_that_the_parser_just_takes_is_read_or_refused():
    outcomes = set()
    for depth in range(800, 1000, 4):
        deep = json.dumps(validation([expectation(value_set="DEEP")])).replace('"DEEP"', "[" * depth + "]" * depth)
        try:
            outcomes.add(len(read(deep).results))
        except InvalidInput as error:
            outcomes.add("too deeply" in str(error) and "refused")
    assert outcomes == {1, "refused"}


def test_a_gx_suite_that_cannot_be_read_loses_no_later_one():
    early, good = validation([expectation()], at=48), validation([expectation(success=False)])
    records = read({"validation_results": [early, good]})
    assert (len(records.errors), [check.status for one in records.results for check in one.checks]) == (1, ["failed"])


def test_a_source_that_calls_itself_ephemeral_is_still_a_dataset():
    (loaded,) = read(manifest(node("source.p.raw", config={"materialized": "ephemeral"}))).manifests
    assert [one.name for one in loaded.datasets] == ["db.main.raw"]


def test_a_time_with_too_many_digits_is_not_a_time():
    with pytest.raises(InvalidInput, match="is not a time"):
        read(event() | {"eventTime": "2026-01-05T06:" + "9" * 40})
    with pytest.raises(ValueError, match=r"^$"):
        readings("2026-01-05T06:" + "9" * 40)
