import json
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qss.documents import operations as op
from qss.model.errors import InvalidInput, TooLarge
from qss.model.limits import MAX_BYTES, MAX_CHECKS
from qss.model.times import parse_time
from qss.sources.context import Context
from qss.sources.recognise import read
from tests.gx_documents import expectation, suite_result
from tests.world import START, checks

EDGES = [("sales.orders", "risk.exposure"), ("risk.exposure", "aml.büro")]
CLEAN = "upstream,downstream\nsales.orders,risk.exposure\nrisk.exposure,aml.büro\n"
RESULT = {"dataset": "a", "time": "2026-01-05T06:00:00Z", "checks": [{"name": "x", "status": "failed", "gating": True}]}


def records(content):
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    return read(content.encode() if isinstance(content, str) else content, Context(START))


def with_check(**fields):
    return RESULT | {"checks": [RESULT["checks"][0] | fields]}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", " | "),
        "Lineage of the bank, January,\n,\n" + CLEAN.replace("\n", "\n,\n\n") + "# the end\n",
        "[draft] lineage\n" + CLEAN,
        CLEAN + "upstream,downstream\n",
        'Job, "Downstream" ,UPSTREAM\nload,risk.exposure, sales.orders ,\n"a,b","aml.büro",risk.exposure',
        [{"upstream": up, "downstream": down} for up, down in EDGES],
        {"edges": [{"Upstream": [up], "Downstream": down, "job": "x"} for up, down in EDGES]},
        "\n".join(json.dumps({"upstream": up, "downstream": down}) for up, down in EDGES),
        "# lineage\n" + "".join(f"- upstream: {up}\n  downstream: {down}\n" for up, down in EDGES),
        "[" + ", ".join(f"{{upstream: {up}, downstream: {down}}}" for up, down in EDGES) + "]",
    ],
)
def test_lineage_as_people_save_it(content):
    assert records(content).edges == EDGES


@pytest.mark.parametrize(
    "document",
    [
        [RESULT],
        {"results": [RESULT]},
        RESULT | {"suite": None, "partition": "", "tool": "soda"},
        {"Dataset": " a ", "TIME": RESULT["time"], "Checks": [{"Name": "x", "Status": " FAIL", "Gating": "yes"}]},
        with_check(gating=None, meta={"qss": {"gating": True}}),
        "dataset: a\ntime: 2026-01-05 06:00:00\nchecks:\n  - {name: x, status: failed, gating: true}\n",
        *(
            RESULT | {"time": time}
            for time in (
                "2026-01-05 06:00",
                "2026-01-05T07:00:00+01:00",
                "20260105T060000Z",
                "2026/01/05 06:00 UTC",
                "5 Jan 2026 6:00 AM",
                "Mon, 05 Jan 2026 06:00:00 GMT",
                1767592800,
                1767592800000,
            )
        ),
    ],
)
def test_a_result_as_people_type_it(document):
    assert records(document).results == records(RESULT).results


