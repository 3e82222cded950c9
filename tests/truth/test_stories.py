"""In every named story, and a few random ones, the gate agrees with the tables."""

import pytest

from tests.truth import dbt_stories, spark_stories
from tests.truth.generator import generate
from tests.truth.judge import judge
from tests.truth.library import record_missing

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("truth")]

EVERY_STORY = [*dbt_stories.STORIES, *spark_stories.STORIES, *map(generate, (1, 2, 3, 8))]
UNTOLD = [story for story in EVERY_STORY if story.name == "spark-partition-overwrite"]
STORIES = [story for story in EVERY_STORY if story not in UNTOLD]


@pytest.fixture(scope="module", autouse=True)
def _recordings(request):
    """Of the selected tests' stories at once, so that each tool starts once."""
    record_missing([item.callspec.params["story"] for item in request.session.items if item.path == request.path])


@pytest.mark.parametrize("story", STORIES, ids=lambda story: story.name)
def test_with_no_policy_the_gate_agrees_with_the_tables(story, stores):
    judgement = judge([story], stores)
    assert any(one.must_allow for one in judgement.observations)
    assert any(one.must_hold or one.step.allows for one in judgement.observations)
    assert not judgement.disagreements, "\n".join(judgement.disagreements)


@pytest.mark.parametrize("story", UNTOLD, ids=lambda story: story.name)
def test_a_dynamic_partition_overwrite_is_allowed_with_a_warning_and_held_by_policy(story, stores):
    """Spark reports it exactly as a full overwrite, so with no policy the gate is wrong here, and can only say so."""
    (missed,) = [one for one in judge([story], stores).observations if one.is_wrong]
    assert missed.must_hold
    assert any(reason.startswith("assumed_rebuilt") for reason in missed.answer.reasons)

    told = judge([story], stores, "defaults: {incremental: ['*/sales']}")
    assert {one.answer.held for one in told.observations if one.must_hold} == {True}
