"""Search, the list of incidents, and why a dataset is not healthy."""

import html
import re

import pytest

from qss.documents import operations as op
from qss.web.app import create_app


def text_of(world, view, element):
    found = re.search(rf'id="{element}">(.*?)</p>', create_app(world.service).test_client().get(view).text, re.DOTALL)
    return found and " ".join(html.unescape(re.sub("<.*?>", "", found[1])).split())


def ranked(world, **query):
    return [(one.dataset, one.held_pipelines) for one in world.call(op.INCIDENTS, **query).items]


def test_search_takes_parts_of_a_name_in_any_order_and_case_and_sees_new_datasets(world):
    world.edges("Sales.Daily_Orders > sales.orders > risk.Größe > a b.c")
    searches = {
        "ORDER": ["sales.orders", "Sales.Daily_Orders"],
        "  orders   daily ": ["Sales.Daily_Orders"],
        "GRÖSSE": ["risk.Größe"],
        "a b.c": ["a b.c"],
        "orders risk": [],
        ".*": [],
    }
    assert {text: [*world.listed(search=text, sort="length")] for text in searches} == searches
    world.edges("sales.orders > risk.orders")
    assert [*world.listed(search="orders risk")] == ["risk.orders"]


def test_incidents_rank_by_held_pipelines_then_by_blocking_then_by_reach_on_every_page(world):
    world.edges("a.wide > a.x > a.y > a.z", "b.narrow > b.x", "c.root > d.echo > e.x", "f.blocks > f.x")
    failures = {"a.wide": "pf", "b.narrow": "pf", "c.root": "pf", "d.echo": "F", "f.blocks": "F", "g.alone": "F"}
    for dataset, outcomes in failures.items():
        world.result(dataset, outcomes)
    assert world.holds("g.alone")  # before its incident opens
    assert world.holds("g.alone", consumer="a")
    world.score()
    assert world.holds(inputs_of="e.x")
    expected = [("g.alone", 2), ("c.root", 1), ("f.blocks", 0), ("a.wide", 0), ("b.narrow", 0)]
    assert ranked(world) == expected
    assert [row for offset in range(6) for row in ranked(world, offset=offset, limit=1)] == expected
    assert ranked(world, domain="d") == [("c.root", 1)]
    world.result("g.alone", "P")
    world.score()
    assert ranked(world)[0] == ("c.root", 1)


def test_a_hold_that_is_not_enforced_does_not_count(world):
    world.policy("defaults: {enforce: false}")
    world.result("a.t", "F")
    world.score()
    world.gate("a.t")
    assert (world.call(op.HOLDS).total, ranked(world)) == (1, [("a.t", 0)])


@pytest.mark.parametrize(
    ("above", "own", "said"),
    [
        ("p", "pppf", "Degraded. Its trust is below 80. It loses 25.00 points to its own check c3. Go to incident #1"),
        (
            "ppff",
            "p",
            "Degraded. Its trust is below 80. It loses 40.00 points to a.up upstream, which fails c2 and c3",
        ),
        ("pf", "pf", "Critical. Its trust is below 60. It loses 50.00 points to its own check c1. It loses 20.00"),
    ],
)
def test_a_low_dataset_says_why_at_the_top(world, above, own, said):
    world.edges("a.up > b.t")
    world.result("a.up", above)
    world.result("b.t", own)
    world.score()
    assert text_of(world, "/ui/dataset?id=b.t", "reason").startswith(said)


def test_a_healthy_dataset_is_not_called_low(world):
    world.result("a.t", "p" * 9 + "f")
    assert text_of(world, "/ui/dataset?id=a.t", "reason") is None
