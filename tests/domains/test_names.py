"""What one domain's producer says of names, jobs and projects counts only within that domain."""

from unittest.mock import patch

import pytest

from qss.model.errors import Ambiguous, Forbidden, TooLarge
from tests.artifacts import manifest, run_results
from tests.domains.teams import POLICY, Producer, contract, dbt, table
from tests.events import DB, asserted, changed, dataset, edges, event, job, linked, measured
from tests.free_profiles import numbers
from tests.world import codes


@pytest.fixture
def a(world):
    world.policy(POLICY)
    return Producer(world, "a")


@pytest.fixture
def b(world, a):
    """b.src fails, and feeds b.rpt. b.ok is sound, and feeds b.fine."""
    b = Producer(world, "b")
    b.ingest([event(["b.src"], ["b.rpt"], job="rpt"), event(["b.ok"], ["b.fine"], job="fine")])
    b.result("b.src", "F")
    b.result("b.ok", "p")
    return b


def spark_table(folder, link=None):
    links = {"symlinks": {"identifiers": [{"namespace": "hive://ms", "name": link}]}} if link else {}
    return {"namespace": "s3://lake", "name": folder, "facets": links}


def send(producer, documents, **options):
    return [producer.ingest(document, **options) for document in documents]


@pytest.mark.parametrize(
    "name", ["b.rpt", "B.RPT", "rpt", "wh.b.rpt", "pg://proxy/b.rpt", "aaa://x/b.rpt", "b.rpt@prod"]
)
def test_any_name_under_which_a_table_is_read_finds_it_and_changes_nothing_about_it(world, a, b, name):
    a.edges(f"{name} > a.out")
    assert (world.show("b.rpt").dataset, world.show(name).dataset) == (f"{DB}/b.rpt",) * 2
    assert world.holds(inputs_of="b.rpt")
    assert world.holds(inputs_of="a.out")


@pytest.mark.parametrize("name", ["s3://lake/b/t/", "s3a://lake/b/t", "s3://lake/b/t/dt=1"])
def test_any_spelling_under_which_a_path_is_read_finds_it(world, a, b, name):
    b.ingest(event(["b.src"], [spark_table("b/t")], job="files"))
    a.edges(f"{name} > a.out")
    assert world.held(name, "a.out") == {name, "a.out"}


def test_a_reference_to_several_tables_leaves_the_name_to_the_one_that_it_fits_best(world, a, b):
    b.edges("b.src > pg://b/b.orders", "b.ok > pg://b/orders")
    a.edges("b.orders > a.out")
    assert edges(world) >= {"pg://b/b.orders > a.out", "pg://b/orders > a.out"}
    assert (world.show("b.orders").dataset, world.holds("b.orders")) == ("pg://b/b.orders", True)


def test_a_retirement_does_not_go_with_a_reference_to_another_table(world, a):
    (b := Producer(world, "b")).ingest(event([], ["pg://dev/b.t", "pg://prod/b.t"]))
    b.result("pg://prod/b.t", "F")
    a.edges("hive://ms/b.t > a.out")
    world.wait("1h")
    world.retire("pg://dev/b.t")
    b.ingest(event([], [changed("pg://dev/b.t", "DROP")], job="drop", at=0))
    assert world.held("pg://prod/b.t", "a.out") == {"pg://prod/b.t", "a.out"}


def test_a_run_s_test_counts_for_an_input_whose_symlink_is_left_out(world, a, b):
    failed = {"tests": [{"name": "t", "status": "fail", "severity": "error"}]}
    a.ingest(event([spark_table("a/t", "b.ok")], [], test=failed))
    assert world.held("s3://lake/a/t", "b.ok") == {"s3://lake/a/t"}


def test_a_run_that_began_before_the_upgrade_is_ended_after_it(world, a, b):
    with patch("qss.sources.openlineage.reader.EVERY_DOMAIN", frozenset()):  # as it was stored then
        world.ingest(event(["b.src"], [], "START", run="r"))
    a.ingest(event([], ["a.out"], at=-9, run="r"))
    assert world.holds(inputs_of="a.out")


