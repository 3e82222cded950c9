"""From when to when a dataset's data was bad. Each source here is read by an append, which keeps what it took in."""

import pytest

from tests.events import event
from tests.world import checks, hours


def is_exposed(world, read_at, *results):
    """Each result is an hour, its outcomes, and its other fields."""
    append = event(["a.src"], ["b.out"], at=read_at - 100)
    append["job"]["facets"] = {"sql": {"query": "insert into b.out select 1"}}
    world.ingest(append)
    for at, outcomes, fields in results:
        world.ingest({"dataset": "a.src", "time": hours(at - 100), "checks": checks(outcomes)} | fields)
    assert not world.holds("a.src")
    return world.holds("b.out")


def test_a_pass_under_another_spelling_ends_the_failure_and_leaves_what_it_exposed(world):
    assert is_exposed(world, 15, (0, "P", {}), (10, "F", {}), (20, "P", {"dataset": "postgres://db/a.src"}))


def test_a_pass_in_another_batch_of_the_same_run_does_not_end_it(world):
    run = [(10, "F", {"run": "r", "batch": "one"}), (20, "P", {"run": "r", "batch": "two"})]
    assert is_exposed(world, 25, (0, "P", {}), *run, (30, "P", {}))


@pytest.mark.parametrize("retry", [{"run": "r", "batch": "one"}, {"run": "next", "batch": "two"}])
@pytest.mark.parametrize(("read_at", "exposed"), [(15, True), (25, False)])
def test_a_later_try_does(world, retry, read_at, exposed):
    assert exposed == is_exposed(
        world, read_at, (0, "P", {}), (10, "F", {"run": "r", "batch": "one"}), (20, "P", retry), (30, "P", {})
    )


@pytest.mark.parametrize("elsewhere", [{"partition": "tue"}, {"suite": "other"}, {"data_source": "dev"}])
def test_a_pass_elsewhere_does_not_end_it(world, elsewhere):
    here = {"partition": "mon", "data_source": "prod"}
    assert is_exposed(world, 25, (0, "P", here), (10, "F", here), (20, "P", here | elsewhere), (30, "P", here))


def test_a_pass_at_the_same_time_does_not_end_it(world):
    for tie in "pP":
        world.ingest({"dataset": "a.src", "time": hours(-90), "checks": checks(tie)})
    assert is_exposed(world, 25, (0, "P", {}), (10, "F", {}), (30, "P", {}))


@pytest.mark.parametrize(("first", "exposed"), [("mon", True), ("sun", False)])
def test_a_partition_is_bad_from_its_own_last_pass_if_it_has_one(world, first, exposed):
    monday = {"partition": "mon"}
    passes = [(0, "P", {"partition": first}), (20, "P", {"partition": "tue"})]
    assert is_exposed(world, 15, *passes, (30, "F", monday), (40, "P", monday)) == exposed


@pytest.mark.parametrize(("stage", "exposed"), [("pre_stage", False), ("post_stage", False), ("post_publish", True)])
def test_a_batch_that_is_checked_before_it_is_published_was_not_there_to_read(world, stage, exposed):
    assert is_exposed(world, 5, (0, "P", {}), (10, "F", {"stage": stage}), (20, "P", {})) == exposed


@pytest.mark.parametrize(("then", "exposed"), [(".p", True), (".s", False)])
def test_a_failing_check_that_leaves_a_suite_has_exposed_something_only_if_the_suite_ran(world, then, exposed):
    assert is_exposed(world, 15, (0, "Pp", {}), (10, "Fp", {}), (20, then, {})) == exposed


@pytest.mark.parametrize(("built_at", "exposed"), [(10, False), (11, True), (20, True)])
def test_a_check_that_errored_exposed_something_only_if_its_table_was_built_after_it(world, built_at, exposed):
    world.ingest(event([], ["a.src"], at=built_at - 100, job="source"))
    assert is_exposed(world, 10.5, (10, "E", {}), (20, "P", {})) == exposed
