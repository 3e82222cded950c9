"""A renamed model keeps its history and its verdict. tests/integration/test_dbt_renames.py has real dbt."""

import re
from textwrap import dedent

import pytest

from qss.documents import operations as op
from qss.model.errors import InvalidInput
from qss.store.outcomes import scoring
from tests.artifacts import Project, data_test, manifest, model, node
from tests.world import codes, new_process

ORDERS = "select id, amount, status, placed_at from {{ source('s', 'raw') }}"


def sql(name, code, kind="table", alias=None, **config):
    parents = re.findall(r"ref\('(\w+)'\)", code) or ["raw"]
    return model(name, kind, *parents, **config) | {
        "raw_code": code,
        "checksum": {"checksum": code},
        "alias": alias or name,
    }


def shop(orders="orders", mart="mart", code=ORDERS, **config):
    return [
        sql(orders, code, **config),
        sql(mart, f"select id, sum(amount) as total from {{{{ ref('{orders}') }}}} group by 1"),
        sql("other", "select count(*) as n from {{ source('s', 'raw') }}"),
        data_test(f"not_null_{orders}_id", orders),
    ]


def change(dbt, *nodes):
    """Parse the project with these nodes. Returns the notices, as one text."""
    dbt.nodes[1:] = nodes
    dbt.world.wait("1h")
    said = manifest(*dbt.nodes)
    said["metadata"] |= {"generated_at": dbt.world.now, "invocation_id": str(dbt.world.now)}
    return "\n".join(dbt.world.ingest(said).notices)


def held(world, *names):
    """A process that has followed each change and a new one must agree."""
    found = world.held(*names)
    assert new_process(world).held(*names) == found
    return found


def results(world, name):
    entries = world.call(op.HISTORY, id=name, kind="result").items
    return [f"{check.name} {check.status}" for one in reversed(entries) for check in one.checks]


def incidents(world):
    world.score()
    return {one.id: (one.dataset, one.state) for one in world.call(op.INCIDENTS).items}


@pytest.fixture
def dbt(world):
    """Its `orders` passed, went bad, and was read by `mart` before it was tested."""
    world.policy("defaults: {clear_after: 0s}")
    dbt = Project(world, *shop())
    dbt("build", "orders:success not_null_orders_id:pass mart:success other:success")
    dbt("build", "orders:success mart:success not_null_orders_id:fail")
    assert incidents(world) == {1: ("db.main.orders", "open")}
    return dbt


@pytest.mark.parametrize(
    ("nodes", "name", "table", "mart"),
    [
        pytest.param(shop("sales"), "sales", "sales", "mart", id="file"),
        pytest.param(shop(alias="sales"), "orders", "sales", "mart", id="alias"),
        pytest.param(shop("sales", alias="orders"), "sales", "orders", "mart", id="same table"),
        pytest.param(shop("sales", "totals"), "sales", "sales", "totals", id="chain"),
        pytest.param(shop("sales", code=ORDERS.replace("id,", "id, tax,")), "sales", "sales", "mart", id="edited"),
        pytest.param(
            shop("sales", code="select 1", meta={"renamed_from": "orders"}), "sales", "sales", "mart", id="stated"
        ),
    ],
)
def test_a_failure_follows_a_rename_until_the_test_passes_and_its_readers_are_rebuilt(
    world, dbt, nodes, name, table, mart
):
    test = f"not_null_{name}_id"
    assert "renamed " in change(dbt, *nodes)
    dbt("run", f"{name}:success")
    assert held(world, table, mart) == {table, mart}
    assert incidents(world) == {1: (f"db.main.{table}", "open")}
    assert "worsened" not in world.timeline("orders")
    assert results(world, table) == results(world, "orders") == [f"{test} passed", f"{test} failed"]
    assert world.show("orders").dataset == f"db.main.{table}"
    assert [one.trust_score for one in world.call(op.HISTORY, id=table, kind="score").items] == [0]
    assert set(world.listed()) == {f"db.main.{one}" for one in ("raw", table, mart, "other")}

    dbt("build", f"{name}:success {test}:pass")
    assert held(world, table, mart) == {mart}
    assert incidents(world) == {1: (f"db.main.{table}", "recovering")}
    dbt("run", f"{mart}:success")
    assert (held(world, table, mart), incidents(world)) == (set(), {})


@pytest.mark.parametrize(
    "nodes",
    [
        pytest.param([*shop(), sql("sales", ORDERS)], id="a copy"),
        pytest.param([*shop("sales"), sql("twin", ORDERS)], id="two new ones"),
        pytest.param([*shop(code="select * from {{ ref('sales') }}"), sql("sales", ORDERS)], id="code moved upstream"),
        pytest.param(shop("sales", code="select id, name, city from {{ source('s', 'raw') }}"), id="other code"),
        pytest.param(shop("sales", meta={"renamed_from": False}), id="denied"),
    ],
)
def test_no_rename_is_guessed(world, dbt, nodes):
    assert "renamed db" not in change(dbt, *nodes)
    assert results(world, "sales") == []


