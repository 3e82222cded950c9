"""The judge's own definitions and targets, on moments written by hand."""

import pytest

from tests.truth.generator import generate
from tests.truth.judge import Judgement, Observation
from tests.truth.recording import Action, BadRow, Moment
from tests.truth.replay import Answer
from tests.truth.report import missed_targets
from tests.truth.story import Story, steps, table
from tests.truth.truth import State, states
from tests.world import START

TABLES = (
    table("orders", "source", test="column"),
    table("sales", "table", "orders", test="column"),
    table("ledger", "append", "orders"),
    table("regions", "table", "orders", "no_amount"),
    table("report", "table", "sales orders", "union"),
)
STORY = Story("by-hand", "dbt", TABLES, steps("dbt build"))
FAILS = "orders failed | orders"


def moment(text):
    """What ran, and after a bar the trails along which the one bad row now lies."""
    ran, _, trails = text.partition("|")
    actions = [
        Action(name, outcome)
        if outcome in ("rebuilt", "added", "emptied", "broke")
        else Action(name, outcome, f"test of {name}", "amount")
        for name, outcome in (one.split() for one in ran.split(","))
    ]
    rows = {one.name: [] for one in TABLES}
    for trail in filter(str.strip, trails.split(",")):
        rows[trail.split()[-1]].append(BadRow(-1, trail))
    return Moment(START, actions, rows)


def state(name, *timeline):
    good_build = "orders passed, sales rebuilt, sales passed, ledger rebuilt, regions rebuilt, report rebuilt"
    return states(STORY, [moment(text) for text in (good_build, *timeline)])[name]


def test_a_bad_row_counts_once_an_error_test_has_failed_on_it_and_for_as_long_as_it_stays():
    assert state("sales", "sales rebuilt | orders, orders sales") is State.UNCAUGHT
    assert state("sales", "sales rebuilt, orders warned | orders, orders sales") is State.UNCAUGHT
    caught = "sales rebuilt, orders failed | orders, orders sales"
    assert state("sales", caught) is State.CAUGHT
    assert state("sales", caught, "orders passed | orders sales") is State.LEFT_BEHIND


def test_a_bad_row_that_went_round_the_failed_test_is_not_caught():
    assert (
        state("report", "report rebuilt, sales rebuilt, sales failed | orders sales, orders report") is State.UNCAUGHT
    )


def test_a_sound_table_below_a_failing_cause_is_counted_apart():
    assert state("sales", FAILS) is State.UNREACHED
    assert state("sales", "sales rebuilt", FAILS) is State.SUSPECT
    assert state("sales", "sales broke") is State.FAILING
    assert state("report", "sales broke", "sales emptied") is State.UNREACHED
    assert state("ledger", "sales broke") is State.UNTOUCHED


@pytest.mark.parametrize(
    ("name", "timeline", "expected"),
    [
        ("sales", (FAILS, "orders passed"), State.CLEARED),
        ("sales", (FAILS, "sales rebuilt", "orders passed"), State.UNPROVEN),
        ("sales", (FAILS, "sales rebuilt", "orders passed, sales emptied"), State.UNPROVEN),
        ("sales", (FAILS, "sales rebuilt", "orders passed, sales rebuilt"), State.CLEARED),
        ("ledger", (FAILS, "ledger added", "orders passed, ledger added"), State.UNPROVEN),
        ("regions", (FAILS, "regions rebuilt", "orders passed"), State.CLEARED),
        ("sales", ("sales rebuilt", "orders errored", "orders passed"), State.CLEARED),
        ("report", ("report rebuilt", "sales rebuilt, sales failed | orders sales", "sales passed"), State.CLEARED),
        ("report", ("sales failed | orders sales", "sales rebuilt, report rebuilt", "sales passed"), State.CLEARED),
        ("report", ("sales failed | orders sales", "report rebuilt", "sales rebuilt, sales passed"), State.UNPROVEN),
    ],
)
def test_evidence_is_complete_when_passes_vouch_for_all_that_a_table_was_built_from(name, timeline, expected):
    assert state(name, *timeline) is expected


def misses(*groups):
    seen = [
        Observation(STORY, 1, "sales", state, Answer(held, [])) for count, state, held in groups for _ in range(count)
    ]
    return len(list(missed_targets(Judgement(seen, []))))


def test_one_allowed_bad_table_misses_the_target():
    assert misses((500, State.CAUGHT, True), (1, State.UNCAUGHT, False)) == 0
    assert misses((500, State.CAUGHT, True), (1, State.LEFT_BEHIND, False)) == 1


def test_tables_that_no_failure_came_near_do_not_dilute_the_share_of_false_holds():
    assert misses((99, State.CLEARED, False), (1, State.CLEARED, True), (50, State.UNREACHED, True)) == 0
    assert misses((98, State.CLEARED, False), (2, State.CLEARED, True), (900, State.UNTOUCHED, False)) == 1


def test_a_seed_always_gives_the_same_story_and_no_two_give_one():
    stories = [generate(seed) for seed in range(1, 201)]
    assert stories == [generate(seed) for seed in range(1, 201)]
    assert len({(story.tables, story.steps) for story in stories}) == 200