def test_checks_of_one_name_on_other_columns_are_other_checks(world):
    listed = [
        {"name": "filled", "status": "failed", "columns": "a"},
        {"name": "filled", "status": "passed", "columns": ["b"]},
    ]
    world.result("t", listed)
    assert (world.show("t").cqs, world.show("t").losses[0].cause) == (50, "filled (a)")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        (b"upstream,downstream\na,b\xfc\n", "line 2: not UTF-8"),
        ("from,to\na,b\n", "CSV with the header `upstream,downstream`"),
        (CLEAN + "a,\n", "line 4: downstream must not be empty"),
        (CLEAN + "a,b,c\n", "line 4: more cells than the header"),
        (CLEAN + 'a,"b\nc,d\n', "line 4: not valid CSV"),
        (CLEAN + "a\0,b\n", "line 4: upstream holds a NUL"),
        (CLEAN + "a," + "b" * 1001, "longer than 1,000"),
        ([{"upstream": "a"}], r"\[0\].downstream: is missing"),
        ('{"dataset": "a",\n "checks": [}', "line 2, column 13: not valid JSON"),
        (with_check(status="bad"), r"checks\[0\].status: must be 'passed'"),
        ({"checks": []}, "names no dataset"),
        ({"dataset": "a"}, "checks: is missing"),
        (RESULT | {"time": "01/02/2026"}, "time: '01/02/2026' could be more than one date"),
        (RESULT | {"time": "06:00"}, "could be more than one date"),
        (RESULT | {"time": "2026-01-05 06:00 XYZ"}, "is not a time"),
        (RESULT | {"time": "0001-01-01T00:00+09:00"}, "is not a time"),
        (RESULT | {"partiton": "mon"}, "did you mean 'partition'"),
        (with_check(gatting=True), r"checks\[0\]: unknown key 'gatting'; did you mean 'gating'"),
        (with_check(is_gating=True), "did you mean 'gating'"),
        (RESULT | {"gating": True}, "did you mean 'gating', on a check"),
        (with_check(Status="passed"), "'status' is given twice"),
        (json.dumps(RESULT).replace('"gating"', '"status": "passed", "gating"'), "'status' is given twice"),
        (with_check(weight=-1), "weight: must be greater than or equal to 0"),
        (with_check(weight=float("nan")), "weight"),
        (with_check(rows_checked=1, rows_failed=2), "rows_failed is more than rows_checked"),
        ({"hello": 1}, "top level: expected a GX result"),
        ("domains: {a: {}}", "this is a policy"),
        ("a: !!python/object:os.system x", "line 1: YAML tags"),
        ("dataset: a\ntime: !!timestamp 2020-01-01\nchecks: []", "line 2: YAML tags"),
        ("a: &a [*a]", "holds itself"),
    ],
)
def test_bad_input_is_one_line_with_the_place_and_the_cause(content, message):
    with pytest.raises(InvalidInput, match=message) as raised:
        records(content)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    "make",
    [
        lambda: b" " * (MAX_BYTES + 1),
        lambda: "[" * 100_000,
        lambda: "[" + "9" * 100_000 + "]",
        lambda: "a: " + "[" * 60 + "]" * 60,
        lambda: "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
    ],
)
def test_input_past_a_limit_is_refused(make):
    with pytest.raises(TooLarge):
        records(make())


def test_a_result_with_too_many_checks_is_refused():
    with pytest.raises(InvalidInput, match="limited to 50,000"):
        records(RESULT | {"checks": checks("p") * (MAX_CHECKS + 1)})


def test_a_fault_costs_no_result_beside_it(world):
    report = world.ingest([RESULT, {"upstream": "a", "downstream": "b"}, {"dataset": "c", "checks": 7}])
    assert (report.results, report.edges, report.errors) == (1, 1, ["file: [2].checks: must be a list"])


def test_a_fault_among_edges_alone_stores_none_of_them(world):
    with pytest.raises(InvalidInput, match=r"^file: \[1\]"):
        world.ingest([{"upstream": "a", "downstream": "b"}, {"upstream": "c"}])
    assert world.call(op.DATASETS).total == 0


junk = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)
WHOLE = [
    with_check(columns=["a"], weight=1, rows_checked=1, meta={}) | {"suite": "s", "partial": False},
    {"upstream": "a", "downstream": "b"},
    {"run_results": {"k": suite_result(expectation(result={"element_count": 1}), batch_spec={"path": "p"})}},
]


def damage(document, data):
    keys = list(document) if isinstance(document, dict) else range(len(document)) if isinstance(document, list) else []
    if not keys or data.draw(st.integers(0, 5)) == 0:
        return data.draw(junk)
    key, copy = data.draw(st.sampled_from(keys)), document.copy()
    copy[key] = damage(document[key], data)
    return copy


@settings(derandomize=True, deadline=None, max_examples=1500)
@given(document=st.sampled_from(WHOLE), data=st.data())
def test_a_damaged_document_is_read_or_refused_and_never_crashes(document, data):
    try:
        found = records(json.dumps(damage(document, data)))
    except InvalidInput as error:
        found = error
    assert str(found)


@pytest.mark.filterwarnings("ignore")
def test_threads_that_read_times_refuse_an_unknown_zone_and_leave_the_warning_filters_alone():
    def parsed(text):
        with suppress(ValueError):
            return parse_time(text)

    parse_time("5 Jan 2026")  # an import may add a filter
    filters, interval = list(warnings.filters), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            times = set(pool.map(parsed, ["5 Jan 2026 06:00 XYZ"] * 2000))
    finally:
        sys.setswitchinterval(interval)
    assert (times, warnings.filters) == ({None}, filters)


def test_a_result_has_one_id_however_its_checks_are_spelt(world):
    tidy = {"name": "c", "status": "failed", "columns": ["id"], "severity": "warning", "rows_checked": 5}
    untidy = {"Name": " c", "status": "FAIL", "column": "id", "severity": "Warning", "rows_checked": "5", "type": ""}
    report = world.ingest([{"dataset": "a", "time": world.now, "checks": [check]} for check in (tidy, untidy)])
    assert (report.results, report.duplicates) == (1, 1)
