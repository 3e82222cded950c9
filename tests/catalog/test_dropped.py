import pytest

from qss.model.errors import NotFound
from qss.model.records import Dataset, Job
from tests.world import hours


def job(key, inputs, outputs, hour=-10):
    return Job("atlas", key, inputs.split(), outputs.split(), hours(hour))


def drop(world, name, hour=0):
    world.store(datasets=[Dataset("atlas", name, dropped_at=hours(hour))])


@pytest.fixture
def staged(world):
    world.store(jobs=[job("stage", "raw", "staging"), job("publish", "staging", "mart")])
    return world


def test_a_dropped_dataset_leaves_the_lists_and_still_counts_as_a_hop(staged):
    staged.result("raw", "pf")
    drop(staged, "staging")
    assert staged.trust() == {"raw": 50, "mart": 68}
    assert [finding.datasets for finding in staged.findings("kept_edge")] == [["raw", "staging"], ["staging", "mart"]]


def test_it_hands_on_its_last_own_score_and_reasons_say_that_it_was_dropped(staged):
    staged.result("staging", "F", time=hours(-1))
    drop(staged, "staging")
    assert "dropped" in staged.gate("mart").reasons[0].message
    assert staged.show("mart").upstream_risks[0].dropped


def test_its_evidence_does_not_age(staged):
    staged.policy("defaults: {freshness: 6h, hold_on: [stale]}")
    staged.result("staging", "p", time=hours(-1))
    drop(staged, "staging")
    staged.wait("30d")
    assert staged.trust()["mart"] == 100
    assert not staged.holds(inputs_of="mart", validated_since=staged.now)


@pytest.mark.parametrize(("dropped", "left"), [("raw", {"staging > mart"}), ("mart", {"raw > staging"})])
def test_with_nothing_to_hand_on_or_nobody_to_hand_it_to_it_is_forgotten(staged, dropped, left):
    drop(staged, dropped)
    assert staged.lineage() == left
    with pytest.raises(NotFound, match="was dropped"):
        staged.gate(dropped)


def test_the_job_that_makes_a_forgotten_table_anew_can_ask_the_gate(staged):
    drop(staged, "mart")
    assert not staged.holds(inputs_of="mart")


def test_made_anew_it_keeps_results_and_consumers_and_takes_new_inputs(staged):
    staged.result("staging", "pf", time=hours(-1))
    drop(staged, "staging")
    staged.store(datasets=[Dataset("atlas", "staging", replaced_at=hours(0))], jobs=[job("new", "feed", "staging", 1)])
    assert staged.lineage() == {"feed > staging", "staging > mart"}
    assert staged.show("staging").cqs == 50
    assert [finding.datasets for finding in staged.findings("kept_edge")] == [["staging", "mart"]]


@pytest.mark.parametrize(
    "end",
    [
        lambda world: world.store(jobs=[job("publish", "other", "mart", 1)]),
        lambda world: world.retire("staging"),
        lambda world: world.policy("defaults: {ignore_edges: [{upstream: staging, downstream: mart}]}"),
    ],
    ids=["the job changes", "it is retired", "policy cuts it"],
)
def test_a_kept_edge_ends(staged, end):
    staged.result("raw", "F")
    drop(staged, "staging")
    assert staged.holds("mart")
    end(staged)
    assert not staged.holds("mart")
    assert staged.findings("kept_edge") == []