def test_two_removed_models_with_the_same_code_are_not_renamed_and_a_notice_says_how(world, dbt):
    change(dbt, *shop(), sql("twin", ORDERS))
    assert "orders is not taken for renamed" in change(dbt, *shop("sales"))
    assert results(world, "sales") == []


@pytest.mark.parametrize("is_mended", [False, True])
def test_what_was_built_from_a_model_that_is_gone_stays_held_until_it_is_rebuilt(world, dbt, is_mended):
    if is_mended:
        dbt("build", "orders:success not_null_orders_id:pass")
    assert "stays held until it is rebuilt" in change(dbt, *shop("sales", code="select 1"))
    assert held(world, "sales", "mart") == {"mart"}
    assert not world.holds(inputs_of="mart")
    assert [*incidents(world)] == [1]
    dbt("build", "sales:success not_null_sales_id:pass mart:success")
    assert (held(world, "mart"), incidents(world)) == (set(), {})


def test_a_reader_of_a_removed_models_table_stays_held_until_that_is_retired(world, dbt):
    world.edges("db.main.orders > bi.report")
    change(dbt, shop()[2])
    assert held(world, "bi.report") == {"bi.report"}
    assert world.gate("bi.report").reasons[0].release == "qss retire --reason=WHY -- db.main.orders"
    world.retire("orders")
    assert (held(world, "bi.report"), incidents(world)) == (set(), {})


def test_a_removed_model_that_another_project_builds_is_an_ordinary_table(world, dbt):
    dbt("build", "orders:success not_null_orders_id:pass")
    change(dbt, shop()[2])
    world.ingest(manifest(node("model.q.orders", original_file_path="models/orders.sql")))
    world.result("db.main.orders", "F")
    assert world.gate("orders").reasons[0].release.startswith("qss override")


def test_a_removed_model_that_comes_back_fails_until_its_test_passes(world, dbt):
    change(dbt, shop()[2])
    assert incidents(world) == {}
    change(dbt, *shop())
    assert held(world, "orders") == {"orders"}
    dbt("build", "orders:success not_null_orders_id:pass mart:success")
    assert (held(world, "orders", "mart"), incidents(world)) == (set(), {})


@pytest.mark.parametrize("knows_of_it", ["before", "after"])
def test_a_reader_of_the_old_table_stays_held_until_it_reads_the_new_one(world, dbt, knows_of_it):
    def reads(table):
        source = node("source.q.theirs", identifier=table)
        world.wait("1s")
        said = manifest(source, node("model.q.report", "source.q.theirs", schema="q"))
        said["metadata"]["generated_at"] = world.now
        world.ingest(said)

    if knows_of_it == "before":
        reads("orders")
    change(dbt, *shop("sales"))
    dbt("build", "sales:success not_null_sales_id:pass mart:success")
    reads("orders")
    answer = world.gate(inputs_of="report")
    assert (answer.decision, "renamed" in codes(answer.warnings)) == ("hold", True)
    assert held(world, "sales", "mart", "report") == {"report"}
    assert [*incidents(world).values()] == [("db.main.orders", "open")]
    reads("sales")
    assert (held(world, "report"), incidents(world)) == (set(), {})


def test_a_question_by_the_old_name_is_about_both_tables_and_one_for_its_job_about_the_new(world, dbt):
    change(dbt, *shop("sales", "totals"))
    assert world.holds(inputs_of="mart")
    dbt("build", "sales:success not_null_sales_id:pass totals:success")
    assert not world.holds(inputs_of="mart")
    assert world.gate("orders").reasons[0].release == "qss retire --reason=WHY -- db.main.orders"
    world.retire("orders")
    assert (held(world, "orders"), codes(world.gate("orders").warnings)[0]) == (set(), "renamed")
    dbt("test", "not_null_sales_id:fail")
    assert held(world, "orders") == {"orders"}


def test_an_old_table_that_was_built_from_bad_rows_holds_its_readers(world, dbt):
    world.edges("db.main.mart > bi.report")
    change(dbt, *shop(mart="totals"))
    dbt("build", "orders:success not_null_orders_id:pass totals:success")
    assert held(world, "totals", "bi.report") == {"bi.report"}


def test_an_old_view_goes_on_showing_its_inputs(world):
    dbt = Project(world, *shop(), sql("v", "select * from {{ ref('orders') }}", "view"))
    dbt("build", "orders:success not_null_orders_id:pass v:success")
    world.edges("db.main.v > bi.report")
    change(dbt, *shop(), sql("w", "select * from {{ ref('orders') }}", "view"))
    dbt("build", "orders:success not_null_orders_id:fail")
    assert held(world, "bi.report") == {"bi.report"}