def test_a_reader_that_comes_before_the_owner_is_joined_to_its_table(world, a):
    a.ingest([event(["pg://proxy/b.t"], ["a.x"]), event(["aaa://x/b.t"], ["a.y"], job="y")])
    assert codes(world.gate("b.t").warnings) == ["unverified"]
    (b := Producer(world, "b")).result("b.t", "F")
    assert (world.show("b.t").dataset, world.held("a.x", "a.y")) == ("b.t", {"a.x", "a.y"})
    b.ingest(event([], ["b.t"]))
    assert (world.show("b.t").dataset, world.held("a.x", "a.y")) == (f"{DB}/b.t", {"a.x", "a.y"})


def test_a_reader_of_an_unclaimed_name_does_not_keep_its_owner_from_it(world, a):
    a.edges("db.main.orders > a.x")
    Producer(world, "b").ingest(manifest(table("db.main.orders", meta={"domain": "b"})))
    assert world.show("db.main.orders").domain == "b"
    assert world.lineage() == {"db.main.orders > a.x"}


def test_a_name_that_fits_several_tables_is_a_read_of_each_even_once_the_job_has_changed(world, a, b):
    b.ingest(event([], ["pg://b/b.src"]))
    b.result(f"{DB}/b.src", "p")
    world.policy("domains: {a: {datasets: ['a.*'], incremental: ['a.*']}}")
    a.ingest(event(["pg://proxy/b.src"], ["a.out"], at=0))
    assert edges(world) >= {"b.src > a.out", "pg://b/b.src > a.out"}
    assert world.findings("ambiguous_input")[0].datasets == ["pg://b/b.src", f"{DB}/b.src"]
    with pytest.raises(Ambiguous):
        world.gate("pg://proxy/b.src")

    b.result("pg://b/b.src", "F", suite="other")
    world.wait("2h")
    a.ingest(event(["a.in"], ["a.out"], at=1))
    assert "pg://b/b.src" in {reason.cause for reason in world.gate("a.out").reasons}


def test_a_reader_meets_the_failures_under_each_name_of_an_owner_that_sends_no_lineage(world, a):
    world.result("b.t", "p")
    world.result("wh.b.t", "F")
    a.ingest(event(["b.t"], ["a.out"]))
    assert world.held("b.t", "wh.b.t", "a.out") == {"wh.b.t", "a.out"}


@pytest.mark.parametrize(
    ("theirs", "read"),
    [
        ("pg://b/public.users", "pg://vendor/public.users"),
        ("s3://lake/b/t", "s3://other/b/t"),
        ("b.orders", "kafka://broker/orders"),
        ("b.orders", "s3://vendor/orders"),
        ("pg://b/t", "db.raw.t"),
    ],
)
def test_a_namesake_somewhere_else_is_another_table(world, a, b, theirs, read):
    b.edges(f"b.src > {theirs}")
    a.edges(f"{read} > a.out")
    assert world.held(theirs, "a.out") == {theirs}


def test_a_table_that_ends_in_what_others_read_does_not_take_their_edge(world, a, b):
    b.edges("vendor.feed > b.in")
    a.edges("a.x > a.vendor.feed")
    a.result("a.vendor.feed", "F")
    assert not world.holds(inputs_of="b.in")


def test_a_reader_s_symlink_leads_its_own_job_to_the_table_and_no_other(world, a, b):
    b.ingest(event(["b.src"], ["s3://lake/b/t"], job="files"))
    (c := Producer(world, "c")).ingest(event([linked("s3://unknown/p", "b.ok")], ["c.out"]))
    a.ingest(
        [
            event([linked("s3://unknown/p", "b.src")], ["a.x"]),
            event([linked("s3://lake/b/t", "b.ok")], ["a.y"], job="y"),
        ]
    )
    c.ingest(event([linked("s3://unknown/p", "b.ok")], ["c.out"], at=-9))
    assert {edge for edge in edges(world) if edge[-5:] in ("> a.x", "> a.y", "c.out")} == {
        "b.src > a.x",
        "b.ok > a.y",
        "s3://lake/b/t > a.y",
        "b.ok > c.out",
    }


