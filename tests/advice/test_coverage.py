"""Which checks to add next."""

import os
from random import Random

import pytest

from qss.advice.coverage import reach
from qss.advice.coverage.strength import Strength, strength_of
from qss.documents import operations as op
from qss.model.columns import column_map, packed
from qss.model.errors import NotFound
from qss.model.records import Check, Dataset, Job
from qss.service.advice import coverage as use_case
from tests import events
from tests.advice.coverage_reference import Plan, ranking
from tests.artifacts import manifest, model, node
from tests.batches import profile
from tests.events import changed, event, mapped, schema
from tests.sources.test_atlas_builds import hive_process
from tests.world import new_process, qss, qss_json


def define(world, columns, maps):
    """`maps` are as in a `Plan`."""
    datasets = [Dataset("test", name, columns=",".join(its) or None) for name, its in columns.items()]
    jobs = [
        Job("test", f"{up} {down}", [up], [down], columns=pairs and packed({up: column_map(pairs, complete=True)}))
        for (up, down), pairs in maps.items()
    ]
    world.store(datasets=datasets, jobs=jobs)


def flows(world, *chains):
    """Each chain is like `a.t:x > b.t:y > c.t:*`, where `*` is a filter. A dataset has the columns that are named."""
    columns, maps = {}, {}
    for chain in chains:
        places = [tuple(place.split(":")) for place in chain.split(" > ")]
        for at, (dataset, column) in enumerate(places):
            columns.setdefault(dataset, set()).update({column} - {"*"})
            if at:
                maps.setdefault((places[at - 1][0], dataset), []).append((places[at - 1][1], column))
    define(world, columns, maps)


def check(column, kind="accepted_values", status="passed", **fields):
    return {"name": f"{kind} {column}", "type": kind, "columns": [column] if column else [], "status": status} | fields


def ranked(world, **query):
    return [(f"{one.dataset}:{one.column}", one.protects) for one in world.call(op.COVERAGE, **query).items]


def test_a_column_counts_only_what_the_earlier_ones_leave(world):
    flows(world, "a.raw:x > a.stg:x > a.int:x > a.mart:x", "a.raw:y > a.stg:y", "a.raw:unread")
    assert ranked(world)[:4] == [("a.raw:x", 4), ("a.raw:y", 2), ("a.raw:unread", 1), ("a.stg:x", 0.3)]
    first, *_, copy = world.call(op.COVERAGE, limit=4).items
    assert (first.reaches, first.examples, first.by_table) == (4, ["a.int", "a.mart", "a.stg"], False)
    assert (copy.reaches, copy.lowered) == (3, "suggested_above")


def test_a_check_on_one_input_leaves_the_faults_of_another(world):
    flows(world, "a.pay:amount > a.sum:total > a.mart:total", "a.fx:rate > a.sum:total")
    assert ranked(world)[:2] == [("a.fx:rate", 3), ("a.pay:amount", 3)]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("accepted_values", [("a.raw:x", 2), ("a.mart:x", 0.1)]), ("not_null", [("a.raw:x", 3), ("a.mart:x", 0.1)])],
)
def test_only_a_full_check_stops_a_fault_from_further_up(world, kind, expected):
    flows(world, "a.raw:x > a.stg:x > a.mart:x")
    world.result("a.stg", [check("x", kind)])
    assert ranked(world) == expected


def test_no_check_of_a_column_stops_a_fault_in_a_join_key(world):
    flows(world, "a.raw:key > a.stg:*", "a.raw:x > a.stg:x > a.mart:x")
    world.result("a.stg", [check("x")])
    assert ranked(world)[:2] == [("a.raw:key", 3), ("a.raw:x", 2)]


def test_a_join_key_that_is_also_selected_is_not_suggested_twice(world):
    flows(world, "a.raw:key > a.stg:*", "a.stg:key", "a.stg:new")
    assert ranked(world) == [("a.raw:key", 2), ("a.stg:new", 1), ("a.stg:key", 0.1)]


