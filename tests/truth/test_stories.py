"""In every named story, and a few random ones, the gate agrees with the tables. It has no policy."""

import pytest

from tests.truth import dbt_stories, spark_stories
from tests.truth.generator import generate
from tests.truth.judge import judge
from tests.truth.library import record_missing

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("truth")]

STORIES = [*dbt_stories.STORIES, *spark_stories.STORIES, *map(generate, (1, 2, 3, 8))]


@pytest.fixture(scope="module", autouse=True)
def _recordings(request):
    """Of the selected tests' stories at once, so that each tool starts once."""
    record_missing([item.callspec.params["story"] for item in request.session.items if item.path == request.path])


@pytest.mark.parametrize("story", STORIES, ids=lambda story: story.name)
def test_the_gate_agrees_with_the_tables(story, stores):
    judgement = judge([story], stores)
    assert any(one.must_allow for one in judgement.observations)
    assert any(one.must_hold or one.step.allows for one in judgement.observations)
    assert not judgement.disagreements, "\n".join(judgement.disagreements)