@pytest.mark.parametrize("reported_as", ["b.orders", "s3://lake/b/orders"])
def test_a_reader_meets_a_later_failure_by_path_or_by_table_in_all_of_its_jobs(world, a, reported_as):
    a.ingest(event([spark_table("b/orders", "b.orders")], ["a.x"]))
    a.ingest(event([spark_table("b/orders")], ["a.y"], job="y"))
    Producer(world, "b").result(reported_as, "F")
    assert edges(world) == {f"{reported_as} > a.x", f"{reported_as} > a.y"}
    assert world.held("a.x", "a.y") == {"a.x", "a.y"}


def test_a_symlink_to_a_namesake_of_another_s_table_counts(world, a, b):
    b.ingest(event([], ["pg://b/default.orders"]))
    a.ingest(event(["a.src"], [spark_table("a/orders", "default.orders")]))
    a.edges("hive://ms/default.orders > a.out")
    a.result("a.src", "F")
    assert world.held("a.out", "pg://b/default.orders") == {"a.out"}


@pytest.mark.parametrize("sender", ["b", None])
def test_an_owner_that_sends_no_lineage_reports_by_a_short_name_on_a_claimed_table_that_is_read(world, a, sender):
    a.edges("pg://b/public.users > a.out")
    (Producer(world, sender) if sender else world).result("users", "F")
    assert (world.show("users").dataset, world.show("users").domain) == ("pg://b/public.users", "b")
    assert world.holds(inputs_of="a.out")
    Producer(world, "b").result("pg://b/public.users", "p")
    assert not world.holds(inputs_of="a.out")


@pytest.mark.parametrize("decoy", ["a.wh.b.src", "a.2.wh.b.src", "pg://a/wh.b.src"])
@pytest.mark.parametrize("comes_first", [True, False])
def test_no_closer_fit_takes_a_reader_s_edge(world, a, b, decoy, comes_first):
    steps = [(a, f"a.x > {decoy}"), (Producer(world, "c"), "wh.b.src > c.out")]
    for producer, edge in steps if comes_first else reversed(steps):
        producer.edges(edge)
    assert "b.src > c.out" in edges(world)


def test_no_reference_keeps_a_domain_from_a_name_that_it_claims(world, a, b):
    a.edges("public.users > a.out", "a.in > pg://a/users")
    b.ingest(event(["b.src"], ["pg://b/public.users"]))
    assert world.holds(inputs_of="a.out")


def test_a_result_that_came_before_its_lineage_moves_with_its_table(world, a):
    (b := Producer(world, "b")).result("b.t", "F")
    b.ingest(event(["b.t"], ["b.out"]))
    world.policy(f"domains: {{b: {{datasets: []}}, moved: {{datasets: ['{DB}/*']}}}}")
    assert world.holds(inputs_of="b.out")


def test_a_reader_s_column_map_follows_its_symlink(world, a):
    world.ingest(job("b.t", "b.src:x>x", "b.src:y>y"))
    reading = job("a.out", "files/p:x>x")
    reading["inputs"][0]["facets"] |= linked("files/p", "b.t")["facets"]
    a.ingest(reading)
    for column, is_held in ("y", False), ("x", True):
        world.result("b.t", [{"name": "c", "status": "failed", "gating": True, "columns": [column]}])
        assert world.holds(inputs_of="a.out") == is_held


def test_a_producer_joins_its_own_paths_and_tables_but_links_none_to_another_s(world, a, b):
    a.ingest(event([asserted(linked("s3://raw/t", "a.raw"), False, "inputFacets")], ["a.x"]))
    a.ingest(event(["s3://raw/t"], [linked("a.y", "b.new")], job="y"))
    a.result("a.raw", "F")
    assert world.statuses("a.raw") == {"c0": "failed", "not_null": "failed"}
    assert world.held("a.raw", "a.x", "a.y") == {"a.raw", "a.x", "a.y"}
    b.ingest(event(["b.ok"], ["b.new"], job="new"))
    assert not world.holds("b.new")


