import csv
import io

import pytest

from qss.documents import operations as op
from qss.views.picture import EXPANDS_BY, MAX_EDGES
from qss.views.spreadsheet import _as_text
from tests.batches import profile, teach
from tests.world import qss, qss_json


def impact(world, dataset, **options):
    return {one.dataset: (one.status, one.held) for one in world.call(op.IMPACT, id=dataset, **options).items}


def drawn(world, dataset, **options):
    view = world.call(op.GRAPH, id=dataset, **options)
    return view, {node.dataset: node for node in view.nodes}


def test_what_if_changes_nothing_and_tells_what_is_so_already(example):
    before = example.trust()
    report = qss_json("impact", "orders")
    assert [(one["dataset"], one["trust_score"], one["held_now"]) for one in report["items"]] == [
        ("aml.screening", 16, False),
        ("risk.exposure", 13.33, False),
        ("reporting.report", 36, True),
    ]
    assert [(one["domain"], one["held"]) for one in report["domains"]] == [("risk", 1), ("aml", 1), ("reporting", 0)]
    assert "held already" in qss("impact", "orders").stdout
    assert (example.trust(), example.call(op.HOLDS).total, example.call(op.INCIDENTS).total) == (before, 0, 0)
    assert "own_score" in qss("impact", "orders", "--own-score", 100, status=2).stderr


def test_a_mild_failure_degrades_and_a_job_is_held_one_hop_past_the_reach(world):
    world.edges("a.1 > b.2 > b.3 > b.4")
    assert impact(world, "a.1", own_score=70) == {"b.2": ("degraded", False)}
    world.policy("defaults: {max_hops: 1}")
    assert impact(world, "a.1", own_score=0) == {"b.2": ("critical", True), "b.3": ("unverified", True)}
    assert impact(world, "a.1") == dict.fromkeys(("b.2", "b.3", "b.4"), ("critical", True))
    world.policy("domains: {b: {enforce: false}}")
    assert impact(world, "a.1", own_score=0) == {"b.2": ("critical", False)}
    world.policy("domains: {a: {scoring: false}}")
    assert "opted out" in qss("impact", "a.1").stdout


def test_a_release_does_not_cover_the_supposed_failure(world):
    world.edges("a.1 > b.2")
    world.result("a.1", "F")
    world.call(op.RELEASE, id="a.1", consumer="b", duration="1h", reason="why")
    (one,) = world.call(op.IMPACT, id="a.1").items
    assert (one.held_now, one.held) == (False, True)


def test_the_picture_keeps_a_distant_cause_and_trouble_before_healthy_neighbours(world):
    world.edges("z.cause > z.1 > z.2 > z.3 > x.focus > z.fails", *(f"a.{n} > x.focus" for n in range(300)))
    world.result("z.cause", "F")
    world.result("z.fails", "pf")
    view, nodes = drawn(world, "x.focus")
    assert (len(nodes), view.hidden_nodes, nodes["x.focus"].hidden_neighbours) == (200, 106, 106)
    assert {edge.upstream for edge in view.edges if edge.on_path} == {"z.cause", "z.1", "z.2", "z.3"}
    assert [name for name, node in nodes.items() if node.fails] == ["z.cause", "z.fails"]
    assert len(drawn(world, "x.focus", expand=["x.focus"] * 2)[1]) == 200 + 2 * EXPANDS_BY


def test_an_echos_picture_leads_from_its_root_though_another_failure_costs_it_more(world):
    world.edges("a.root > a.mid > b.echo > c.end", "z.worse > b.echo")
    world.result("a.root", "ppf")
    world.result("z.worse", "f")
    world.result("b.echo", "pf")
    assert world.incidents()["a.root"] == ["b.echo"]
    view, nodes = drawn(world, "b.echo", direction="downstream", from_root=True)
    assert view.way == drawn(world, "b.echo")[0].way == ["a.root", "a.mid", "b.echo"]
    assert {name: node.incident for name, node in nodes.items() if node.incident} == {
        "a.root": "root",
        "b.echo": "echo",
    }
    assert drawn(world, "b.echo", direction="downstream")[1].keys() == {"b.echo", "c.end"}


def test_the_way_leads_from_an_anomaly_where_nothing_fails(world):
    world.edges("a.odd > b.mid > c.end")
    teach(world, "a.odd")
    profile(world, "a.odd", rows=10)
    assert drawn(world, "c.end")[0].way == ["a.odd", "b.mid", "c.end"]


def test_a_sibling_is_not_lineage_until_it_is_asked_for(example):
    example.edges("sales.orders > sales.returns")
    assert "sales.returns" not in drawn(example, "risk.exposure")[1]
    assert "sales.returns" in drawn(example, "risk.exposure", expand=["sales.orders"])[1]


def test_a_dense_picture_loses_edges_but_leaves_no_dataset_loose(world):
    world.edges(*(f"a.{i} > b.{j} > c.end" for i in range(40) for j in range(40)))
    view, nodes = drawn(world, "c.end")
    assert (len(view.edges), view.hidden_edges) == (MAX_EDGES, 1640 - MAX_EDGES)
    assert {edge.upstream for edge in view.edges} == nodes.keys() - {"c.end"}


@pytest.mark.parametrize(
    ("sort", "order"),
    [("trust", "arRs"), ("cqs", "rasR"), ("upstream", "aRrs"), ("validated", "sraR"), ("domain", "aRrs")],
)
def test_sorting_leaves_what_has_no_value_last(example, sort, order):
    ids = {"s": "sales.orders", "r": "risk.exposure", "a": "aml.screening", "R": "reporting.report"}
    assert list(example.listed(sort=sort)) == [ids[letter] for letter in order]
    *valued, last = order
    expected = reversed(order) if sort in ("trust", "domain") else [*reversed(valued), last]
    assert list(example.listed(sort=sort, descending=True)) == [ids[letter] for letter in expected]


@pytest.mark.parametrize("space", [" ", "\t", "\r", "\n", "\u00a0"])
def test_white_space_hides_no_formula_and_makes_none(space):
    assert all(_as_text(f"{space}{sign}1").startswith("'") for sign in "=+-@")
    assert _as_text(f"{space}a{space}b") == f"{space}a{space}b"


def test_only_names_that_a_spreadsheet_would_run_are_escaped(world):
    formulas = ["=1+1", "+x", "-x", "@x", "\uff1d1", '"=1']
    harmless = ["007", "2024_sales.t", "TRUE", "#tmp", "[dbo].[t]", "./a.csv", "$x", "a-b@c", 'a,"b"\nc', "größe.t"]
    for name in [*formulas, *harmless, "a;=1+1"]:
        world.result(name, "pf")
    rows = list(csv.DictReader(io.StringIO(qss("list", "--csv").stdout)))
    assert {row["dataset"] for row in rows} == {*(f"'{name}" for name in formulas), *harmless, "a;'=1+1"}
    assert {(row["trust_score"], row["upstream_score"]) for row in rows} == {("50.0", "")}


def test_what_if_knows_that_a_job_on_a_cycle_is_not_held_by_its_own_failure(world):
    world.edges("a.src > a.x > a.y > a.x")
    world.result("a.y", "F")
    rows = {one.dataset: (one.held_now, one.held) for one in world.call(op.IMPACT, id="a.src").items}
    assert rows == {"a.x": (True, True), "a.y": (False, True)}
