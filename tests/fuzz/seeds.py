"""Good input of each format, for the fuzzer to start from."""

import json

import yaml

from tests.artifacts import data_test, manifest, model, node, run_results
from tests.events import asserted, changed, dataset, event, job
from tests.gx_documents import expectation, validation
from tests.sources.documents import DOCUMENTS, TIME
from tests.sources.sql import examples
from tests.sources.sql.test_sql import MAPS
from tests.sources.test_faulty_items import in_atlas
from tests.sources.test_odcs import contract
from tests.world import checks


def _compiled(one, sql):
    return one | {"compiled_code": sql, "raw_code": sql, "checksum": {"checksum": sql}}


def _dbt():
    project = manifest(
        node("source.p.s", freshness={"error_after": {"count": 1}}, tags=["critical"]),
        node("source.p.raw", meta={"domain": "a", "owner": "o"}),
        _compiled(model("m", "incremental", "raw", unique_key="a", group="g"), "select a, b from db.main.raw"),
        model("e", "ephemeral", "m"),
        _compiled(model("v", "view", "e", **{"post-hook": [{"sql": "grant x"}]}), "select * from db.main.m"),
        _compiled(model("h", "snapshot", "v"), "select a from db.main.v"),
        data_test("t", "m", "raw", column="a", arguments={"model": "ref('m')"}, meta={"gating": True}),
        at=-2,
        exposures={"exposure.p.x": node("exposure.p.x", "model.p.v", owner={"email": "x@example.com"})},
        groups={"group.p.g": {"name": "g", "owner": {"name": "o"}}},
    )
    project["metadata"]["adapter_type"] = "duckdb"
    timing = [{"name": "execute", "started_at": TIME, "completed_at": TIME}]
    row = {"timing": timing, "failures": 2, "relation_name": "db.main.m", "compiled_code": "select 1 from db.main.m"}
    built = run_results({"model.p.m": "success", "test.p.t": "fail"}, at=-1, **row)
    built["args"] = {"which": "build", "target": "prod", "empty": False, "full_refresh": False, "sample": None}
    fresh = run_results({"source.p.s": "error"}, at=-1, kind="sources", max_loaded_at=TIME)
    return [DOCUMENTS["manifest"], DOCUMENTS["run results"], project, built, fresh]


def _openlineage():
    subset = {"outputCondition": {"partitions": [{"dimensions": {"day": 1}}], "locations": ["/t/day=1"]}}
    described = dataset(
        "s3://lake/t",
        subset=subset,
        tags={"tags": [{"key": "k", "value": "v"}]},
        ownership={"owners": [{"name": "o"}]},
        datasetType={"datasetType": "VIEW"},
        dataQualityMetrics={"rowCount": 0},
        lineage={"inputs": [dataset("a.t")], "fields": {"x": {"inputs": [{"type": "JOB"}]}}},
    )
    of_spark = event([asserted("a.t", True)], [changed("b.t", "OVERWRITE")], at=-1, parent={"run": {"runId": "p"}})
    of_spark["job"]["facets"] = {
        "jobType": {"integration": "SPARK", "processingType": "BATCH"},
        "sql": {"query": "insert overwrite table b.t partition (day='1') select x from a.t"},
    }
    alone = {"eventTime": TIME, "dataset": described}
    return [DOCUMENTS["openlineage"], job("b.t", "a.t:x>y", at=-2), event(["a.t"], [described]), of_spark, alone]


def _odcs():
    rule = {"name": "r", "metric": "nullValues", "mustBe": 0}
    column = {"name": "x", "primaryKey": True, "quality": [rule], "logicalTypeOptions": {"minimum": 0}}
    table = {"physicalName": "t", "properties": [column, {"name": "y", "items": {"unique": True}}], "quality": [rule]}
    servers = [{"server": "prod", "schema": "a"}]
    levels = ("latency", "P1D"), ("freshness", 1, "y"), ("minTrustScore", "90%")
    return [DOCUMENTS["contract"], contract(*levels, table=table, servers=servers, slaDefaultElement="t.x")]


def _policy():
    rules = {
        "aliases": {"a.t": ["other.t"]},
        "rewrite": [{"match": "postgres://db/*", "to": "*@c"}],
        "freshness": {"a.*": "6h"},
        "built_within": "1d",
        "ignore_edges": [{"upstream": "x.*", "downstream": "b.?"}],
        "checks": [{"dataset": "s3://lake/t/day=*", "check": "c*", "pass_percent": 50, "weight": 2}],
        **dict.fromkeys(["stale_after", "partition_window", "clear_after", "remind_after", "echo_window"], "1h"),
    }
    return [DOCUMENTS["policy"], {"defaults": rules, "domains": {"a": {"datasets": ["a.*"], "critical": True}}}]


def _results():
    counted = {"rows_checked": 9, "rows_failed": 1, "weight": 2, "loaded_at": TIME, "ran_at": TIME, "also_reads": "b.t"}
    result = {"dataset": "a.t", "run": "r", "data_source": "d", "checks": [checks("F")[0] | counted]}
    of_gx = validation([expectation(False, result={"element_count": 2, "unexpected_count": 1}, mostly=0.5)])
    return [DOCUMENTS["result"], result, DOCUMENTS["gx"], {"run_results": {"id": {"validation_result": of_gx}}}]


DOCUMENTS_BY_FORMAT = {
    "dbt": _dbt(),
    "openlineage": _openlineage(),
    "odcs": _odcs(),
    "policy": _policy(),
    "results": _results(),
    "atlas": [DOCUMENTS["atlas"], {"entity": in_atlas(json.dumps(checks("F")))}],
}
QUERIES = [*MAPS, *examples.CORE]


def seeds(kind):
    if kind == "sql":
        return [bytes([number]) + sql.encode() for number, sql in enumerate(QUERIES[:256])]
    if kind == "csv":
        return [b"upstream,downstream\na.t,b.t\n", b'Title\r\n\r\nUpstream;Downstream;x\r\n"a;t";b.t;\r\n# note\r\n']
    documents = [json.dumps(document) for document in DOCUMENTS_BY_FORMAT[kind]]
    in_yaml = [yaml.safe_dump(json.loads(text)) for text in documents if kind in ("odcs", "policy", "results")]
    return [text.encode() for text in documents + in_yaml]
