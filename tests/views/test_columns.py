"""The column that `qss impact` and `qss why` are asked about."""

import html

import pytest

from qss.documents import operations as op
from qss.model.columns import column_map, packed
from qss.model.errors import NotFound
from qss.model.records import Dataset, Job
from qss.web.app import create_app
from tests.batches import profile
from tests.world import qss


def orders(world, columns):
    """Of its columns, only `amount` is read."""
    maps = packed({"a.orders": column_map([("amount", "total")], complete=True)})
    job = Job("plain", "job", ["a.orders"], ["b.totals"], columns=maps)
    world.store(datasets=[Dataset("plain", "a.orders", columns=columns)], jobs=[job])


def impact(world, column, **options):
    report = world.call(op.IMPACT, id="a.orders", column=column, **options)
    return [one.dataset for one in report.items], report.warnings


@pytest.mark.parametrize(
    ("operation", "options"),
    [(op.IMPACT, {}), (op.IMPACT, {"own_score": 10}), (op.GRAPH, {"what_if": True}), (op.WHY, {})],
)
def test_a_mistyped_column_is_an_error_with_the_nearest_and_the_real_ones(world, operation, options):
    orders(world, "amount,note")
    with pytest.raises(NotFound, match=r"no known column 'amuont'; nearest: amount; it has amount and note$"):
        world.call(operation, id="a.orders", column="amuont", **options)
    with pytest.raises(NotFound, match=r"no known column 'zip'; it has amount and note$"):
        world.call(operation, id="a.orders", column="zip", **options)


def test_case_and_quoting_are_forgiven_and_a_column_that_nobody_reads_gets_its_answer(world):
    orders(world, "amount,note")
    for name in ("AMOUNT", '"Amount"', "[amount]", "amount.cents", "*"):
        assert impact(world, name) == (["b.totals"], [])
    assert impact(world, "`Note`") == ([], [])


@pytest.mark.parametrize("columns", [None, "amount,*"])
def test_where_only_some_columns_are_known_no_other_name_looks_safe(world, columns):
    orders(world, columns)
    with pytest.raises(NotFound, match="nearest: amount; it has amount, and perhaps others"):
        impact(world, "amuont")
    reached, (warning,) = impact(world, "x")
    assert reached == ["b.totals"]
    assert "the whole table" in warning


def test_a_check_makes_a_column_known_and_a_profile_makes_all_known(world):
    orders(world, None)
    world.result("a.orders", [{"name": "has a note", "status": "passed", "columns": ["Note"]}])
    assert impact(world, "note") == ([], [])
    profile(world, "a.orders")
    assert impact(world, "x") == ([], [])
    with pytest.raises(NotFound, match=r"it has amount, note, x and y$"):
        impact(world, "zip")


def test_where_no_column_is_known_the_answer_is_for_the_whole_table(example):
    said = qss("impact", "orders", "--column", "amount").stdout
    assert "warning: This is for a failure of the whole table, since no column of sales.orders is known" in said
    assert "risk.exposure" in said


def test_a_name_with_punctuation_is_found(world):
    orders(world, None)
    profile(world, "a.orders", **{"Price (USD)": 0.0, "growth, %": 0.0})
    for name in ('"price (usd)"', "Growth, %"):
        assert impact(world, name) == (["b.totals"], [])  # no map can say that it is unread
        assert world.call(op.WHY, id="a.orders", column=name).causes == []
    with pytest.raises(NotFound, match=r"nearest: price \(usd\)"):
        impact(world, "price (eur)")


def test_the_command_the_api_and_the_page_all_show_the_error(world):
    orders(world, "amount,note")
    assert "nearest: amount" in qss("impact", "orders", "--column", "amuont", status=1).stderr
    client = create_app(world.service).test_client()
    for address in ("/datasets/a.orders/impact?column=amuont", "/ui/what-if?id=orders&column=amuont"):
        reply = client.get(address)
        assert reply.status_code == 404
        assert "no known column 'amuont'; nearest: amount" in html.unescape(reply.text)
    assert 'value="amuont"' in reply.text
    assert "Nothing would" not in reply.text
    orders(world, None)
    assert "the whole table" in client.get("/ui/what-if?id=orders&column=zip").text
