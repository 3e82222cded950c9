"""A good document of each format, and the odd values that tests put into them."""

import yaml

from tests.artifacts import manifest, node, run_results
from tests.events import asserted, changed, column_checks, event, linked, mapped
from tests.test_docs import blocks
from tests.world import hours

TIME = str(hours(-1))
MODEL = node(
    "model.p.m",
    "source.p.s",
    compiled_code="select a from db.main.s",
    config={"materialized": "table", "unique_key": "a"},
)
TEST = node("test.p.t", "model.p.m", column_name="a", test_metadata={"name": "unique", "kwargs": {"model": "ref('m')"}})
MANIFEST = manifest(node("source.p.s", freshness={"warn_after": {"count": 1}}), MODEL, TEST)
TABLE = {"typeName": "hive_table", "guid": "-1", "attributes": {"qualifiedName": "a.t@c", "owner": "o"}}
COLUMN = {"typeName": "hive_column", "uniqueAttributes": {"qualifiedName": "a.t.x@c"}}
RUN = {"queryText": "insert into a.u select x from a.t", "startTime": 1, "endTime": 2}
OUTCOME = {
    "success": False,
    "expectation_config": {
        "type": "expect_x",
        "kwargs": {"column": "a", "row_condition": "b"},
        "meta": {"qss": {"weight": 2}},
    },
    "result": {"element_count": 2, "unexpected_count": 1},
    "exception_info": {"raised_exception": False},
}
DOCUMENTS = {
    "result": {"dataset": "a.t", "time": TIME, "partition": "p", "checks": column_checks("x:F y:p")},
    "edges": [{"upstream": ["a.t", "a.u"], "downstream": "b.t"}],
    "gx": {
        "success": False,
        "results": [OUTCOME],
        "meta": {"run_id": {"run_time": TIME}, "batch_spec": {"table_name": "t"}},
    },
    "openlineage": event(
        [asserted("a.t", False), linked("a.u", "s3://b/u")],
        [mapped("b.t", "a.t:x>y", "a.t:k>*"), changed("b.new", "RENAME", "b.old")],
        test={"tests": [{"name": "t", "status": "fail"}]},
    ),
    "manifest": MANIFEST,
    "run results": run_results(
        {"test.p.t": "fail", "model.p.m": "success"}, failures=1, timing=[{"name": "execute", "completed_at": TIME}]
    )
    | {"args": {"which": "build"}},
    "atlas": {
        "entities": [
            TABLE,
            {
                "typeName": "hive_process",
                "guid": "-2",
                "attributes": {
                    "qualifiedName": "p",
                    "inputs": [{"guid": "-1"}],
                    "outputs": [{"uniqueAttributes": {"qualifiedName": "a.u@c"}}],
                    **RUN,
                },
            },
            {"typeName": "hive_process_execution", "attributes": {"process": {"guid": "-2"}, **RUN}},
            {
                "typeName": "hive_column_lineage",
                "attributes": {"query": {"guid": "-2"}, "inputs": [COLUMN], "outputs": [COLUMN]},
            },
        ]
    },
    "contract": yaml.safe_load(blocks("docs/reference/formats.md", "yaml")[0]),
    "policy": yaml.safe_load(blocks("docs/reference/policy.md", "yaml")[0]),
}
ODD = [
    None,
    True,
    -1,
    0,
    1.5,
    2**70,
    1e308,
    "",
    " ",
    "*",
    "\0",
    "\ud800",
    "é" * 1001,
    "9999-12-31",
    "0001-01-01T00:00+05:00",
    [],
    [[]],
    [None],
    {},
    {"": {}},
]
MARKS = [*"\"',;\t|\r\n\0()*.-: ", "\ufeff", "é", "9" * 40, "select ", " as ", "e999", "\u0663"]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])
