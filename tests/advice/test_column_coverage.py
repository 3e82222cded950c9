"""How much of what matters each domain checks."""

import threading

import pytest

from qss.documents import operations as op
from qss.service.advice import column_coverage, survey
from qss.web.app import create_app
from tests.advice.test_coverage import check, flows
from tests.world import new_process, qss


def shares(world):
    return {one.domain: one.column_coverage for one in world.call(op.DOMAINS).items}


def test_trivial_checks_give_a_perfect_trust_index_and_no_column_coverage(world):
    flows(world, *(f"{domain}.t:{column}" for domain in ("trivial", "nulls", "hard") for column in "xy"))
    rows = check(None, "expect_table_row_count_to_be_between")
    world.result("trivial.t", [rows, check("x", "expect_column_to_exist"), check("y", "expect_column_to_exist")])
    world.result("nulls.t", [check("x", "not_null"), check("y", "not_null")])
    world.result("hard.t", [check("x", "unique"), check("y", "expect_column_values_to_be_between")])
    assert {(one.trust_index, one.coverage) for one in world.call(op.DOMAINS).items} == {(100, 1)}
    assert shares(world) == {"trivial": 0, "nulls": 0.25, "hard": 1}
    assert "25% column coverage" in create_app(world.service).test_client().get("/ui/").text


def test_more_checks_of_one_column_or_of_columns_that_do_not_exist_add_nothing(world):
    flows(world, "a.t:x", "a.t:y")
    world.result("a.t", [check("x", f"rule {number}") for number in range(10)] + [check("invented")])
    assert shares(world) == {"a": 0.5}


def test_a_column_weighs_more_the_more_is_built_from_it(world):
    flows(world, "a.t:read > b.one:x > b.two:x", "a.t:unread")
    world.result("a.t", [check("unread")])
    assert shares(world)["a"] == round(0.5 / 3, 4)
    world.result("a.t", [check("read")])
    assert shares(world)["a"] == round(2.5 / 3, 4)


def test_weight_passes_up_through_filters_and_edges_with_no_map(world):
    flows(world, "a.t:key > b.stg:*", "a.t:x > b.stg:x")
    world.edges("a.other > c.mart")
    world.result("a.t", [check("key")])
    assert shares(world)["a"] == (0.5 + 0.5) / 4


def test_a_dataset_whose_columns_are_not_all_known_is_never_wholly_covered(world):
    world.result("a.t", [check("x")])
    assert shares(world) == {"a": 0.25}


@pytest.mark.parametrize(
    ("trivial", "hard"),
    [
        (lambda n: check(f"c{n}", "not_null"), lambda n: check(f"c{n % 2}", f"rule {n}")),
        (lambda n: check("id", f"rule {n}"), lambda n: check(f"c{n}")),
        (lambda n: check(None, f"rule {n}"), lambda n: check(None, f"rule {n}")),
    ],
)
def test_ten_trivial_checks_look_worse_than_a_hundred_hard_ones_with_no_schema(world, trivial, hard):
    world.result("trivial.t", [*map(trivial, range(10))])
    world.result("hard.t", [*map(hard, range(100))])
    assert shares(world)["trivial"] < shares(world)["hard"]


def test_one_checked_key_and_no_schema_look_worse_than_many_checks_of_a_wide_table(world):
    flows(world, *(f"wide.t:c{number}" for number in range(30)))
    world.result("wide.t", [check(f"c{number}") for number in range(10)])
    world.result("bare.t", [check("id", "unique")])
    assert shares(world) == {"bare": 0.25, "wide": 0.3333}


def test_a_domain_that_has_opted_out_has_no_figure(world):
    world.result("hr.t", [check("x")])
    world.policy("domains: {hr: {scoring: false}, empty: {}}")
    assert shares(world) == {"hr": None, "empty": None}


@pytest.fixture
def large(world, monkeypatch):
    world.result("a.t", [check("x")])
    monkeypatch.setattr(column_coverage, "LARGE", 1)


def new_server(world):
    process = new_process(world)
    process.service.shared.coverage.in_background = True
    return process


def has_surveyed(process):
    with process.service.shared.coverage.refreshing:
        return process.service.shared.coverage.survey is not None


def test_on_a_large_mesh_one_server_surveys_and_neither_the_domains_nor_the_gate_wait(world, large, monkeypatch):
    world.service.shared.coverage.in_background = True
    begun, may_end, take_survey = threading.Event(), threading.Event(), survey.take_survey

    def slowly(*arguments):
        begun.set()
        assert may_end.wait(30)
        return take_survey(*arguments)

    monkeypatch.setattr(survey, "take_survey", slowly)
    assert shares(world) == {"a": None}
    assert begun.wait(30)
    world.result("b.t", "F")
    assert world.holds("b.t")
    assert shares(world) == {"a": None, "b": None}
    assert shares(other := new_server(world)) == {"a": None, "b": None}
    may_end.set()
    assert has_surveyed(world)
    assert shares(other)["a"] == 0.25
    assert not has_surveyed(other)


@pytest.mark.parametrize(("start", "almost"), [(new_server, "59m"), (new_process, "1439m")])
def test_a_new_process_gives_the_stored_figure_with_its_time_until_that_is_old(world, large, start, almost):
    assert shares(world) == {"a": 0.25}
    worked_out_at = world.now
    world.result("a.t", [check("x", "not_null")])
    world.wait(almost)
    (row,) = (process := start(world)).call(op.DOMAINS).items
    assert (row.column_coverage, row.column_coverage_at, has_surveyed(process)) == (0.25, worked_out_at, False)
    world.wait("1m")
    shares(process := start(world))
    assert has_surveyed(process)
    assert shares(new_server(world)) == {"a": 0.0625}


def test_the_command_says_how_old_a_stored_figure_is_and_can_renew_it(world, server, large):
    assert "25%" in qss("domains").stdout
    world.result("a.t", [check("x", "not_null")])
    assert "as of" in qss("domains").stderr
    assert "6%" in qss("domains", "--fresh").stdout