def test_a_name_that_several_inputs_may_have_is_unconfirmed_and_a_schema_rules_it_out(world):
    reads = [("x", "x"), ("y", "y")]  # as of `select x, y from a join b`
    define(world, {"a.known": "x", "a.bare": "", "b.t": "xy"}, {("a.known", "b.t"): reads, ("a.bare", "b.t"): reads})
    found = [(one.dataset, one.column, one.confirmed) for one in world.call(op.COVERAGE, domain="a").items]
    assert found == [("a.bare", "x", False), ("a.bare", "y", False), ("a.known", "x", True)]


JOIN = """select o.amount * 2 as twice, c.name, current_date as seen, sum(o.fee) as fees from {0}.orders o
    join {0}.customers as c on o.customer = c.id group by 1, 2, 3 having fees > 0"""


def by_dbt(sql):
    joined = model("joined", "table", "orders") | {"compiled_code": sql.format("db.main")}
    joined["depends_on"]["nodes"] = ["source.p.orders", "source.p.customers"]
    document = manifest(node("source.p.orders"), node("source.p.customers"), joined)
    document["metadata"]["adapter_type"] = "duckdb"
    return document


def by_atlas(sql):
    query = f"create table mart.joined as {sql.format('raw')}"
    return {"entities": hive_process(query, inputs="raw.orders raw.customers", outputs="mart.joined")}


@pytest.mark.parametrize("document", [by_dbt, by_atlas])
def test_an_alias_in_a_readers_sql_is_never_taken_for_a_column(world, document):
    world.call(op.COVERAGE)
    world.ingest(document(JOIN))
    of_inputs = [one for one in world.call(op.COVERAGE).items if "joined" not in one.dataset]
    assert sorted(one.column for one in of_inputs) == ["amount", "customer", "fee", "id", "name"]
    assert all(one.confirmed for one in of_inputs)


def test_an_input_has_the_columns_in_its_readers_events_though_their_maps_are_not_complete(world):
    for at, names in enumerate(["x", "xy"], -9):
        output = mapped("b.t", *(f"a.raw:{name}>{name}" for name in names), indirect=False)
        world.ingest(event([events.dataset("a.raw", schema=schema(*names))], [output], at=at))
        assert [one.column for one in world.call(op.COVERAGE, domain="a").items] == [*names]


def test_with_no_maps_it_goes_by_table_and_says_so(world):
    world.edges("a.raw > a.stg > a.int > a.mart", "b.raw > b.mart")
    profile(world, "a.raw")
    items = world.call(op.COVERAGE, limit=4).items
    assert [(one.dataset, one.column, one.protects, one.lowered) for one in items] == [
        ("a.raw", "x", 4, None),
        ("b.raw", None, 2, None),
        ("a.raw", "y", 1.3, "same_table"),
        ("a.stg", None, 0.3, "suggested_above"),
    ]
    assert all(one.by_table for one in items)


def test_exposures_and_critical_datasets_weigh_ten_times_and_an_exposure_gets_no_advice(world):
    board = node("exposure.p.board", "model.p.sales")
    world.ingest(manifest(model("sales"), exposures={board["unique_id"]: board}))
    world.edges("a.big > a.one > a.two", "b.raw > b.ledger")
    world.policy("domains: {b: {critical: [b.ledger]}}")
    assert ranked(world)[:3] == [("b.raw:None", 11), ("db.main.sales:None", 11), ("a.big:None", 3)]
    assert not any("board" in name for name, _ in ranked(world))


@pytest.mark.parametrize(
    ("its_check", "reason"),
    [
        (check("x", "expect_column_to_exist"), "not_of_values"),
        (check("x", weight=0), "weightless"),
        (check("x", severity="info"), "weightless"),
        (check("x", status="skipped"), "skipped"),
        (check("x", rows_checked=0), "no_rows"),
    ],
)
def test_a_check_that_no_value_can_fail_protects_nothing(world, its_check, reason):
    world.result("a.t", [its_check, check("y"), check(None, "expect_table_row_count_to_be_between")])
    assert [(one.column, one.idle_checks) for one in world.call(op.COVERAGE).items] == [("x", [reason])]