@pytest.mark.parametrize(
    "output", [linked("b.new", "s3://lake/a/t"), changed("s3://lake/a/t", "RENAME", "b.new")], ids=["link", "rename"]
)
def test_a_longer_pattern_wins_no_name_that_the_policy_gives_to_another(world, a, output):
    with pytest.raises(Forbidden, match=r"b\.new belongs to the domain b"):
        a.ingest(event([], [output]))


@pytest.mark.parametrize("sender", ["b", None])
@pytest.mark.parametrize("early", [lambda a: a.result("a.b.new", "p"), lambda a: a.edges("a.x > a.b.new")])
def test_a_name_that_comes_early_takes_nothing_of_a_table_that_it_ends_in(world, a, sender, early):
    early(a)
    (other := Producer(world, sender) if sender else world).ingest(event(["b.new"], ["b.out"]))
    other.result("b.new", "F")
    a.result("a.b.new", "p")
    assert world.held("b.new", "b.out", "a.b.new") == {"b.new", "b.out"}


def test_without_a_policy_a_name_s_first_part_says_whose_it_is(world):
    a, b = Producer(world, "a"), Producer(world, "b")
    b.ingest(event(["b.src"], ["b.rpt"]))
    a.edges("a.x > a.b.src")
    b.result("b.src", "F")
    assert world.held("b.src", "b.rpt", "a.b.src") == {"b.src", "b.rpt"}
    assert [one.datasets for one in world.findings("unclaimed_names")] == [
        ["a.b.src", "a.x"],
        [f"{DB}/b.rpt", f"{DB}/b.src"],
    ]


def test_a_short_name_in_results_stays_with_its_table_through_a_namesake_and_a_move(world, a, b):
    b.result("fine", "F")
    a.edges("a.x > a.fine")
    with pytest.raises(Forbidden, match="belongs to the domain b"):
        a.result("fine", "p")
    world.policy(f"domains: {{b: {{datasets: []}}, moved: {{datasets: ['{DB}/b.*']}}}}")
    assert (world.show("fine").domain, world.held("b.fine", "a.fine")) == ("moved", {"b.fine"})


def test_a_short_name_that_an_admin_uses_too_may_mean_any_domain_s_table(world, a, b):
    b.result("fine", "p")
    a.edges("a.x > a.fine")
    world.result("fine", "F")
    assert world.held("b.fine", "a.fine") == {"b.fine", "a.fine"}


def test_a_short_name_of_another_s_table_cannot_be_taken(world, a, b):
    with pytest.raises(Forbidden, match=f"rpt would be taken for {DB}/b.rpt"):
        a.ingest(manifest(table("rpt", meta={"domain": "a"})))
    b.result("b.solo", "F")
    a.edges("a.x > a.solo")
    with pytest.raises(Forbidden, match=r"solo would be taken for b\.solo"):
        a.result("solo", "p")


def test_a_namesake_on_a_producer_s_own_server_does_not_split_another_s_table(world, a):
    a.ingest(event(["a.x"], ["pg://a/b.t"]))
    (b := Producer(world, "b")).ingest(event(["b.src"], ["b.t"]))
    b.edges("b.t > b.out")
    b.result("b.src", "F")
    assert world.held("b.t", "b.out", "pg://a/b.t") == {"b.t", "b.out"}


def test_two_domains_share_a_job_name_and_a_run_id(world, a, b):
    a.ingest(event(["a.in"], [], "FAIL", at=-1, job="fine", run="same"))
    b.ingest(event(["b.src"], ["b.fine"], at=-2, job="fine", run="same"))
    a.ingest(event(["a.in"], ["a.out"], at=-1, job="fine", run="same"))
    assert {edge for edge in edges(world) if edge.endswith(("fine", "out"))} == {"b.src > b.fine", "a.in > a.out"}