@pytest.mark.parametrize("kind", ["override", "release"])
def test_a_decision_follows(world, dbt, kind):
    if kind == "override":
        world.call(op.OVERRIDE, id="orders", reason="fine")
    else:
        world.call(op.RELEASE, id="1", consumer="db", duration="7d", reason="fine")
    change(dbt, *shop("sales"))
    assert not world.holds("sales", "mart", consumer="db")
    assert not new_process(world).holds("sales", "mart", consumer="db")
    (decision,) = world.call(op.DECISIONS).items
    assert (decision.dataset, decision.in_force) == ("db.main.sales", True)
    world.call(op.REVOKE, id="1", reason="not fine")
    assert world.holds("sales", consumer="db")


def test_an_incremental_model_starts_afresh_but_not_on_a_table_that_it_had_before(world):
    def nodes(name):
        return [*shop(), sql(name, "select id from {{ ref('orders') }}", "incremental")]

    dbt = Project(world, *nodes("log"))
    dbt("build", "orders:success log:success not_null_orders_id:fail")
    dbt("build", "orders:success not_null_orders_id:pass log:success")
    change(dbt, *nodes("journal"))
    assert held(world, "journal") == {"journal"}
    dbt("run", "journal:success")
    world.ingest(dbt.results)
    assert held(world, "journal") == set()
    assert "assumed_rebuilt" in codes(world.gate("journal").warnings)  # it may have been renamed by hand

    assert "--full-refresh" in change(dbt, *nodes("log"))
    dbt("run", "log:success")
    assert held(world, "log") == {"log"}
    dbt("run", "log:success", full_refresh=True)
    assert held(world, "log") == set()


def test_only_the_first_build_of_a_renamed_incremental_model_replaces_rows(world, dbt):
    change(dbt, *shop(), sql("log", "select id from {{ ref('orders') }}", "incremental"))
    change(dbt, *shop(), sql("journal", "select id from {{ ref('orders') }}", "incremental"))
    dbt("run", "journal:success")
    dbt("build", "orders:success not_null_orders_id:pass journal:success")
    assert held(world, "journal") == {"journal"}


def test_a_model_that_is_renamed_back_has_one_history(world, dbt):
    change(dbt, *shop("sales"))
    dbt("build", "sales:success not_null_sales_id:fail")
    change(dbt, *shop())
    assert incidents(world) == {1: ("db.main.orders", "open")}
    dbt("build", "orders:success not_null_orders_id:pass mart:success")
    assert (held(world, "orders", "mart"), incidents(world)) == (set(), {})
    own = [one.split()[1] for one in results(world, "sales") if "former" not in one and "skipped" not in one]
    assert own[:3] + own[-1:] == ["passed", "failed", "failed", "passed"]


@pytest.mark.parametrize("is_read", [False, True])
def test_the_old_rows_under_a_name_that_is_taken_back_expose_only_what_has_read_them(world, dbt, is_read):
    change(dbt, *shop("sales"))
    dbt("build", "sales:success not_null_sales_id:pass mart:success")
    change(dbt, *shop())
    assert held(world, "orders") == {"orders"}
    if is_read:
        dbt("run", "mart:success")
    dbt("build", "orders:success not_null_orders_id:pass")
    assert held(world, "orders", "mart") == ({"mart"} if is_read else set())


def test_two_models_that_swap_names_swap_histories_and_both_tables_hold_until_tested(world):
    a, b = ORDERS, "select id, name from {{ source('s', 'raw') }}"
    tests = [data_test("not_null_a_id", "a"), data_test("not_null_b_id", "b")]
    world.policy("defaults: {clear_after: 0s}")
    dbt = Project(world, sql("a", a), sql("b", b), sql("c", "select 1"), sql("d", "select 2"), *tests)
    dbt("build", "a:success b:success not_null_a_id:fail not_null_b_id:pass")
    world.score()
    change(dbt, sql("a", b), sql("b", a), sql("c", "select 1"), sql("d", "select 2"), *tests)
    assert held(world, "a", "b") == {"a", "b"}
    dbt("build", "a:success b:success not_null_a_id:pass")
    assert (held(world, "a", "b"), incidents(world)) == ({"b"}, {1: ("db.main.b", "open")})
    assert results(world, "b")[0] == "not_null_b_id failed"


def test_a_new_model_that_takes_the_old_name_has_none_of_the_history(world, dbt):
    change(dbt, *shop("sales"))
    change(dbt, *shop("sales"), sql("orders", "select id from x"), data_test("not_null_orders_id", "orders"))
    assert held(world, "orders") == {"orders"}  # it still has the old rows
    dbt("build", "orders:success not_null_orders_id:pass")
    assert held(world, "orders", "sales") == {"sales"}
    assert incidents(world) == {1: ("db.main.sales", "open")}
    assert "renamed" not in codes(world.gate("orders").warnings)
    assert results(world, "sales") == ["not_null_sales_id passed", "not_null_sales_id failed"]