def test_a_check_that_is_switched_off_retired_or_stale_protects_nothing(world):
    flows(world, "a.t:off", "a.t:retired", "a.t:old", "a.t:new")
    world.result("a.t", [check("old")], suite="old")
    world.wait("6d")
    world.result("a.t", [check("off"), check("new")])
    world.result("a.t", [check("retired")], suite="trial")
    assert ranked(world) == []
    world.wait("2d")
    assert ranked(world) == [("a.t:old", 1)]
    world.retire("a.t", suite="trial")
    world.policy("defaults: {checks: [{check: '* off', enabled: false}]}")
    assert ranked(world) == [("a.t:off", 1), ("a.t:old", 1), ("a.t:retired", 1)]


@pytest.mark.parametrize(
    ("kind", "columns", "strength"),
    [
        ("expect_column_values_to_be_of_type", ["x"], Strength.NONE),
        ("expect_table_columns_to_match_set", [], Strength.NONE),
        ("equal_rowcount", [], Strength.NONE),
        ("has rows", [], Strength.NONE),
        ("table is not empty", [], Strength.NONE),
        ("id is not empty", [], Strength.BASIC),
        ("x exists", ["x"], Strength.NONE),
        ("not_null_orders_x", ["x"], Strength.BASIC),
        ("assert_totals_agree", [], Strength.BASIC),
        ("unique_combination_of_columns", ["x", "y", "z"], Strength.BASIC),
        ("relationships", ["x"], Strength.FULL),
        ("expect_compound_columns_to_be_unique", ["x", "y"], Strength.FULL),
        ("expect_column_values_to_be_between", ["type"], Strength.FULL),
        ("row_count is positive", ["row_count"], Strength.FULL),
        ("accepted_values_orders_data_type", ["data_type"], Strength.FULL),
    ],
)
def test_a_checks_strength_follows_from_its_kind_and_not_from_its_columns_names(kind, columns, strength):
    assert strength_of(Check(kind, tuple(columns), "passed")) is strength


def test_dropped_retired_and_opted_out_datasets_get_no_advice(world):
    world.edges("hr.people > a.live > a.retired")
    world.ingest([event(["db/a.gone"], at=-3), event([], [changed("db/a.gone", "DROP")], job="drop", at=-2)])
    world.retire("a.retired")
    world.policy("domains: {hr: {scoring: false}}")
    answer = world.call(op.COVERAGE)
    assert [(one.dataset, one.protects) for one in answer.items] == [("a.live", 1)]
    assert [one.dataset for one in answer.unowned] == ["a.live"]


def test_a_domain_gets_its_own_columns_ranked_by_what_they_reach_anywhere(world):
    flows(world, "sales.raw:x > risk.stg:x > aml.mart:x")
    assert ranked(world, domain="RISK") == [("risk.stg:x", 2)]
    with pytest.raises(NotFound, match="did you mean 'risk'"):
        ranked(world, domain="rsk")


def test_a_newer_profile_brings_its_columns(world):
    profile(world, "a.t")
    assert ranked(world) == [("a.t:x", 1), ("a.t:y", 1)]
    profile(world, "a.t", Zone=0.0)
    assert ranked(world) == [("a.t:x", 1), ("a.t:y", 1), ("a.t:zone", 1)]


def test_datasets_with_no_owner_come_by_what_is_below_them(world):
    world.edges("z.raw > owned.stg > a.mart")
    world.policy("domains: {owned: {owners: [team@example.com]}}")
    assert [(one.dataset, one.weight) for one in world.call(op.COVERAGE).unowned] == [("z.raw", 3), ("a.mart", 1)]


def test_a_check_has_never_passed_if_no_stored_result_is_a_real_pass(world):
    for day in range(12):
        once = check("x", status="passed" if day == 10 else "failed")
        on_no_rows = check("y", status="failed") if day else check("y", rows_checked=0)
        world.result("a.t", [once, on_no_rows, check("z", status="skipped"), check("sound")])
    never = world.call(op.COVERAGE).never_passed
    assert [(one.columns, one.status) for one in never] == [(["y"], "failed"), (["z"], "skipped")]