def test_a_job_s_event_ends_only_its_sender_s_outputs(world, a, b):
    a.ingest(event(["a.in"], ["a.old"], job="rpt"))
    a.ingest(event(["a.in"], ["a.new"], job="rpt", at=0) | {"run": None})
    assert edges(world) == {"b.src > b.rpt", "b.ok > b.fine", "a.in > a.new"}


def test_a_run_that_names_its_outputs_can_change_its_token(world, a):
    world.ingest(event(["a.in"], ["a.out"], "START", at=-3, run="r"))
    world.ingest(event(["a.old"], ["a.out"], at=-4))
    a.ingest(event([], [], at=-2, run="r"))
    assert edges(world) == {"a.in > a.out"}

    a.ingest(event(["a.new"], ["a.out"], "START", at=-1, run="s"))
    world.ingest(event([], ["a.out"], at=0, run="s"))
    assert edges(world) == {"a.new > a.out"}


def test_dbt_results_go_to_their_sender_s_project(world, a, b):
    b.ingest(dbt("b.dbt", ["b.ok"], -5, "shop", "pass")[0])
    with pytest.raises(Forbidden, match="another domain's; give yours another name"):
        a.ingest(dbt("a.dbt", ["a.in"], -4, "shop", "pass")[0])
    with pytest.raises(Forbidden, match="dbt:shop, which is another domain's"):
        a.ingest(run_results({"test.shop.t0": "pass"}, at=-4))
    a.ingest(dbt("a.dbt", ["a.in"], -4, "shop", "pass")[0], source="own")
    b.ingest(run_results({"test.shop.t0": "fail"}, at=-3))
    assert world.held("b.ok", "a.in") == {"b.ok"}


def test_dropping_a_source_retires_no_test_of_another_domain_s_table(world, a, b):
    send(world, dbt("a.dbt", ["b.ok"], -5, "own", "fail"))
    a.ingest(dbt("a.dbt", [], -4, "own", "pass")[0])
    assert world.holds("b.ok")


def test_dropping_a_source_of_one_s_own_retires_its_tests(world, a):
    send(world, dbt("a.dbt", ["db.raw.t"], -5, "own", "fail", meta={"domain": "a"}))
    a.ingest(dbt("a.dbt", [], -4, "own", "pass")[0])
    assert not world.holds("db.raw.t")


def test_a_contract_stays_with_the_table_that_it_was_sent_for(world, a):
    a.ingest([{"upstream": "a.x", "downstream": "a.t"}], source="edges")
    a.ingest(contract("k", "t", domain="a"))
    a.ingest([{"upstream": "a.x", "downstream": "a.u"}], source="edges")
    world.edges("d.x > d.t")
    assert world.show("d.t").domain == "d"


def test_a_reader_describes_nothing_until_the_owner_or_an_admin_sends_the_name(world, a):
    owned = dataset("b.t", ownership={"owners": [{"name": "someone"}]})
    a.ingest(event([owned], ["a.x"]))
    assert world.show("b.t").owners == []
    Producer(world, "b").ingest(event([owned], ["b.x"]))
    assert world.show("b.t").owners == ["someone"]


def test_a_write_whose_names_each_fit_hundreds_of_datasets_is_refused(world, a):
    a.edges(*(f"a.in > pg://{number}/a.t" for number in range(200)))
    with pytest.raises(TooLarge, match="fit over 20,000 datasets in all; use whole ids"):
        (c := Producer(world, "c")).edges(*(f"proxy://{number}/a.t > c.out" for number in range(200)))
    assert c.edges(*(f"pg://{number}/a.t > c.out" for number in range(200))).edges == 200


def test_a_reader_s_metrics_of_another_s_table_are_left_out(world, a, b):
    a.ingest(event([measured("b.ok", 5), measured("a.own", 7)], ["a.out"], job="check"))
    assert numbers(world, "rows") == {"metrics of check": [7]}