def test_the_name_of_a_deleted_model_does_not_retire_the_failure_that_comes_to_it(world, dbt):
    change(dbt, *shop(), sql("sales", "select 1"), data_test("t", "sales"))
    dbt("build", "sales:success t:pass")
    change(dbt, *shop())
    change(dbt, *shop("sales"))
    assert held(world, "sales") == {"sales"}


def test_a_later_pass_on_the_old_table_clears_nothing(world, dbt):
    change(dbt, *shop(alias="sales"))
    row = {"compiled_code": 'select id from "db"."main"."orders" where id is null'}
    assert "have since left" in dbt("test", "not_null_orders_id:pass", row=row).notices[0]
    assert held(world, "sales") == {"sales"}


def test_another_tools_failure_follows_even_if_it_comes_late(world, dbt):
    before = world.now
    change(dbt, *shop("sales"))
    dbt("build", "sales:success not_null_sales_id:pass")
    world.result("db.main.orders", "F", time=before)
    assert held(world, "sales") == {"sales"}


def test_an_alias_in_the_policy_states_a_rename(world, dbt):
    world.policy("defaults: {clear_after: 0s, aliases: {db.main.sales: [db.main.orders]}}")
    change(dbt, *shop("sales"))
    assert incidents(world) == {1: ("db.main.sales", "open")}
    dbt("build", "sales:success not_null_sales_id:pass mart:success")
    assert (held(world, "sales", "mart", "db.main.orders"), incidents(world)) == (set(), {})


def test_an_alias_for_a_rename_that_was_followed_brings_back_no_failure(world, dbt):
    change(dbt, *shop("sales"))
    dbt("build", "sales:success not_null_sales_id:pass mart:success")
    world.policy("defaults: {clear_after: 0s, aliases: {db.main.sales: [db.main.orders]}}")
    assert (held(world, "sales", "mart"), incidents(world)) == (set(), {})


def test_only_a_manifest_with_a_rename_waits_for_scoring_runs(dbt, monkeypatch):
    waits, keep_runs_out = [], scoring.keep_runs_out
    monkeypatch.setattr(scoring, "keep_runs_out", lambda db: waits.append(keep_runs_out(db)))
    change(dbt, *shop(), sql("new", "select 1"))
    assert not waits
    assert "renamed db" in change(dbt, *shop("sales"))
    assert len(waits) == 1


def test_retiring_the_suite_undoes_an_inherited_failure(world, dbt):
    assert "`qss retire NEW --suite dbt:p`" in change(dbt, *shop("sales"))
    world.retire("sales", suite="dbt:p")
    assert held(world, "sales") == set()


def test_ingest_and_doctor_name_the_rules_that_do_not_follow_until_they_are_changed(world, dbt):
    policy = """
        defaults: {checks: [{dataset: OLD, gating: true}], critical: [OLD], incremental: [OLD], freshness: 9d}
        domains: {finance: {datasets: [OLD]}}"""
    world.policy(dedent(policy).replace("OLD", "db.main.orders"))
    contract = {"apiVersion": "v3.0.0", "kind": "DataContract", "id": "c", "version": "1", "status": "active"}
    world.ingest(contract | {"schema": [{"name": "db.main.orders"}]})
    notices = change(dbt, *shop("sales"))
    (finding,) = world.findings("left_by_rename")
    assert finding.message in notices
    assert finding.message.endswith("the policy's `checks`, `critical`, `datasets`, `incremental` and the contract c")
    world.policy(dedent(policy).replace("OLD", "db.main.sales"))
    assert world.findings("left_by_rename")[0].message.endswith("change the contract c")


def test_a_project_may_rename_all_its_models_but_not_on_another_target(world, dbt):
    nodes = [*shop("sales", "totals")[:2], sql("counts", shop()[2]["raw_code"])]
    with pytest.raises(InvalidInput, match=r"another target.*--source dbt:p"):
        change(dbt, *(one | {"schema": "dev"} for one in nodes))
    assert change(dbt, *nodes).count("renamed db") == 3


@pytest.mark.parametrize(("status", "is_said"), [("fail", True), ("pass", False)])
def test_the_removal_of_a_failing_source_is_said(world, status, is_said):
    dbt = Project(world, model("orders", "table", "raw"), data_test("filled", "raw"))
    dbt("build", f"filled:{status}")
    world.wait("1h")
    notices = world.ingest(manifest(model("orders"), at=3)).notices
    assert any("db.main.raw is no longer a source" in one for one in notices) is is_said