def test_pages_continue_one_ranking_and_end_at_its_limit(world, monkeypatch):
    flows(world, "a.raw:x > a.stg:x > a.mart:x", "a.raw:y > a.stg:y")
    assert ranked(world, limit=2) + ranked(world, offset=2) == ranked(world)
    monkeypatch.setattr(use_case, "MOST_RANKED", 3)
    pages = [world.call(op.COVERAGE, offset=offset, limit=2) for offset in (0, 2, 4)]
    assert [(len(page.items), page.next_offset, page.total) for page in pages] == [
        (2, 2, 5),
        (1, None, 5),
        (0, None, 5),
    ]


def test_an_empty_store_has_nothing_to_check(world):
    assert world.call(op.COVERAGE).total == 0


def test_the_command_prints_an_array_or_all_three_lists(world, server):
    world.edges("a.raw > a.mart")
    world.result("a.mart", [check("x", status="failed")])
    assert [(one["dataset"], one["column"], one["protects"]) for one in qss_json("coverage")] == [("a.raw", None, 2)]
    assert qss_json("coverage", "--full")["never_passed"][0]["dataset"] == "a.mart"
    text = qss("coverage").stdout
    assert all(words in text for words in ("by table", "nobody owns (2)", "never passed (1)", "2 datasets may have"))


def random_plan(chance):
    """With cycles, diamonds, filters, edges with no map and datasets with no known columns."""
    names = [f"{chance.choice('ab')}.t{number}" for number in range(chance.randint(2, 9))]
    plan = Plan({name: chance.sample("wxyz", chance.randint(0, 4)) for name in names})
    for _ in range(chance.randint(1, 2 * len(names))):
        edge = sorted(chance.choices(names, k=2), key=names.index, reverse=chance.random() < 0.1)
        read, fed = (plan.columns[name] for name in edge)
        plan.maps[tuple(edge)] = None
        if read and fed and chance.random() < 0.8:
            pairs = [(column, chance.choice(fed)) for column in chance.choices(read, k=3)]
            filters = {column for column, _ in pairs if chance.random() < 0.1}
            plan.maps[tuple(edge)] = [(column, "*" if column in filters else to) for column, to in pairs]
    plan.critical = {name for name in names if chance.random() < 0.15}
    return plan


@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_HISTORIES", "25"))))
def test_the_ranking_is_that_of_the_naive_reference_as_checks_and_lineage_change(world, seed, monkeypatch):
    monkeypatch.setattr(reach, "_BITS_AT_ONCE", 4)
    chance = Random(seed)
    plan = random_plan(chance)
    world.policy(f"defaults: {{critical: {sorted(plan.critical)}}}")
    define(world, plan.columns, plan.maps)
    for _ in range(3):
        for dataset in chance.sample([*plan.columns], 2):
            kinds = {name: chance.choice(["unique", "unique", "not_null", "column_exists"]) for name in "wxyz"}
            kinds = {name: kinds[name] for name in plan.columns[dataset] if chance.random() < 0.6}
            if kinds:
                plan.checks = {column: kind for column, kind in plan.checks.items() if column[0] != dataset}
                plan.checks |= {(dataset, name): kind for name, kind in kinds.items()}
                world.result(dataset, [check(name, kind) for name, kind in kinds.items()])
        if chance.random() < 0.5:
            plan.maps[edge := tuple(chance.sample([*plan.columns], 2))] = None
            define(world, {}, {edge: None})
        domain = chance.choice([None, chance.choice([*plan.columns])[0]])
        answer = world.call(op.COVERAGE, domain=domain)
        found = [(one.dataset, one.column, one.reaches, one.protects, one.by_table) for one in answer.items]
        assert [one.protects for one in answer.items] == sorted((one.protects for one in answer.items), reverse=True)
        assert found == list(ranking(plan, {name for name in plan.columns if domain in (None, name[0])}))
    assert new_process(world).call(op.COVERAGE, domain=domain) == answer
